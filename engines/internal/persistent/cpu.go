package persistent

import (
	"context"

	"assay/engines/internal/turing"
)

// cpuBackend runs a request's machines on the thread that read the request.
type cpuBackend struct{ program *turing.Program }

func (b cpuBackend) run(ctx context.Context, _ int, job turing.Job) (turing.Result, error) {
	return b.program.Run(ctx, job)
}

func (cpuBackend) addStats(s stats) {
	for _, name := range gpuStats {
		s.setMissing(name, "the back end is the CPU")
	}
}

func (cpuBackend) ownThreads() int { return 0 }

func (cpuBackend) About() map[string]string { return nil }

func (cpuBackend) Broken() <-chan struct{} { return nil }

func (cpuBackend) Close() error { return nil }
