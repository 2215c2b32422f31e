package kernel

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"assay/engines/internal/cuda"
	"assay/engines/internal/cuda/cudatest"
	"assay/engines/internal/turing"
	"assay/internal/fault"
)

var (
	smallGrid = Grid{Blocks: 2, Threads: 5, SlotsPerBlock: 3}
	smallJob  = turing.Job{Machines: 7, Steps: 50}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func builtin(name string) *turing.Program { return must(turing.Parse(must(turing.Builtin(name)))) }

func small() Config { return Config{smallGrid, builtin("rule110"), smallJob} }

func startOn(t *testing.T, driver *cudatest.Driver, config Config) (*Kernel, error) {
	return Start(t.Context(), driver, driver.GPUs[0], config)
}

func mustClose(t *testing.T, k *Kernel) {
	t.Helper()
	if err := k.Close(); err != nil {
		t.Error(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func wantTwin(t *testing.T, k *Kernel, program *turing.Program, slot int, job turing.Job) {
	t.Helper()
	got, err := k.Run(slot, job)
	if want := must(program.Run(t.Context(), job)); err != nil || got != want {
		t.Errorf("%+v, slot %d, %+v: got %+v, %v; want %+v", k.grid, slot, job, got, err, want)
	}
}

// randomProgram uses every state, symbol and move, and halts now and then.
func randomProgram(r *rand.Rand) *turing.Program {
	p := &turing.Program{RandomTape: r.IntN(4) > 0}
	for i := range p.Rules {
		move := []uint8{0, 1, turing.Cells - 1}[r.IntN(3)]
		p.Rules[i] = turing.Rule{
			Write: uint8(r.IntN(turing.MaxSymbols)), Move: move, Next: uint8(r.IntN(turing.MaxStates + 1)),
		}
	}
	return p
}

func TestKernelAgreesWithItsTwinWhileSlotsCompete(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	programs := []*turing.Program{builtin("rule110"), builtin("counter"), builtin("beaver")}
	for i, grid := range []Grid{
		{3, 33, 5}, {2, 32, 8}, {2, 128, 8}, {1, 1, 1}, {1, 1, 4}, {1, 7, 64}, {1, 64, 64}, {2, 65, 2}, {1, 1024, 2},
	} {
		program := randomProgram(r)
		if i < len(programs) {
			program = programs[i]
		}
		k := must(startOn(t, cudatest.New(t), Config{grid, program, smallJob}))
		var clients sync.WaitGroup
		for slot := range min(grid.Slots(), 12) {
			jobs := make([]turing.Job, 3)
			for j := range jobs {
				jobs[j] = turing.Job{
					Machines: 1 + r.Uint32N(uint32(2*grid.Threads+2)), Steps: 1 + r.Uint32N(150), Seed: r.Uint64(),
				}
			}
			clients.Go(func() {
				for _, job := range jobs {
					wantTwin(t, k, program, grid.Slots()-1-slot, job)
				}
			})
		}
		clients.Wait()
		if k.SMsUsed() != grid.Blocks {
			t.Errorf("%+v is on %d SMs", grid, k.SMsUsed())
		}
		mustClose(t, k)
	}
}

func TestKernelRunsTheBusyBeaverForItsKnownSteps(t *testing.T) {
	k := must(startOn(t, cudatest.New(t), Config{smallGrid, builtin("beaver"), smallJob}))
	defer mustClose(t, k)
	if got := must(k.Run(0, turing.Job{Machines: 11, Steps: 1000})); got.Steps != 11*107 {
		t.Errorf("got %d steps", got.Steps)
	}
}

func TestTicketsMayWrap(t *testing.T) {
	driver, config := cudatest.New(t), small()
	k := must(startOn(t, driver, config))
	defer mustClose(t, k)
	k.mailbox.ticket(0).Store(math.MaxUint32 - 1) // the kernel runs the slot's last job again
	for _, done := k.mailbox.answer(0); !done; _, done = k.mailbox.answer(0) {
		runtime.Gosched()
	}
	for seed := range uint64(3) {
		wantTwin(t, k, config.Program, 0, turing.Job{Machines: 1, Steps: 9, Seed: seed})
	}
}

func TestALongJobDoesNotHoldUpItsBlock(t *testing.T) {
	config := small()
	k := must(startOn(t, cudatest.New(t), config))
	k.post(0, turing.Job{Machines: math.MaxUint32, Steps: 10})
	wantTwin(t, k, config.Program, 1, smallJob)

	mustClose(t, k) // which stops the kernel in the middle of that job
	_, err := k.await(0)
	wantError(t, err, "stopping")
	_, err = k.Run(1, smallJob)
	wantError(t, err, "stopping")
}

func TestAGridThatCannotBeResidentIsRefused(t *testing.T) {
	driver, config := cudatest.New(t), small()
	driver.GPUs[0].SMs = 1
	config.Grid = Grid{Blocks: 4, Threads: 512, SlotsPerBlock: 1}
	_, err := startOn(t, driver, config)
	wantError(t, err, "4 blocks of 512 threads cannot be resident at once: PTX interpreter holds 3")
	if !fault.IsBadInput(err) {
		t.Error("it is not marked as bad input")
	}
	config.Grid.Blocks = 3
	mustClose(t, must(startOn(t, driver, config)))
}

func TestABlockThatNeverStartsIsAnError(t *testing.T) {
	driver := cudatest.New(t)
	driver.Resident = 1
	_, err := start(t.Context(), driver, driver.GPUs[0], small(), time.NewTicker(time.Microsecond))
	wantError(t, err, "of 2 has not started")
	driver.EndProcess() // on a busy machine the kernel may outlast the short wait after a hang
}

func TestStartCanBeCancelled(t *testing.T) {
	driver := cudatest.New(t)
	driver.Resident = 1
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Start(ctx, driver, driver.GPUs[0], small()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAFaultFailsTheJobsInFlight(t *testing.T) {
	driver := cudatest.New(t)
	k := must(startOn(t, driver, small()))
	driver.Fault("uncorrectable ECC error")
	_, err := k.Run(0, smallJob)
	wantError(t, err, "uncorrectable ECC error")
	<-k.Broken()
	wantError(t, k.Close(), "the kernel failed: Query: uncorrectable ECC error")
}

func TestAKernelThatEndsByItselfIsAnError(t *testing.T) {
	k := must(startOn(t, cudatest.New(t), small()))
	k.mailbox.postStop()
	<-k.Broken()
	wantError(t, k.Close(), "ended without being told to")
}

func TestAHangIsAnErrorButIdlenessIsNot(t *testing.T) {
	driver, ticks := cudatest.New(t), make(chan time.Time)
	ticker := time.NewTicker(time.Hour)
	ticker.C = ticks
	k := must(start(t.Context(), driver, driver.GPUs[0], small(), ticker))
	tick := func(count time.Duration) {
		for range count {
			select {
			case ticks <- time.Time{}:
			case <-k.Broken():
				t.Fatal(context.Cause(k.life))
			}
		}
	}
	tick(2 * patience / watchInterval)
	driver.Freeze(true)
	k.post(4, smallJob)
	tick(patience/watchInterval - 1) // the last idle tick may have counted too
	select {
	case ticks <- time.Time{}:
	case <-k.Broken():
	}
	_, err := k.await(4)
	wantError(t, err, "block 1 has had work and made no progress")

	// The driver fails the test if Close frees anything under the kernel.
	wantError(t, k.Close(), "did not stop")
	driver.EndProcess()
}

func TestSelfCheckCatchesAWrongKernel(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"red.shared.xor.b32", "red.shared.add.u32", "disagrees with its CPU twin"},
		{", 63;", ", 31;", "disagrees with its CPU twin"},
		{"bar.sync \t0;", "", "the kernel failed"},
		{"works[3072]", "works[128]", "out-of-bounds"},
	} {
		driver := cudatest.New(t)
		driver.EditPTX = func(ptx string) string { return strings.Replace(ptx, c.old, c.new, 1) }
		_, err := startOn(t, driver, small())
		wantError(t, err, c.want)
	}
}

func TestAnUnfitMachineIsRefusedBeforeTheLaunch(t *testing.T) {
	for want, spoil := range map[string]func(*testing.T, *cudatest.Driver){
		"supports CUDA 12.1": func(_ *testing.T, d *cudatest.Driver) { d.CUDA.Minor = 1 },
		"compute capability 7.5": func(_ *testing.T, d *cudatest.Driver) {
			d.GPUs[0].Capability = cuda.Version{Major: 7, Minor: 5}
		},
		"CUDA_LAUNCH_BLOCKING": func(t *testing.T, _ *cudatest.Driver) { t.Setenv("CUDA_LAUNCH_BLOCKING", "1") },
	} {
		t.Run(want, func(t *testing.T) {
			driver := cudatest.New(t)
			spoil(t, driver)
			_, err := startOn(t, driver, small())
			wantError(t, err, want)
		})
	}
}
