package table

import (
	"errors"
	"iter"
	"slices"

	"assay/internal/record"
)

// ChunkRow is one event of a streamed reply.
// A request's events stand together, and requests are in the order of their own table.
type ChunkRow struct {
	Host    string
	InputID int64
	Phase   record.Phase
	Index   int32 // in its reply, from 0
	record.Chunk
}

// Chunks has a row for each event of each streamed reply.
var Chunks = func() Table[ChunkRow] {
	type row = ChunkRow
	return newTable("chunks",
		required("input_id", int64Type, func(r *row) *int64 { return &r.InputID }),
		enum("phase", record.PhaseNames, func(r *row) *record.Phase { return &r.Phase }),
		required("index", int32Type, func(r *row) *int32 { return &r.Index }),
		required("time_ns", int64Type, func(r *row) *int64 { return &r.Time }),
		enum("kind", record.ChunkKindNames, func(r *row) *record.ChunkKind { return &r.Kind }),
		nullable("tokens", int32Type, record.Unknown, func(r *row) *int32 { return &r.Tokens }),
		required("bytes", int32Type, func(r *row) *int32 { return &r.Bytes }),
		required("kernel_time", boolType, func(r *row) *bool { return &r.Kernel }),
		required("shared_read", boolType, func(r *row) *bool { return &r.Shared }),
	).hosted(func(r *row) *string { return &r.Host })
}()

// ChunksOf gives the events of requests.
func ChunksOf(requests []record.Request) Batches[ChunkRow] {
	return func(each func([]ChunkRow) error) error {
		var rows []ChunkRow
		for i := range requests {
			request := &requests[i]
			if request.Exchange == nil {
				continue
			}
			for index, chunk := range request.Exchange.Chunks {
				rows = append(rows, ChunkRow{request.Host, request.InputID, request.Phase, int32(index), chunk})
				if len(rows) == 4096 {
					if err := each(rows); err != nil {
						return err
					}
					rows = rows[:0]
				}
			}
		}
		return each(rows)
	}
}

var errStopped = errors.New("stopped")

// eventLimit is above the events of any reply that the load generator accepts.
const eventLimit = 1 << 23

// JoinBackward gives requests with their events, from both tables read backward. It gives them one
// at a time, since the events of a whole batch might not fit in memory.
func JoinBackward(requests Batches[record.Request], chunks Batches[ChunkRow]) Batches[record.Request] {
	return func(each func([]record.Request) error) error {
		nextBatch, stop, chunksErr := pull(chunks)
		defer stop()
		waiting, _ := nextBatch()
		var events []record.Chunk
		err := requests(func(rows []record.Request) error {
			for i := range rows {
				request := &rows[i]
				events = events[:0]
				for first := false; !first && len(waiting) > 0 && waiting[0].InputID == request.InputID &&
					waiting[0].Phase == request.Phase; {
					events, first = append(events, waiting[0].Chunk), waiting[0].Index == 0
					if len(events) > eventLimit {
						return errors.New("a reply claims more events than any can have")
					}
					waiting = waiting[1:]
					if len(waiting) == 0 {
						waiting, _ = nextBatch()
					}
				}
				slices.Reverse(events)
				if request.Exchange != nil {
					request.Exchange.Chunks = events
				}
				if err := each(rows[i : i+1]); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil && len(waiting) > 0 {
			err = errors.New("the chunks table holds events of no request")
		}
		return errors.Join(err, *chunksErr)
	}
}

// Join is JoinBackward in the order written. Each request's events are its own to keep.
func Join(requests Batches[record.Request], chunks Batches[ChunkRow]) Batches[record.Request] {
	return func(each func([]record.Request) error) error {
		nextBatch, stop, chunksErr := pull(chunks)
		defer stop()
		waiting, _ := nextBatch()
		if len(waiting) == 0 {
			return errors.Join(*chunksErr, requests(each))
		}
		err := requests(func(rows []record.Request) error {
			for i := range rows {
				request, x := &rows[i], rows[i].Exchange
				for x != nil && len(waiting) > 0 && waiting[0].InputID == request.InputID &&
					waiting[0].Phase == request.Phase && int(waiting[0].Index) == len(x.Chunks) {
					x.Chunks = append(x.Chunks, waiting[0].Chunk)
					waiting = waiting[1:]
					if len(waiting) == 0 {
						waiting, _ = nextBatch()
					}
				}
				if err := each(rows[i : i+1]); err != nil {
					return err
				}
				if x != nil {
					rows[i].Exchange = nil // or a batch would come to hold all its events
				}
			}
			return nil
		})
		if err == nil && len(waiting) > 0 {
			err = errors.New("the chunks table holds events of no request")
		}
		return errors.Join(err, *chunksErr)
	}
}

// pull gives the batches that have rows, one for each call of next. *err is set once there are no more.
func pull(chunks Batches[ChunkRow]) (next func() ([]ChunkRow, bool), stop func(), err *error) {
	err = new(error)
	next, stop = iter.Pull(func(yield func([]ChunkRow) bool) {
		*err = chunks(func(rows []ChunkRow) error {
			if len(rows) > 0 && !yield(rows) {
				return errStopped
			}
			return nil
		})
	})
	return next, stop, err
}
