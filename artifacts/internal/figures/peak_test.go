package figures

import (
	"math/rand/v2"
	"testing"

	"github.com/samber/lo"
)

func TestThePeakIsTheSameAcrossGroups(t *testing.T) {
	for seed := range uint64(60) {
		random, p := rand.New(rand.NewPCG(seed, 1)), newPeak()
		longest, end, want := int64(1)<<(seed%12), int64(0), 0
		var sents []int64
		for range random.IntN(6 * leastGroup) {
			end -= random.Int64N(3)
			want = max(want, 1+lo.CountBy(sents, func(sent int64) bool { return sent < end }))
			sents = append(sents, end-random.Int64N(longest+1))
			p.add(sents[len(sents)-1], end)
		}
		if got := p.atOnce(); got != want || p.unordered {
			t.Errorf("seed %d: the peak of %d requests is %d, want %d", seed, len(sents), got, want)
		}
	}
}
