package load

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"assay/internal/record"
)

func TestRepliesReadOutOfOrderKeepTheirOwnEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // its clock stands still, so only the test closes a batch
		var stored [][2]int64
		rows := newRecorder(func(batch []record.Request) error {
			for _, row := range batch {
				stored = append(stored, [2]int64{row.InputID, row.End})
			}
			return nil
		}, func(error) {})
		add := func(ends ...int64) {
			for _, end := range ends {
				_, place := rows.reserve(&record.Request{InputID: end, End: end})
				place.Done()
			}
		}
		add(50, 10, 30)
		rows.sealNow()
		add(70, 40, 60)
		rows.sealNow()
		add(80, 20) // only a row that is two batches late loses its End
		if err := rows.close(); err != nil {
			t.Fatal(err)
		}
		if want := [][2]int64{
			{10, 10}, {30, 30}, {40, 40}, {20, 40}, {50, 50}, {60, 60}, {70, 70}, {80, 80},
		}; !slices.Equal(stored, want) {
			t.Errorf("the inputs and ends are %v, want %v", stored, want)
		}
	})
}

func TestRowsThatComeUpToABatchLateKeepTheirEnds(t *testing.T) {
	for seed := range uint64(5) {
		synctest.Test(t, func(t *testing.T) {
			random, stored, last := rand.New(rand.NewPCG(seed, 0)), 0, record.Never
			rows := newRecorder(func(batch []record.Request) error {
				for _, row := range batch {
					if row.End != row.InputID || (row.End != record.Never && row.End < last) {
						t.Errorf("a row that ended at %d is stored with %d, after %d", row.InputID, row.End, last)
					}
					stored, last = stored+1, max(last, row.End)
				}
				return nil
			}, func(error) {})
			const count = 3*batchRows + 100
			for i := range int64(count) {
				end := 1000 * (i - random.Int64N(batchRows/2))
				if random.IntN(50) == 0 {
					end = record.Never
				}
				_, place := rows.reserve(&record.Request{InputID: end, End: end})
				place.Done()
			}
			if err := rows.close(); err != nil || stored != count {
				t.Errorf("%d rows are stored; error %v", stored, err)
			}
		})
	}
}
