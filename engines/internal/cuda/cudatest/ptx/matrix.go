package ptx

import (
	"hash/crc32"
	"math/rand/v2"
	"sync"
)

const (
	fragmentRegisters = 8
	depth             = 16 // k, in every shape
	// CUDA C's rules for a matrix in memory.
	matrixAlignment = 32
	strideAlignment = 16
)

var matrixShapes = map[string][2]int{"m16n16k16": {16, 16}, "m32n8k16": {32, 8}, "m8n32k16": {8, 32}}

// fragment is a matrix spread over a warp's registers.
// How is up to the card, so here each kind has a shuffled order of its own.
type fragment struct {
	rows, columns, size int // size is an element's
	// element has the index, row by row, of what each register of each lane holds, low half first.
	// A matrix that is smaller than the registers repeats.
	element []uint16
}

var fragments sync.Map

func fragmentOf(matrix, shape, layout string) *fragment {
	m, n := matrixShapes[shape][0], matrixShapes[shape][1]
	f := &fragment{rows: m, columns: depth, size: 2}
	switch matrix {
	case "b":
		f.rows, f.columns = depth, n
	case "c", "d":
		f.columns, f.size, matrix, layout = n, 4, "c", ""
	}
	name := matrix + shape + layout
	if known, ok := fragments.Load(name); ok {
		return known.(*fragment)
	}
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(name))), 0))
	for _, place := range random.Perm(fragmentRegisters * warpThreads * 4 / f.size) {
		f.element = append(f.element, uint16(place%(f.rows*f.columns)))
	}
	fragments.Store(name, f)
	return f
}

// matrix holds a fragment's elements, row by row.
type matrix[T any] [512]T

func (f *fragment) values(w *warp, slots []int, to *matrix[float32]) {
	for i, slot := range slots {
		element := f.element[i*warpThreads*4/f.size:]
		if f.size == 4 {
			for lane, bits := range &w.registers[slot] {
				to[element[lane]%512] = toSingle(bits)
			}
			continue
		}
		for lane, bits := range &w.registers[slot] {
			to[element[2*lane]%512], to[element[2*lane+1]%512] = halves[uint16(bits)], halves[uint16(bits>>16)]
		}
	}
}

func (f *fragment) spread(w *warp, slots []int, from *matrix[uint32]) {
	for i, slot := range slots {
		element, register := f.element[i*warpThreads*4/f.size:], &w.registers[slot]
		for lane := range register {
			if f.size == 4 {
				register[lane] = uint64(from[element[lane]%512])
			} else {
				register[lane] = uint64(from[element[2*lane]%512] | from[element[2*lane+1]%512]<<16)
			}
		}
	}
}

// matrixInstruction knows wmma on f16 with f32 accumulators.
func matrixInstruction(d *decoder) action {
	d.required("sync")
	d.required("aligned")
	d.flow, d.members = meetsWarp, d.constant(uint64(wholeWarp))
	shape := d.required("m16n16k16", "m32n8k16", "m8n32k16")
	var act action
	if verb := d.required("load", "store", "mma"); verb == "mma" {
		act = multiplyMatrices(d, shape)
	} else if verb == "load" {
		act = moveMatrix(d, shape, d.required("a", "b", "c"), Load)
	} else {
		act = moveMatrix(d, shape, d.required("d"), Store)
	}
	return func(w *warp, active mask) {
		w.lane = active.first()
		if active != wholeWarp {
			stop("divergent wmma: it needs all 32 lanes of the warp, and has %#x", active)
		}
		act(w, active)
	}
}

func multiplyMatrices(d *decoder, shape string) action {
	left, right, sums := fragmentOf("a", shape, d.required("row", "col")), fragmentOf("b", shape,
		d.required("row", "col")), fragmentOf("c", shape, "")
	d.required("f32")
	d.required("f32")
	to := d.vector(fragmentRegisters, d.register)
	as, bs, cs := d.vector(fragmentRegisters, d.value), d.vector(fragmentRegisters,
		d.value), d.vector(fragmentRegisters, d.value)
	return func(w *warp, _ mask) {
		var (
			a, b, c matrix[float32]
			result  matrix[uint32]
		)
		left.values(w, as, &a)
		right.values(w, bs, &b)
		sums.values(w, cs, &c)
		for row, n := 0, sums.columns; row < sums.rows; row++ {
			for column := 0; column < n; column += 4 {
				at := row*n + column
				s0, s1, s2, s3 := c[at], c[at+1], c[at+2], c[at+3]
				for k, x := range (*[depth]float32)(a[row*depth:]) { // each product is exact in a float32
					y := (*[4]float32)(b[k*n+column:])
					s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
				}
				for i, sum := range [...]float32{s0, s1, s2, s3} {
					result[at+i] = uint32(fromSingle(sum))
				}
			}
		}
		sums.spread(w, to, &result)
		w.block.launch.MatrixFLOPs += 2 * sums.rows * sums.columns * depth
	}
}

func moveMatrix(d *decoder, shape, which string, kind Kind) action {
	layout := d.required("row", "col")
	f := fragmentOf(which, shape, layout)
	d.required(map[int]string{2: "f16", 4: "f32"}[f.size])
	// Memory holds lines, a stride apart. Within the matrix, lines lie lineStep apart and their elements step apart.
	lines, length, lineStep, step := f.rows, f.columns, f.columns, 1
	if layout == "col" {
		lines, length, lineStep, step = f.columns, f.rows, 1, f.columns
	}
	var (
		slots []int
		at    place
	)
	if kind == Load {
		slots, at = d.vector(fragmentRegisters, d.register), d.address(d.space())
	} else {
		at, slots = d.address(d.space()), d.vector(fragmentRegisters, d.value)
		d.stores(at, strideAlignment)
	}
	strideSlot := d.constant(uint64(length))
	if len(d.operands) > 0 {
		strideSlot = d.source()
	}
	return func(w *warp, _ mask) {
		var bits matrix[uint32]
		for i := 0; kind == Store && i < len(slots); i++ {
			for lane, value := range &w.registers[slots[i]] {
				bits[f.element[i*warpThreads+lane]] = uint32(value)
			}
		}
		address, stride := w.matrixPlace(&at, strideSlot, f.size, length)
		for line := range lines {
			data := w.matrixLine(&at, address+uint64(line*stride), length*f.size, kind)
			for i := range length {
				if element := &bits[(line*lineStep+i*step)%512]; kind == Load {
					*element = uint32(get(data[i*f.size:], f.size))
				} else {
					put(data[i*f.size:], f.size, uint64(*element))
				}
			}
		}
		if kind == Load {
			f.spread(w, slots, &bits)
		}
	}
}

// matrixPlace checks a matrix's address and its stride, which it returns in bytes.
func (w *warp) matrixPlace(at *place, strideSlot, size, length int) (address uint64, stride int) {
	address, stride = w.addressOf(at, 0), int(int32(w.registers[strideSlot][0]))
	for lane := range warpThreads {
		if w.addressOf(at, lane) != address || int(int32(w.registers[strideSlot][lane])) != stride {
			w.lane = lane
			stop("the lanes of a wmma differ in its address or stride")
		}
	}
	if address%matrixAlignment != 0 {
		stop("misaligned matrix at %#x, which is no multiple of %d", address, matrixAlignment)
	}
	if stride < length || stride*size%strideAlignment != 0 {
		stop("a wmma stride of %d elements: it must be at least %d, and a multiple of %d bytes", stride, length,
			strideAlignment)
	}
	return address, stride * size
}

func (w *warp) matrixLine(at *place, address uint64, size int, kind Kind) []byte {
	r, offset := w.locate(at, address, size, strideAlignment)
	switch r.space {
	case sharedSpace:
		w.touchShared(r, offset, size, kind, matrixLane)
	case deviceSpace:
		w.touch(r, offset, size, 4, kind, plain) // a card reads a fragment from global memory a register at a time
	default:
		stop("a wmma on %s, which is neither device nor shared memory", r.name)
	}
	return r.data[offset : offset+size]
}
