package table

import "unsafe"

// piece is some rows that are being filled from a batch.
type piece[R any] struct {
	rows []R
	// The first row has the place from in the batch. step is 1, or -1 to read backward.
	from, step int
}

// place gives where a row's values are in the batch.
func (p piece[R]) place(row int) int { return p.from + row*p.step }

// with gives the same places for rows of another type.
func with[S, R any](p piece[R], rows []S) piece[S] { return piece[S]{rows, p.from, p.step} }

// gather gives one field of every row.
func gather[R, V any](rows []R, at func(*R) *V) []V {
	values, first := make([]V, len(rows)), inFirstRow(rows, at)
	if first == nil {
		for i := range rows {
			values[i] = *at(&rows[i])
		}
		return values
	}
	for i := range rows {
		values[i] = *(*V)(unsafe.Add(first, uintptr(i)*unsafe.Sizeof(rows[0])))
	}
	return values
}

// scatter sets one field of a piece's rows, from the values of its whole batch.
func scatter[R, V any](p piece[R], at func(*R) *V, values []V) {
	first := inFirstRow(p.rows, at)
	if first == nil {
		for i := range p.rows {
			*at(&p.rows[i]) = values[p.place(i)]
		}
		return
	}
	for i, place := 0, p.from; i < len(p.rows); i, place = i+1, place+p.step {
		*(*V)(unsafe.Add(first, uintptr(i)*unsafe.Sizeof(p.rows[0]))) = values[place]
	}
}

// fill gives one field of all rows the same value.
func fill[R, V any](rows []R, at func(*R) *V, value V) { scatter(piece[R]{rows: rows}, at, []V{value}) }

// inFirstRow gives the first row's field, unless that lies behind a pointer. Those of the other rows then follow at
// equal distances, which spares a call of at for each: that would cost several times as much as moving the value.
func inFirstRow[R, V any](rows []R, at func(*R) *V) unsafe.Pointer {
	if len(rows) == 0 {
		return nil
	}
	field := unsafe.Pointer(at(&rows[0]))
	if uintptr(field)-uintptr(unsafe.Pointer(&rows[0])) >= unsafe.Sizeof(rows[0]) {
		return nil
	}
	return field
}
