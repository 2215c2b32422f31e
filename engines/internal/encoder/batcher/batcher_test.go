package batcher

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"assay/engines/internal/encoder/model"
)

const ms = time.Millisecond

// echo takes a fixed time for a run, and gives each row its first token as its logit.
type echo struct {
	model.Backend // the batcher only runs it
	takes         time.Duration
	err           error
}

func (e echo) Run(_ int, rows []model.Row, logits []float32) error {
	time.Sleep(e.takes)
	for i, row := range rows {
		logits[i] = float32(row.Tokens[0])
		if row.Tokens[0] < 0 {
			logits[i] = float32(math.NaN())
		}
	}
	return e.err
}

func (echo) Close() error { return nil }

// simulated must be called in a synctest bubble, whose clock moves only when all goroutines wait.
func simulated(backend echo, instances int, policy Policy) *Batcher {
	return start(backend, 1, instances, policy, func(ring func()) clock { return newRuntimeClock(ring) })
}

func rowsFrom(first, count int) (rows []model.Row) {
	for i := range count {
		rows = append(rows, model.Row{Tokens: []int32{int32(first + i)}})
	}
	return rows
}

// visit is a request's story, in milliseconds.
type visit struct {
	arrives, rows, width, givesUp, ends int
	err                                 error
}

func TestWhenBatchesLeave(t *testing.T) {
	for name, story := range map[string]struct {
		delay, instances int
		visits           []visit
		batches          []int
	}{
		"the delay runs from the oldest": {
			5, 1, []visit{{ends: 15}, {arrives: 4, ends: 15}, {arrives: 14, ends: 29}}, []int{1, 2},
		},
		"a full batch does not wait": {5, 1, []visit{{rows: 3, ends: 11}, {arrives: 1, ends: 11}}, []int{4}},
		"a request is not split": {
			5, 1, []visit{{rows: 3, ends: 11}, {arrives: 1, rows: 2, ends: 21}}, []int{2, 3},
		},
		"another width ends a batch": {
			5, 1, []visit{{ends: 11}, {arrives: 1, width: 9, ends: 21}, {arrives: 2, ends: 31}}, []int{1, 1, 1},
		},
		"a batch grows with no delay": {
			0, 1, []visit{{ends: 10}, {arrives: 1, ends: 20}, {arrives: 9, ends: 20}}, []int{1, 2},
		},
		"instances overlap": {
			5, 2, []visit{{rows: 3, ends: 11}, {arrives: 1, rows: 2, ends: 16}, {arrives: 7, ends: 22}}, []int{1, 2, 3},
		},
		"a full queue refuses": {0, 1, []visit{
			{ends: 10}, {arrives: 1, ends: 20}, {arrives: 2, ends: 20}, {arrives: 3, ends: 20},
			{arrives: 4, ends: 4, err: ErrFull},
		}, []int{1, 3}},
		"a client that leaves takes its delay along": {5, 1, []visit{
			{givesUp: 3, ends: 3, err: context.DeadlineExceeded}, {arrives: 2, ends: 17},
		}, []int{1}},
		"a client that leaves a running batch spoils nothing": {5, 1, []visit{
			{givesUp: 7, ends: 7, err: context.DeadlineExceeded}, {arrives: 2, ends: 15},
		}, []int{2}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := simulated(echo{takes: 10 * ms}, story.instances,
					Policy{MaxBatch: 4, MaxQueue: 3, MaxDelay: time.Duration(story.delay) * ms})
				defer b.Close()
				origin := time.Now()
				var clients sync.WaitGroup
				for i, v := range story.visits {
					clients.Go(func() {
						time.Sleep(time.Duration(v.arrives) * ms)
						patience := time.Hour
						if v.givesUp > 0 {
							patience = time.Duration(v.givesUp) * ms
						}
						ctx, cancel := context.WithDeadline(t.Context(), origin.Add(patience))
						defer cancel()
						logits, err := b.Infer(ctx, Input{rowsFrom(10*i, max(1, v.rows)), v.width})
						if took := time.Since(origin); took != time.Duration(v.ends)*ms || !errors.Is(err, v.err) ||
							err == nil && logits[0] != float32(10*i) {
							t.Errorf("request %d ended at %v with %v, %v; want %+v", i, took, logits, err, v)
						}
					})
				}
				clients.Wait()
				var sizes []int
				for size, runs := range b.Stats().Batches {
					sizes = append(sizes, slices.Repeat([]int{size}, int(runs.Infer.Count))...)
				}
				if !slices.Equal(sizes, story.batches) {
					t.Errorf("batches of %v ran, want %v", sizes, story.batches)
				}
			})
		})
	}
}

func TestASharedRunCountsOnceForEachRequestAndOnceAsABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := simulated(echo{takes: 10 * ms}, 1, Policy{MaxBatch: 8, MaxQueue: 8, MaxDelay: 5 * ms})
		defer b.Close()
		errs := make([]error, 3)
		for i, rows := range [][]model.Row{rowsFrom(0, 2), rowsFrom(2, 1), rowsFrom(-1, 1)} {
			go func() { _, errs[i] = b.Infer(t.Context(), Input{Rows: rows}) }()
			time.Sleep(ms)
		}
		time.Sleep(time.Second)
		synctest.Wait()
		if errs[0] != nil || errs[1] != nil || errs[2] == nil {
			t.Errorf("only the request with a NaN should fail: %v", errs)
		}
		s := b.Stats()
		got := []Tally{s.Succeeded, s.Failed, s.Queue, s.Compute.Infer, s.Batches[4].Infer}
		if want := []Tally{{2, 29 * ms}, {1, 13 * ms}, {2, 9 * ms}, {2, 20 * ms}, {1, 10 * ms}}; !slices.Equal(got,
			want) || s.Rows != 3 || s.Runs() != 1 {
			t.Errorf("got %+v", s)
		}
	})
}

func TestAFailedBackEndFailsEveryone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost := errors.New("the card is lost")
		b := simulated(echo{takes: 10 * ms, err: lost}, 1, Policy{MaxBatch: 1, MaxQueue: 8})
		infer := func() {
			if _, err := b.Infer(t.Context(), Input{Rows: rowsFrom(0, 1)}); !errors.Is(err, lost) {
				t.Errorf("got %v", err)
			}
		}
		go infer()
		go infer()
		<-b.Broken()
		infer()
		if err := b.Close(); !errors.Is(err, lost) {
			t.Errorf("Close gave %v", err)
		}
	})
}

func TestTheQueueKeepsOrderBoundsAndDeadlines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := queue{Policy: Policy{rapid.IntRange(1, 6).Draw(t, "batch"), rapid.IntRange(1, 8).Draw(t, "queue"), 5 * ms}}
		now := time.Unix(1, 0)
		var waiting []*request
		t.Repeat(map[string]func(*rapid.T){
			"tick": func(*rapid.T) { now = now.Add(ms) },
			"add": func(t *rapid.T) {
				r := &request{
					Input: Input{
						rowsFrom(0, rapid.IntRange(1, q.MaxBatch).Draw(t, "rows")),
						rapid.IntRange(0, 1).Draw(t, "width"),
					}, queued: now,
				}
				if added := q.add(r); added != (len(waiting) < q.MaxQueue) {
					t.Fatalf("added = %t with %d waiting", added, len(waiting))
				} else if added {
					waiting = append(waiting, r)
				}
			},
			"take": func(t *rapid.T) {
				batch, due := q.take(now)
				if batch == nil && len(waiting) > 0 && (!due.After(now) || due.Sub(waiting[0].queued) != q.MaxDelay) {
					t.Fatalf("a request of %v waits until %v at %v", waiting[0].queued, due, now)
				}
				rows := 0
				for i, r := range batch {
					rows += len(r.Rows)
					if r != waiting[i] || r.Width != batch[0].Width || rows > q.MaxBatch {
						t.Fatalf("request %d does not belong in its batch", i)
					}
				}
				waiting = waiting[len(batch):]
			},
		})
	})
}

func TestTheRealClockRingsAndNeverEarly(t *testing.T) {
	b := Start(echo{}, 1, 2, Policy{MaxBatch: 4, MaxQueue: 4, MaxDelay: ms})
	defer b.Close()
	for range 20 {
		if _, err := b.Infer(t.Context(), Input{Rows: rowsFrom(0, 1)}); err != nil {
			t.Fatal(err)
		}
	}
	if waited := b.Stats().Queue.Time; waited < 20*ms {
		t.Errorf("20 lone requests waited a total of %v", waited)
	}
}
