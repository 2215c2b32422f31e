package export

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"assay/artifacts/internal/course"
	"assay/internal/record"
)

// Timed calls each with every request of an attempt, in the stored order. A request is valid only during the call.
type Timed func(attempt *record.Attempt, each func(*course.Request) error) error

var errStopped = errors.New("stopped")

// Requests follows each stored row of the attempts with its cell's keys and its own times, so that no join is needed.
func (r Results) Requests(stored Sheet, attempts []*record.Attempt, timed Timed) Sheet {
	keys, cells := r.cells()
	all := slices.Concat(stored.Columns, keys, columns(Int, "repeat"), columns(Bool, "valid"),
		columns(Float, "latency_ms", "ttft_ms", "tpot_ms"))
	return Sheet{all, func(each func([]Value) error) error {
		var failure error
		next, stop := iter.Pull2(func(yield func(*record.Attempt, *course.Request) bool) {
			for i := 0; i < len(attempts) && failure == nil; i++ {
				failure = timed(attempts[i], func(request *course.Request) error {
					if !yield(attempts[i], request) {
						return errStopped
					}
					return nil
				})
			}
		})
		defer stop()
		var row []Value
		return stored.Rows(func(own []Value) error {
			attempt, request, ok := next()
			if !ok {
				return cmp.Or(failure, errors.New("the requests cannot be read to their end"))
			}
			row = append(append(row[:0], own...), cells[attempt.Cell]...)
			latency, ttft, tpot := timesOf(request)
			row = append(row, whole(attempt.Repeat), truth(attempt.Valid), latency, ttft, tpot)
			return each(row)
		})
	}}
}

// timesOf gives those that a request adds to the metrics, so it gives none for one that failed.
func timesOf(r *course.Request) (latency, ttft, tpot Value) {
	milliseconds := func(ns int64) Value { return Value{Set: true, Float: float64(ns) / 1e6} }
	if r.Outcome != record.OK {
		return latency, ttft, tpot
	}
	if len(r.Tokens) > 0 {
		ttft = milliseconds(r.Tokens[0] - r.Due)
	}
	if r.TPOT > 0 {
		tpot = milliseconds(r.TPOT)
	}
	return milliseconds(r.End - r.Due), ttft, tpot
}
