package stats

import (
	"math"
	"slices"

	"github.com/samber/lo"
)

const (
	digitBits = 16
	// keepLimit is how many values a bucket holds before it counts them by their next digit instead.
	keepLimit = 1 << digitBits
	// The first pass also counts by fineBits more, unless the values have more than fineLimit digits among them.
	fineBits  = 6
	fineLimit = 2048
)

// Selection finds exact quantiles of any number of finite values in a few megabytes, at the price
// of seeing the values up to four times. Each pass narrows every wanted rank to the values that
// share more leading bits, until those are few enough to sort. Two passes mostly suffice.
type Selection struct {
	quantiles []float64
	place     func(n int64, q float64) (below, above int64, fraction float64)
	all       *bucket           // of the first pass; nil after it
	open      []*bucket         // the narrow ones that this pass fills
	sieve     *sieve            // of those
	found     map[int64]float64 // by rank
	count     int64
	sum, lost float64
}

// bucket covers the keys whose first known bits equal prefix.
type bucket struct {
	prefix uint64
	known  uint
	before int64   // how many keys are smaller than all of its own
	wanted []int64 // ranks

	least, most uint64
	kept        []uint64
	digits      []int64
	fine        []*[1 << fineBits]int64 // by digit
	fineDigits  int
}

// NewNearestRankSelection is NewSelection for quantiles that are the least value with that share at or below it.
func NewNearestRankSelection(quantiles ...float64) *Selection {
	s := NewSelection(quantiles...)
	s.place = func(n int64, q float64) (below, above int64, fraction float64) {
		// The allowance keeps 0.07 × 100 from exceeding 7.
		rank := max(0, int64(math.Ceil(float64(q*float64(n))-1e-9))-1)
		return rank, rank, 0
	}
	return s
}

// NewSelection starts the first pass. Its quantiles are interpolated as Quantile does.
func NewSelection(quantiles ...float64) *Selection {
	return &Selection{quantiles: quantiles, place: ranks, all: &bucket{least: math.MaxUint64}}
}

// Expect names, before the first value, what one of the quantiles may be. That changes no result,
// but the first pass also gathers the values around it, so that right guesses spare the second.
func (s *Selection) Expect(value float64) {
	prefix := sortKey(value) >> belowFine
	if !slices.ContainsFunc(s.open, func(b *bucket) bool { return b.prefix == prefix }) {
		s.open = append(s.open, &bucket{prefix: prefix, known: digitBits + fineBits, least: math.MaxUint64})
		s.sieve = sieveOf(s.open)
	}
}

// Add takes the next values of a pass. Every pass must give the same values, in any order.
func (s *Selection) Add(values ...float64) { s.add(values, 1) }

// AddTimes adds a value with a weight, at a cost that does not grow with it.
// A weight beyond the length of any reply is cut.
func (s *Selection) AddTimes(value float64, weight int64) {
	if weight > 0 {
		s.add([]float64{value}, min(weight, 1<<22))
	}
}

func (s *Selection) add(values []float64, weight int64) {
	if s.all != nil {
		s.addFirst(values, weight)
	}
	if len(s.open) == 0 {
		return
	}
	for _, value := range values {
		key := sortKey(value)
		if !s.sieve.admits(key) {
			continue
		}
		if at := slices.IndexFunc(s.open, func(b *bucket) bool { return key>>(64-b.known) == b.prefix }); at >= 0 {
			s.open[at].add(key, weight)
		}
	}
}

func (s *Selection) addFirst(values []float64, weight int64) {
	all, sum, lost := s.all, s.sum, s.lost
	for _, value := range values {
		// Kahan's summation: a plain sum of millions of values loses digits.
		corrected := float64(value*float64(weight)) - lost
		next := sum + corrected
		sum, lost = next, (next-sum)-corrected
		if key := sortKey(value); key < all.least || key > all.most || !all.countFinely(key, weight) {
			all.add(key, weight)
		}
	}
	s.count, s.sum, s.lost = s.count+weight*int64(len(values)), sum, lost
}

// EndPass reports whether every quantile is known. If not, another pass must follow.
func (s *Selection) EndPass() bool {
	if s.all != nil {
		s.endFirstPass()
	} else {
		s.open = lo.FlatMap(s.open, func(b *bucket, _ int) []*bucket { return b.resolve(s.found) })
	}
	if len(s.open) > 0 {
		s.sieve = sieveOf(s.open)
	}
	return len(s.open) == 0
}

func (s *Selection) endFirstPass() {
	all, expected := s.all, s.open
	s.all, s.open, s.found = nil, nil, map[int64]float64{}
	if s.count == 0 {
		return
	}
	for _, q := range s.quantiles {
		below, above, _ := s.place(s.count, q)
		all.wanted = append(all.wanted, below, above)
	}
	slices.Sort(all.wanted)
	for _, next := range all.resolve(s.found) {
		same := func(b *bucket) bool { return b.prefix == next.prefix && b.known == next.known }
		filled, ok := lo.Find(expected, same)
		if !ok {
			s.open = append(s.open, next)
			continue
		}
		filled.before, filled.wanted = next.before, next.wanted
		s.open = append(s.open, filled.resolve(s.found)...)
	}
}

// sieve turns away at one look most of the keys that no open bucket covers.
// It has a bit for each value of the 16 bits that end where the first pass's fine digit does.
type sieve [1 << 16 / 64]uint64

const belowFine = 64 - digitBits - fineBits

func sieveOf(open []*bucket) *sieve {
	s := &sieve{}
	for _, b := range open {
		least := b.prefix << (64 - b.known)
		most := least | math.MaxUint64>>b.known
		for fine := least >> belowFine; fine <= most>>belowFine; fine++ {
			s[uint16(fine)/64] |= 1 << (fine % 64)
		}
	}
	return s
}

func (s *sieve) admits(key uint64) bool {
	fine := uint16(key >> belowFine)
	return s[fine/64]&(1<<(fine%64)) != 0
}

// Count is the number of values.
func (s *Selection) Count() int64 { return s.count }

// Mean needs at least one value.
func (s *Selection) Mean() float64 { return s.sum / float64(s.count) }

// Quantile gives one of the quantiles that NewSelection was given. It needs at least one value.
func (s *Selection) Quantile(q float64) float64 {
	below, above, fraction := s.place(s.count, q)
	return between(s.found[below], s.found[above], fraction)
}

// QuantileAtLeast gives the least that a quantile can be, had there been more values, none below a floor.
// It must lie past the rank of the last value added, and 1 must be among the selection's quantiles.
func (s *Selection) QuantileAtLeast(q float64, more int64, floor float64) float64 {
	below, _, fraction := ranks(s.count+more, q)
	if s.count == 0 || below >= s.count {
		return floor
	}
	return between(min(s.Quantile(1), floor), floor, fraction)
}

func (b *bucket) add(key uint64, times int64) {
	b.least, b.most = min(b.least, key), max(b.most, key)
	if b.digits == nil && int64(len(b.kept))+times > keepLimit {
		b.digits = make([]int64, 1<<b.width())
		if b.known == 0 {
			b.fine = make([]*[1 << fineBits]int64, len(b.digits))
		}
		for _, kept := range b.kept {
			b.count(kept, 1)
		}
		b.kept = nil
	}
	if b.digits != nil {
		b.count(key, times)
		return
	}
	for range times {
		b.kept = append(b.kept, key)
	}
}

// width is the bits of the bucket's digit.
func (b *bucket) width() uint { return min(digitBits, 64-b.known) }

func (b *bucket) count(key uint64, times int64) {
	digit := key << b.known >> (64 - b.width())
	if b.fine != nil && b.fine[digit] == nil {
		b.fine[digit] = new([1 << fineBits]int64)
		b.fineDigits++
	}
	if b.fineDigits > fineLimit {
		b.fine = nil
	}
	if !b.countFinely(key, times) {
		b.digits[digit] += times
	}
}

// countFinely is the usual case of count: a first pass that has met the key's digit before.
func (b *bucket) countFinely(key uint64, times int64) bool {
	digit := key >> (64 - digitBits)
	if b.fine == nil || b.fine[digit] == nil {
		return false
	}
	b.digits[digit] += times
	b.fine[digit][key>>belowFine%(1<<fineBits)] += times
	return true
}

// resolve records the wanted ranks that it can, and gives narrower buckets for the rest.
func (b *bucket) resolve(found map[int64]float64) []*bucket {
	if b.digits == nil || b.least == b.most {
		slices.Sort(b.kept)
		for _, rank := range b.wanted {
			key := b.least
			if b.digits == nil {
				key = b.kept[rank-b.before]
			}
			found[rank] = fromSortKey(key)
		}
		return nil
	}
	var narrower []*bucket
	before, wanted := b.before, b.wanted
	pass := func(prefix uint64, known uint, count int64) {
		inside, _ := slices.BinarySearch(wanted, before+count)
		if inside > 0 && known < 64 {
			narrower = append(narrower,
				&bucket{prefix: prefix, known: known, before: before, wanted: wanted[:inside], least: math.MaxUint64})
		} else {
			for _, rank := range wanted[:inside] {
				found[rank] = fromSortKey(prefix)
			}
		}
		before, wanted = before+count, wanted[inside:]
	}
	for digit, count := range b.digits {
		prefix, known := b.prefix<<b.width()|uint64(digit), b.known+b.width()
		if count == 0 || b.fine == nil {
			pass(prefix, known, count)
			continue
		}
		for finer, count := range b.fine[digit] {
			pass(prefix<<fineBits|uint64(finer), known+fineBits, count)
		}
	}
	return narrower
}

// sortKey maps numbers to integers that sort in the same order.
func sortKey(value float64) uint64 {
	bits := math.Float64bits(value)
	if bits>>63 == 1 {
		return ^bits
	}
	return bits | 1<<63
}

func fromSortKey(key uint64) float64 {
	if key>>63 == 0 {
		return math.Float64frombits(^key)
	}
	return math.Float64frombits(key &^ (1 << 63))
}
