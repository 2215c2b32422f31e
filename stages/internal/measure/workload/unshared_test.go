package workload

import (
	"math/rand/v2"
	"testing"
)

func TestLongestSharedAgreesWithComparingEveryPair(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		sequences := make([][]int, random.IntN(12))
		for i := range sequences {
			for range random.IntN(6) {
				sequences[i] = append(sequences[i], random.IntN(2))
			}
		}
		for i, got := range longestShared(len(sequences), func(i int) []int { return sequences[i] }) {
			want := 0
			for j := range sequences {
				if j != i {
					want = max(want, commonPrefix(sequences[i], sequences[j]))
				}
			}
			if got != want {
				t.Fatalf("sequence %d of %v shares %d, want %d", i, sequences, got, want)
			}
		}
	}
}

func TestFewestTokensErrsOnTheLowSide(t *testing.T) {
	for text, want := range map[string]int32{
		"": 0, "  a,  b \n": 2, "请把这句话翻译成英文好吗": 4, "        return x": 2, "\xa0 é": 2,
	} {
		if got := fewestTokens([]byte(text)); got != want {
			t.Errorf("%q has at least %d tokens, want %d", text, got, want)
		}
	}
}
