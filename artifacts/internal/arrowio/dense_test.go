package arrowio

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// times gives that many, a mean gap apart and each off by up to the jitter.
func times(random *rand.Rand, count int, gap float64, jitter int64) (content []byte) {
	now := jitter + random.Int64()>>(1+random.IntN(60))
	for range count {
		now += 1 + int64(gap*random.ExpFloat64())
		content = little.AppendUint64(content, uint64(now-random.Int64N(jitter)))
	}
	return content
}

func byTheLibrary(frame []byte, size int) ([]byte, error) {
	return decoder().DecodeAll(frame, make([]byte, 0, size+overrun))
}

func TestADenseFrameIsOrdinaryZstd(t *testing.T) {
	random, packed := rand.New(rand.NewPCG(1, 2)), 0
	for range 500 {
		count, gap := leastDense+random.IntN(3*blockValues), 1<<random.IntN(24)
		content := times(random, count, float64(gap), 1<<random.IntN(26))
		frame, dense := packDense(nil, content)
		if !dense {
			continue
		}
		packed++
		if theirs, err := byTheLibrary(frame, len(content)); err != nil || !bytes.Equal(theirs, content) {
			t.Fatalf("the library reads %d values as others, or says %v", len(content)/8, err)
		}
		if ours := make([]byte, len(content)); !unpackDense(ours, frame) || !bytes.Equal(ours, content) {
			t.Fatalf("%d values came back changed", len(content)/8)
		}
	}
	if packed < 200 {
		t.Errorf("only %d of 500 columns were dense", packed)
	}
}

// Else a run could show assay one number, and its auditor another.
func TestAChangedDenseFrameReadsAsTheLibraryReadsIt(t *testing.T) {
	content := times(rand.New(rand.NewPCG(3, 4)), leastDense+2, 1e4, 1e5)
	whole, dense := packDense(nil, content)
	if !dense {
		t.Fatal("100,000 times a second are not dense")
	}
	ours := make([]byte, len(content))
	for at := range whole {
		changed := [][]byte{whole[:at], slices.Delete(slices.Clone(whole), at, at+1)}
		for bit := range 8 {
			changed = append(changed, slices.Clone(whole))
			changed[2+bit][at] ^= 1 << bit
		}
		for _, frame := range changed {
			if !unpackDense(ours, frame) {
				continue
			}
			if theirs, err := byTheLibrary(frame, len(content)); err != nil || !bytes.Equal(theirs, ours) {
				t.Fatalf("after a change at byte %d, the library reads other values, or says %v", at, err)
			}
		}
	}
}

func TestOnlyDenseColumnsGetDenseFrames(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var inRuns []byte
	for i := range 4096 {
		inRuns = little.AppendUint64(inRuns, uint64(i/5))
	}
	for name, content := range map[string][]byte{
		"50 times a second": times(random, 4096, 2e7, 1),
		"few times":         times(random, leastDense-1, 1e4, 1),
		"one value":         make([]byte, 8*4096),
		"ids in runs":       inRuns,
		"a part of a value": times(random, 4096, 1e4, 1)[4:],
	} {
		if _, dense := packDense(nil, content); dense {
			t.Errorf("%s: that is dense", name)
		}
	}
}
