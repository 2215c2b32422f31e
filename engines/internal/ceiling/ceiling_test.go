package ceiling

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"assay/engines/internal/cuda"
	"assay/engines/internal/cuda/cudatest"
)

// paced is a card of known speed, by the work that the interpreter really did.
// Other work holds up every launch but one.
type paced struct {
	*cudatest.Driver
	bytesPerSecond, flops float64
	launch                time.Duration
	asked, mostBlocks     int
}

func (p *paced) Launch(stream, function cuda.Handle, shape cuda.Shape, args []cuda.Arg) error {
	p.mostBlocks = max(p.mostBlocks, shape.Grid.X)
	return p.Driver.Launch(stream, function, shape, args)
}

func (p *paced) SyncStream(stream cuda.Handle) error {
	err := p.Driver.SyncStream(stream)
	counts := p.TakeCounts()
	seconds := float64(counts.MatrixFLOPs) / p.flops
	if counts.MatrixFLOPs == 0 {
		seconds = 2 * float64(counts.AllLoadedBytes()) / p.bytesPerSecond
	}
	p.launch = time.Duration(seconds * 1e9 / float64(max(counts.Kernels, 1)))
	return err
}

func (p *paced) Elapsed(start, end cuda.Handle) (time.Duration, error) {
	_, err := p.Driver.Elapsed(start, end)
	p.asked++
	if p.asked%trials == 5 {
		return p.launch, err
	}
	return p.launch + 3*time.Millisecond, err
}

func TestTheRatesAreThoseOfACardOfKnownSpeed(t *testing.T) {
	if testing.Short() {
		t.Skip("the interpreter is slow under the race detector")
	}
	card := &paced{Driver: cudatest.New(t), bytesPerSecond: 5e8, flops: 4e9}
	card.GPUs[0].SMs, card.GPUs[0].ThreadsPerSM, card.GPUs[0].L2Bytes = 3, threads, 4096
	rates, err := Measure(t.Context(), card, card.GPUs[0])
	if err != nil {
		t.Fatal(err)
	}
	for _, ratio := range []float64{rates.CopyBytesPerSecond / card.bytesPerSecond, rates.MatrixFLOPS / card.flops} {
		if !(ratio > 0.9999 && ratio < 1.0001) {
			t.Errorf("measured %+v", rates)
		}
	}
	if want := mostOverCache * 4096 / bytesPerBlock; card.mostBlocks != want || rates.MeasuredAt.IsZero() {
		t.Errorf("the copy had %d blocks, want %d; the time is %v", card.mostBlocks, want, rates.MeasuredAt)
	}
}

func TestAMeasurementThatCannotBeTrustedGivesNoRate(t *testing.T) {
	planted := func(old, replacement string) func(*cudatest.Driver) {
		return func(d *cudatest.Driver) {
			d.EditPTX = func(ptx string) string { return strings.ReplaceAll(ptx, old, replacement) }
		}
	}
	for want, spoil := range map[string]func(*cudatest.Driver){
		"the copy differs":       planted("st.global.v4", "// "),
		"the products add up to": planted("add.f32", "sub.f32"),
		"past the cache takes 768 MiB": func(d *cudatest.Driver) {
			d.GPUs[0].L2Bytes, d.GPUs[0].MemoryBytes = 48<<20, 500<<20
		},
		"out of memory": func(d *cudatest.Driver) { d.FailAlloc = 2 },
	} {
		driver := cudatest.New(t)
		spoil(driver)
		if rates, err := Measure(t.Context(), driver, driver.GPUs[0]); err == nil ||
			!strings.Contains(err.Error(), want) || rates != (Rates{}) {
			t.Errorf("got %+v and %v, want %q", rates, err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	driver := cudatest.New(t)
	if _, err := Measure(ctx, driver, driver.GPUs[0]); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled measurement gave %v", err)
	}
}

func TestRatesAreRecalledForTheSameCardAlone(t *testing.T) {
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, t.TempDir())
	}
	card, rates := cuda.Device{
		UUID: "GPU-1", SMs: 132, MemoryBytes: 80 << 30,
	}, Rates{3e12, 6e14, time.Unix(1e9, 0).UTC()}
	if err := Keep(card, rates); err != nil {
		t.Fatal(err)
	}
	if got, err := Recall(card); got != rates || err != nil {
		t.Errorf("recalled %+v, %v", got, err)
	}
	for _, other := range []cuda.Device{
		{UUID: "GPU-2", SMs: 132, MemoryBytes: 80 << 30}, {UUID: "GPU-1", SMs: 16, MemoryBytes: 10 << 30},
	} {
		if _, err := Recall(other); err == nil || !strings.Contains(err.Error(), "not measured") {
			t.Errorf("%+v gave %v", other, err)
		}
	}
	path, _ := place(card)
	for _, text := range []string{
		"", "{}", "null", `{"copy_bytes_per_s":1,"matrix_flops":-1}`, `{"copy_bytes_per_s":1,"matr`,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Recall(card); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
