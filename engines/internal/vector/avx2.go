//go:build cgo && amd64

package vector

/*
#cgo CFLAGS: -O3
#include "avx2.h"
*/
import "C"

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"assay/engines/internal/weights"
)

// These compile only if both languages have one layout.
var (
	_ [panelRows]byte     = [C.PANEL_ROWS]byte{}
	_ [weights.Group]byte = [C.GROUP]byte{}
	_ [groupBytes]byte    = [C.GROUP_BYTES]byte{}
	_ [PageTokens]byte    = [C.PAGE_TOKENS]byte{}
	_ [stripWidth]byte    = [C.STRIP_WIDTH]byte{}
	_ [MaxQueries]byte    = [C.MAX_QUERIES]byte{}
)

func fastestKernels() kernelSet {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA || !bool(C.assay_has_f16c()) {
		return portable
	}
	return kernelSet{
		name: "avx2", multiply: multiplyAVX2, attend: attendAVX2, norm: normAVX2, add: addAVX2, gate: gateAVX2,
	}
}

func floats(s []float32) *C.float { return (*C.float)(unsafe.SliceData(s)) }
func ints(s []int32) *C.int32_t   { return (*C.int32_t)(unsafe.SliceData(s)) }

func multiplyAVX2(p product) {
	C.assay_multiply(floats(p.out), floats(p.in), floats(p.bias), (*C.uint8_t)(unsafe.SliceData(p.data)),
		p.format == weights.Int8,
		C.ptrdiff_t(p.panelBytes), C.ptrdiff_t(p.rows), C.ptrdiff_t(p.columns), C.int(p.tokens), C.int(p.first),
		C.int(p.end))
}

func attendAVX2(a attention) {
	C.assay_attend(floats(a.out), floats(a.in), floats(a.scores), C.int(len(a.first)), ints(a.first), ints(a.end),
		C.float(a.scale),
		(*C.uint16_t)(&a.data[a.head*a.headHalves]), C.int(a.headSize), C.ptrdiff_t(a.pageHalves), ints(a.pages),
		C.int(len(a.pages)))
}

func normAVX2(out, in, weight []float32, epsilon float32) {
	C.assay_norm(floats(out), floats(in), floats(weight), C.int(len(in)), C.float(epsilon))
}

func addAVX2(sum, more []float32) { C.assay_add(floats(sum), floats(more), C.ptrdiff_t(len(sum))) }

func gateAVX2(out, gate, up []float32, linear, cubic float32) {
	C.assay_gate(floats(out), floats(gate), floats(up), C.ptrdiff_t(len(out)), C.float(linear), C.float(cubic))
}
