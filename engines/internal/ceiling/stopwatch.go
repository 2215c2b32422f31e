package ceiling

import (
	"context"
	"errors"
	"math"
	"time"

	"assay/engines/internal/cuda"
)

// stopwatch times kernels by the card's own clock.
type stopwatch struct {
	stream *cuda.Stream
	marks  [trials + 1]*cuda.Event
}

func newStopwatch(gpu *cuda.Context) (w *stopwatch, err error) {
	w = new(stopwatch)
	w.stream, err = gpu.NewStream()
	for i := 0; i < len(w.marks) && err == nil; i++ {
		w.marks[i], err = gpu.NewEvent()
	}
	return w, err
}

// best is the shortest of several launches.
// All are queued at once, so the card does not wait for the host between them.
func (w *stopwatch) best(ctx context.Context, kernel cuda.Handle, blocks int, args ...cuda.Arg) (time.Duration, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	shape := cuda.Shape{Grid: cuda.Dim{X: blocks}, Block: cuda.Dim{X: threads}}
	for _, mark := range w.marks {
		if err := errors.Join(w.stream.Launch(kernel, shape, args...), w.stream.Record(mark)); err != nil {
			return 0, err
		}
	}
	if err := w.stream.Sync(); err != nil {
		return 0, err
	}
	best := time.Duration(math.MaxInt64)
	for i, mark := range w.marks[1:] {
		elapsed, err := mark.Since(w.marks[i])
		if err != nil {
			return 0, err
		}
		best = min(best, elapsed)
	}
	if best <= 0 {
		return 0, errors.New("the card's timer stood still")
	}
	return best, nil
}
