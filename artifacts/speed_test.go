package artifacts

import (
	"math/rand/v2"
	"testing"

	"assay/internal/record"
)

// storeLoad stores one attempt of 64 clients in a closed loop.
func storeLoad(dir string, requests int) {
	lock := newLock()
	lock.Plan.Measures[0].Repeats = 1
	w := must(Create(dir, lock))
	defer w.Close()
	attempt := &record.Attempt{Repeat: 1, Try: 1, Valid: true, Final: true}
	draft := must(w.Begin(attempt))
	random := rand.New(rand.NewPCG(1, 1))
	var free [64]int64
	var rows []record.Request
	now := int64(0)
	for i := range requests {
		now += 2000 + random.Int64N(16000)
		client := (i + random.IntN(3)) % len(free)
		sent := min(now-1, free[client]+random.Int64N(3000))
		free[client] = now
		rows = append(rows, record.Request{
			InputID: int64(i), Phase: record.PhaseMeasure, Due: sent, Sent: sent,
			FirstByte: now - random.Int64N(500), End: now,
			Client: int32(client), Status: 200, ReplyBytes: 612,
		})
		if len(rows) == 4096 || i == requests-1 {
			check(draft.AddRequests(rows))
			rows = rows[:0]
		}
	}
	attempt.Window = &record.Window{End: now}
	check(draft.Finish(attempt))
	check(draft.Commit(attempt))
	check(w.Seal(""))
}

func BenchmarkStoringTwoMillionRequests(b *testing.B) {
	for b.Loop() {
		storeLoad(b.TempDir(), 2e6)
	}
}

func BenchmarkVerifyingTwoMillionRequests(b *testing.B) {
	dir := b.TempDir()
	storeLoad(dir, 2e6)
	for b.Loop() {
		if v := must(Verify(dir, nil)); !v.Verified {
			b.Fatal(v.Mismatches)
		}
	}
}
