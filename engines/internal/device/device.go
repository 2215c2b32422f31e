// Package device decides where an engine computes, and says why.
package device

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"assay/engines/internal/cuda"
	"assay/internal/engine"
)

// GPU is the card that an engine is given: the first that the driver shows.
type GPU struct {
	Driver  cuda.Driver
	Version cuda.Version
	Device  cuda.Device
}

// Backend is what the back ends of all engines can do.
type Backend interface {
	// About is what it adds to the about route.
	About() map[string]string
}

// Backends says how to start each back end of an engine.
type Backends[T Backend] struct {
	// CUDA returns once its kernels have agreed with their CPU twins. Its context ends when it returns.
	CUDA func(context.Context, GPU) (T, error)
	CPU  func() (T, error)
	// Timeout bounds CUDA. The default allows for a cold driver and for compiling the PTX.
	Timeout time.Duration
}

const defaultTimeout = 2 * time.Minute

// Start starts the back end that the setting wanted names, and gives the first keys of the about
// route: the back end, the reason for it, the card, and the back end's own.
func (b Backends[T]) Start(
	ctx context.Context, wanted string, open func() (cuda.Driver, error),
) (T, map[string]string, error) {
	started, about, err := b.choose(ctx, wanted, open)
	if err == nil {
		maps.Copy(about, started.About())
	}
	return started, about, err
}

// choose lets only auto fall back, and only without a GPU.
func (b Backends[T]) choose(
	ctx context.Context, wanted string, open func() (cuda.Driver, error),
) (started T, about map[string]string, err error) {
	reason := "set to cpu"
	if wanted != engine.BackendCPU {
		started, about, err = b.startCUDA(ctx, open)
		switch {
		case err == nil:
			return started, about, nil
		case wanted == engine.BackendCUDA:
			return started, nil, fmt.Errorf("the CUDA back end cannot start: %w", err)
		case !errors.Is(err, cuda.ErrNoGPU):
			return started, nil, fmt.Errorf("the CUDA back end cannot start: %w (set backend to cpu to do without it)",
				err)
		}
		reason = err.Error()
	}
	started, err = b.CPU()
	return started, map[string]string{"backend": engine.BackendCPU, "backend_reason": reason}, err
}

func (b Backends[T]) startCUDA(ctx context.Context, open func() (cuda.Driver, error)) (T, map[string]string, error) {
	type result struct {
		started T
		gpu     GPU
	}
	if b.Timeout == 0 {
		b.Timeout = defaultTimeout
	}
	r, err := cuda.Guard(ctx, b.Timeout, func(ctx context.Context) (r result, err error) {
		machine, err := cuda.Survey(open)
		if err != nil {
			return r, err
		}
		r.gpu = GPU{machine.Driver, machine.Version, machine.Devices[0]}
		r.started, err = b.CUDA(ctx, r.gpu)
		return r, err
	})
	return r.started, map[string]string{
		"backend":            engine.BackendCUDA,
		"backend_reason":     "the kernels on " + r.gpu.Device.Name + " agree with their CPU twins",
		"device":             r.gpu.Device.Name,
		"device_uuid":        r.gpu.Device.UUID,
		"compute_capability": r.gpu.Device.Capability.String(),
		"cuda_driver":        r.gpu.Version.String(),
	}, err
}
