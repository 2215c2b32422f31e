package encoder

import (
	"math"
	"strings"
	"testing"

	"assay/engines/internal/cuda/cudatest"
	"assay/engines/internal/kernels"
	"assay/internal/engine"
)

func interpretedCard(t *testing.T) *cudatest.Driver {
	if testing.Short() {
		t.Skip("the interpreter is slow under the race detector")
	}
	return cudatest.New(t)
}

func TestCUDAServesTheCPUsLogits(t *testing.T) {
	settings := engine.Values{"max_batch": "2", "tokens": "4", "max_delay": "0s"}
	ids, mask := []int64{101, 7, 30521, 102, 101, 9, 102, 0}, []int64{1, 1, 1, 1, 1, 0, 1, 0}
	onCUDA := serveOn(t, interpretedCard(t).Open, settings)
	got, want := onCUDA.logits(true, 2, ids, mask), serve(t, settings).logits(true, 2, ids, mask)
	if len(got) != 4 || len(want) != 4 {
		t.Fatalf("got %v and %v", got, want)
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) < 0.01) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if about := onCUDA.About(); about["backend"] != engine.BackendCUDA || about["kernel_sha256"] != kernels.Digest() ||
		about["threads"] != "" {
		t.Errorf("got %v", about)
	}
	if config := string(onCUDA.get("/v2/models/encoder/config")); !strings.Contains(config, "KIND_GPU") {
		t.Errorf("got %s", config)
	}
}

func TestWrongKernelsStopTheStartAndAreNotReplacedByTheCPU(t *testing.T) {
	card := interpretedCard(t)
	card.EditPTX = func(source string) string { return strings.ReplaceAll(source, "add.rn.f32", "sub.rn.f32") }
	if _, err := tryStart(t, card.Open, nil); err == nil || !strings.Contains(err.Error(), "self-check") {
		t.Errorf("got %v", err)
	}
}
