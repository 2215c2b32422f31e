//go:build linux

package measure

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"assay/internal/record"
	"assay/stages/internal/hosts/agent"
)

// batches gives rows with these ends in batches of random sizes, and then the error.
func batches(seed uint64, ends []int64, last error) func() ([]record.Request, error) {
	random := rand.New(rand.NewPCG(seed, 1))
	return func() (rows []record.Request, err error) {
		if len(ends) == 0 {
			return nil, last
		}
		for n := 1 + random.IntN(len(ends)); n > 0; n, ends = n-1, ends[1:] {
			rows = append(rows, record.Request{End: ends[0]})
		}
		return rows, nil
	}
}

func TestMergingKeepsEveryRowInTheOrderOfEndsEvenIfAHostIsLost(t *testing.T) {
	lost := errors.New("lost")
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		var (
			sources   []func() ([]record.Request, error)
			want, got []int64
			wantErr   error
		)
		for range random.IntN(5) {
			ends := make([]int64, random.IntN(20))
			for i := range ends {
				ends[i] = random.Int64N(50)
			}
			slices.Sort(ends)
			var last error
			if random.IntN(5) == 0 {
				last, wantErr = lost, lost
			}
			sources, want = append(sources, batches(random.Uint64(), ends, last)), append(want, ends...)
		}
		err := mergeByEnd(sources, func(rows []record.Request) error {
			for _, row := range rows {
				got = append(got, row.End)
			}
			return nil
		})
		slices.Sort(want)
		if !slices.Equal(got, want) || !errors.Is(err, wantErr) {
			t.Fatalf("seed %d: got %v and %v, want %v and %v", seed, got, err, want, wantErr)
		}
	}
}

func TestMergingStopsWhenRowsCannotBeStored(t *testing.T) {
	full := errors.New("full")
	endless := func() ([]record.Request, error) { return make([]record.Request, 3), nil }
	if err := mergeByEnd([]func() ([]record.Request, error){endless, endless},
		func([]record.Request) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestTheWindowSpansTheGeneratorsThatSent(t *testing.T) {
	part := func(start, end, late int64) agent.Sent {
		return agent.Sent{Window: record.Window{Start: start, End: end}, Late: late}
	}
	for lateness, want := range map[int64]bool{0: false, 10: false, 11: true} {
		whole, late := join([]agent.Sent{part(5, 5, 0), part(200, 1100, lateness), part(100, 900, 0), part(7, 7, 0)})
		if whole != (record.Window{Start: 100, End: 1100}) || late != want {
			t.Errorf("%d late: got %v, %v", lateness, whole, late)
		}
	}
}
