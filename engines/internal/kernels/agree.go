package kernels

import (
	"fmt"
	"math"
)

// tolerance is how far a logit may lie from the CPU's, as a share of the largest.
// The GPU rounds what enters each product to f16.
const tolerance = 0.01

// Agree compares a GPU's logits with those of its CPU twin. It fails on any that is not finite.
func Agree(got, want []float32) error {
	largest := 1.0
	for _, logit := range want {
		largest = max(largest, math.Abs(float64(logit)))
	}
	for i := range want {
		if share := math.Abs(float64(got[i]-want[i])) / largest; math.IsNaN(share) || share > tolerance {
			return fmt.Errorf("logit %d is %g on the GPU and %g on the CPU", i, got[i], want[i])
		}
	}
	return nil
}
