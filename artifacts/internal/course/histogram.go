package course

import (
	"math"
	"slices"
)

// histogram gives quantiles of times to within 1%. It has 64 buckets for each doubling.
type histogram struct {
	weights     []int64
	first       int // the bucket of weights[0]
	total       int64
	least, most int64
}

// bucketShift leaves the exponent of a float64, and six bits of its fraction.
const bucketShift = 46

func (h *histogram) add(ns, weight int64) {
	ns = max(ns, 1)
	if h.total == 0 {
		h.least, h.most = ns, ns
	}
	h.least, h.most = min(h.least, ns), max(h.most, ns)
	h.addTo(int(math.Float64bits(float64(ns))>>bucketShift), weight)
}

func (h *histogram) addTo(bucket int, weight int64) {
	switch {
	case len(h.weights) == 0:
		h.first, h.weights = bucket, make([]int64, 1)
	case bucket < h.first:
		h.first, h.weights = bucket, slices.Concat(make([]int64, h.first-bucket), h.weights)
	case bucket >= h.first+len(h.weights):
		h.weights = append(h.weights, make([]int64, bucket+1-h.first-len(h.weights))...)
	}
	h.weights[bucket-h.first] += weight
	h.total += weight
}

func merged(parts []histogram) *histogram {
	all := &histogram{least: math.MaxInt64}
	for _, part := range parts {
		for i, weight := range part.weights {
			all.addTo(part.first+i, weight)
		}
		if part.total > 0 {
			all.least, all.most = min(all.least, part.least), max(all.most, part.most)
		}
	}
	return all
}

// quantile gives zero if the histogram is empty.
func (h *histogram) quantile(q float64) int64 {
	var below int64
	for i, weight := range h.weights {
		below += weight
		if weight > 0 && float64(below) >= q*float64(h.total) {
			middle := math.Float64frombits(uint64(h.first+i)<<bucketShift | 1<<(bucketShift-1))
			return min(max(int64(min(middle, 1<<62)), h.least), h.most)
		}
	}
	return 0
}

func (h *histogram) median() int64 { return h.quantile(0.5) }
