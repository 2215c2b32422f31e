//go:build cgo && amd64

package cpu

/*
#cgo CFLAGS: -O3 -I${SRCDIR}/../../vector
#include "kernels.h"
*/
import "C"

import (
	"math"
	"unsafe"

	"assay/engines/internal/encoder/model"
	"assay/engines/internal/vector"
)

func fastestKernels() kernelSet {
	if vector.Kernels() != "avx2" {
		return portable
	}
	return kernelSet{widenAVX2, addNormAVX2, geluAVX2, attendAVX2}
}

func floats(s []float32) *C.float { return (*C.float)(&s[0]) }

func widenAVX2(out []float32, halves []uint16) {
	C.assay_encoder_widen(floats(out), (*C.uint16_t)(&halves[0]), C.int(len(halves)))
}

func addNormAVX2(x, more []float32, norm model.Norm, epsilon float32) {
	hidden := len(norm.Scale)
	C.assay_encoder_add_norm(floats(x), floats(more), C.int(len(x)/hidden), C.int(hidden), floats(norm.Scale),
		floats(norm.Shift), C.float(epsilon))
}

func geluAVX2(x []float32) { C.assay_encoder_gelu(floats(x), C.ptrdiff_t(len(x))) }

func attendAVX2(a attention, scratch *[]float32) {
	const cacheLine = 64
	padded := func(n int) int { return (n + C.TILE_COLUMNS - 1) / C.TILE_COLUMNS * C.TILE_COLUMNS }
	resize(scratch, padded(a.keyCount)*(2*padded(a.size)+C.TILE_ROWS)+cacheLine/4)
	aligned := (*scratch)[-uintptr(unsafe.Pointer(&(*scratch)[0]))%cacheLine/4:]
	C.assay_encoder_attend(floats(a.queries), C.int(a.queryCount), floats(a.keys), floats(a.values), C.int(a.keyCount),
		C.int(a.size),
		C.ptrdiff_t(a.hidden), C.float(1/math.Sqrt(float64(a.size))), floats(aligned))
}
