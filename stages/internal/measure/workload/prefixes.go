package workload

import (
	"hash/maphash"
	"iter"
	"slices"
)

const (
	shortestPrefix = 32
	// sampledRows is how many rows of a large data set tell what share of its text is shared.
	sampledRows = 1000
)

// prefixSharing compares the rows of a data set that is not in memory. It keeps only the hashes of the starts that
// several rows have, at lengths that double. So it may take twice as much for shared as is, and never less.
func prefixSharing(all *rows) *sharing {
	key, count := maphash.MakeSeed(), all.set.Used
	var hashes []uint64
	for i := range count {
		for _, hash := range prefixes(key, joined(all.Input(i).Messages)) {
			hashes = append(hashes, hash)
		}
	}
	slices.Sort(hashes)
	common := map[uint64]bool{}
	for i := 1; i < len(hashes); i++ {
		if hashes[i] == hashes[i-1] {
			common[hashes[i]] = true
		}
	}
	// bounds gives the least and the most of a text that starts another row too.
	bounds := func(text []byte) (least, most int) {
		for length, hash := range prefixes(key, text) {
			if !common[hash] {
				return least, length
			}
			least = length
		}
		return least, len(text)
	}
	s := &sharing{ofRow: func(row int64) []int32 {
		i, found := all.set.IndexOf(row)
		if !found {
			return nil
		}
		input := all.Input(int64(i))
		text := joined(input.Messages)
		_, shared := bounds(text)
		return unsharedTurns(input, text[shared:])
	}}
	for i := int64(0); i < count; i += max(count/sampledRows, 1) {
		text := joined(all.Input(i).Messages)
		shared, _ := bounds(text)
		s.bytes += int64(len(text))
		s.sharedBytes += int64(shared)
	}
	return s
}

// prefixes gives the lengths and hashes of a text's starts.
func prefixes(key maphash.Seed, text []byte) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for length := shortestPrefix; length <= len(text); length *= 2 {
			if !yield(length, maphash.Bytes(key, text[:length])) {
				return
			}
		}
	}
}
