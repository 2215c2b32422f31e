package load

import (
	"slices"
	"sort"

	"assay/internal/record"
)

// placeBits hold a row's place among those of two batches.
const placeBits = 13

var _ [1<<placeBits - 2*batchRows]struct{} // does not compile if they cannot

// ordering puts rows in order of End. Requests end in one order and reach the recorder in another,
// by as long as a busy generator leaves a reply unread.
type ordering struct {
	passed int64 // the last End that the sink has got
	// These are reused, so that ordering allocates nothing.
	keys         []uint64
	copied, seam []record.Request
}

// pass readies a batch for the sink, trading its latest rows for the earliest of the next. A row that
// belongs before one already passed takes that one's End, a moment between its own and its reading.
func (o *ordering) pass(rows, next []record.Request) {
	o.sort(rows)
	o.sort(next)
	rows, next = rows[firstAfter(rows, record.Never):], next[firstAfter(next, record.Never):]
	if len(rows) == 0 {
		return
	}
	if len(next) > 0 {
		tail, head := rows[firstAfter(rows, next[0].End):], next[:firstAfter(next, rows[len(rows)-1].End)]
		o.seam = append(append(o.seam[:0], tail...), head...)
		o.sort(o.seam)
		copy(head, o.seam[copy(tail, o.seam):])
		clear(o.seam)
	}
	for i := range firstAfter(rows, o.passed) {
		rows[i].End = o.passed
	}
	o.passed = rows[len(rows)-1].End
}

// firstAfter finds the first of some ordered rows that ended after a time.
func firstAfter(rows []record.Request, time int64) int {
	return sort.Search(len(rows), func(i int) bool { return rows[i].End > time })
}

// sort is stable, and puts rows that never ended first. It sorts small keys, since moving rows about costs far more.
func (o *ordering) sort(rows []record.Request) {
	latest, sorted := record.Never, true
	for i := range rows {
		sorted = sorted && rows[i].End >= latest
		latest = max(latest, rows[i].End)
	}
	if sorted {
		return
	}
	// The bits above the place hold the 26 days up to the latest End.
	origin := latest - (1<<(64-placeBits) - 1)
	o.keys = o.keys[:0]
	for i := range rows {
		o.keys = append(o.keys, uint64(max(rows[i].End, origin)-origin)<<placeBits|uint64(i))
	}
	slices.Sort(o.keys)
	o.copied = append(o.copied[:0], rows...)
	for i, key := range o.keys {
		rows[i] = o.copied[key%(1<<placeBits)]
	}
	clear(o.copied) // so that their exchanges can be freed
}
