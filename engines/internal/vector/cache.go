package vector

import (
	"slices"

	"assay/engines/internal/weights"
)

const (
	// PageTokens is how many positions a page of a Cache has.
	PageTokens = 16
	// MaxQueries is how many queries one call of Attend takes, and reads each key and value once for.
	MaxQueries = 6
	// stripWidth is how many elements of a value lie together.
	stripWidth = 16
)

// Cache is pages of keys and values in f16.
// A page has PageTokens positions of every head, and takes memory once it is written.
//
// Within a page a head has its keys, element after element with the positions side by side, and then its values, in
// strips that go position after position. So both of attention's products sum down a lane, as Multiply does.
type Cache struct {
	headSize               int
	headHalves, pageHalves int
	pages                  int
	data                   []uint16
}

// NewCache makes room for so many heads, counting those of all layers.
func (a *Arena) NewCache(pages, heads, headSize int) (*Cache, error) {
	c := &Cache{headSize: headSize, headHalves: PageTokens * (headSize + roundUp(headSize, stripWidth)), pages: pages}
	c.pageHalves = heads * c.headHalves
	memory, err := a.take(2 * pages * c.pageHalves)
	if err != nil {
		return nil, err
	}
	c.data = halves(memory)
	return c, nil
}

func (c *Cache) locate(page int32, head int) (keys, values []uint16) {
	both := c.data[int(page)*c.pageHalves:][:c.pageHalves][head*c.headHalves:][:c.headHalves]
	return both[:PageTokens*c.headSize], both[PageTokens*c.headSize:]
}

func valueAt(slot, element int) int {
	return (element/stripWidth*PageTokens+slot)*stripWidth + element%stripWidth
}

// Store keeps one head's key and value for a position of the sequence that has these pages.
func (c *Cache) Store(pages []int32, position, head int, key, value []float32) {
	keys, values := c.locate(pages[position/PageTokens], head)
	slot := position % PageTokens
	for i := range c.headSize {
		keys[i*PageTokens+slot] = weights.ToHalf(key[i])
		values[valueAt(slot, i)] = weights.ToHalf(value[i])
	}
}

// Query asks for attention over the positions from First up to, but without, End.
type Query struct {
	In, Out    []float32
	First, End int
}

// Scratch is one thread's memory for Attend. It grows to a row of scores for each query. Its zero value is ready.
type Scratch struct {
	floats []float32
	bounds [2 * MaxQueries]int32
}

// attention is a call of Attend, with positions counted from the start of the first page that any query sees.
type attention struct {
	*Cache
	head       int
	pages      []int32
	first, end []int32 // of each query
	scale      float32
	in, out    []float32 // a row for each query, as long as a value with its padding
	scores     []float32 // a row for each query, as long as the pages
}

// Attend sets each query's Out to the mean of a head's values,
// weighted by the softmax of scale times its product with their keys.
// All positions between the queries' must have been stored.
func (c *Cache) Attend(s *Scratch, pages []int32, head int, scale float32, queries []Query) {
	first, end := queries[0].First, 0
	for _, q := range queries {
		first, end = min(first, q.First), max(end, q.End)
	}
	a := attention{Cache: c, head: head, scale: scale, pages: pages[first/PageTokens : ceilDiv(end, PageTokens)]}
	if head < 0 || head >= c.pageHalves/c.headHalves || slices.Min(a.pages) < 0 || int(slices.Max(a.pages)) >= c.pages {
		panic("vector: attention outside the cache")
	}
	count, width := len(queries), roundUp(c.headSize, stripWidth)
	need := count * (2*width + len(a.pages)*PageTokens)
	s.floats = slices.Grow(s.floats[:0], need)[:need]
	a.in, a.out, a.scores = s.floats[:count*width], s.floats[count*width:2*count*width], s.floats[2*count*width:]
	a.first, a.end = s.bounds[:count], s.bounds[MaxQueries:][:count]

	origin := first / PageTokens * PageTokens
	for i, q := range queries {
		if q.First < 0 || q.End <= q.First {
			panic("vector: attention over no positions")
		}
		copy(a.in[i*width:], q.In[:c.headSize])
		a.first[i], a.end[i] = int32(q.First-origin), int32(q.End-origin)
	}
	kernels.attend(a)
	for i, q := range queries {
		copy(q.Out[:c.headSize], a.out[i*width:])
	}
}
