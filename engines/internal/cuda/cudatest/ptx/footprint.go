package ptx

import (
	"cmp"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"sort"
)

// access is a range of global memory that a warp or a copy touched.
type access struct {
	offset, size int
	moment
	at     int32 // the instruction
	kind   Kind
	manner manner
}

// trail is the accesses to one region, by Kind.
type trail struct {
	region   *region
	accesses [3][]access
	longest  [3]int
	sorted   [3]bool
}

func (t *trail) add(a access) {
	if a.size > 0 {
		t.accesses[a.kind] = append(t.accesses[a.kind], a)
		t.longest[a.kind], t.sorted[a.kind] = max(t.longest[a.kind], a.size), false
	}
}

// overlaps yields each access of one kind in t with each of another kind in u that shares a byte with it.
func (t *trail) overlaps(mine Kind, u *trail, theirs Kind) iter.Seq2[*access, *access] {
	return func(yield func(*access, *access) bool) {
		others := u.accesses[theirs]
		if len(others) == 0 || len(t.accesses[mine]) == 0 {
			return
		}
		if !u.sorted[theirs] {
			slices.SortFunc(others, func(a, b access) int { return cmp.Compare(a.offset, b.offset) })
			u.sorted[theirs] = true
		}
		for i := range t.accesses[mine] {
			a := &t.accesses[mine][i]
			from := sort.Search(len(others), func(j int) bool { return others[j].offset > a.offset-u.longest[theirs] })
			for j := from; j < len(others) && others[j].offset < a.offset+a.size; j++ {
				if b := &others[j]; b != a && b.offset+b.size > a.offset && !yield(a, b) {
					return
				}
			}
		}
	}
}

// Footprint is the global memory that a launch or a copy touched. The zero value is empty.
type Footprint struct{ trails []*trail }

func (f *Footprint) find(r *region) *trail {
	for _, t := range f.trails {
		if t.region == r {
			return t
		}
	}
	return nil
}

func (f *Footprint) trail(r *region) *trail {
	t := f.find(r)
	if t == nil {
		t = &trail{region: r}
		f.trails = append(f.trails, t)
	}
	return t
}

// Conflict names a byte that one footprint writes and the other touches, unless both use atomics.
func (f *Footprint) Conflict(other *Footprint) error {
	for _, t := range f.trails {
		u := other.find(t.region)
		for mine := Load; mine <= atomicUpdate && u != nil; mine++ {
			for theirs := Load; theirs <= atomicUpdate; theirs++ {
				if mine == theirs && mine != Store {
					continue
				}
				for a, b := range t.overlaps(mine, u, theirs) {
					return fmt.Errorf("%s and %s of offset %d of %s", accessNames[mine], accessNames[theirs],
						max(a.offset, b.offset), t.region.name)
				}
			}
		}
	}
	return nil
}

// Ranges yields the offset and size of each access of a kind to the allocation that holds address.
func (f *Footprint) Ranges(address uint64, kind Kind) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for _, t := range f.trails {
			if t.region.base/globalSpacing != address/globalSpacing {
				continue
			}
			for _, a := range t.accesses[kind] {
				if !yield(a.offset, a.size) {
					return
				}
			}
		}
	}
}

// loadCounts has, for loads of 1, 2, 4, 8 and 16 bytes,
// how much oftener each piece of that size was loaded than the one before it.
type loadCounts [5][]int32

func (r *region) countLoad(offset, size, width int) {
	shift := bits.TrailingZeros(uint(width))
	if r.loads[shift] == nil {
		r.loads[shift] = make([]int32, len(r.data)>>shift+2)
	}
	r.loads[shift][offset>>shift]++
	r.loads[shift][(offset+size+width-1)>>shift]--
}

// Loads is what kernels have loaded from global memory.
type Loads struct{ regions map[uint64]loadCounts }

// TakeLoads returns the loads since its last call.
func (m *Memory) TakeLoads() Loads {
	taken := Loads{map[uint64]loadCounts{}}
	for _, r := range m.regions {
		if r != nil {
			taken.regions[r.base], r.loads = r.loads, loadCounts{}
		}
	}
	return taken
}

// Widths returns the bytes loaded from a range, by the bytes that a thread loads at once.
func (l Loads) Widths(address uint64, size int) map[int]int {
	widths := map[int]int{}
	for base, counts := range l.regions {
		if base/globalSpacing != address/globalSpacing {
			continue
		}
		from := int(address - base)
		for shift, changes := range counts {
			times := 0
			for i, change := range changes[:min(len(changes), (from+size)>>shift+1)] {
				times += int(change)
				if inRange := min((i+1)<<shift, from+size) - max(i<<shift, from); times > 0 && inRange > 0 {
					widths[1<<shift] += times * inRange
				}
			}
		}
	}
	return widths
}

// Bytes returns the bytes loaded from anywhere.
func (l Loads) Bytes() (total int) {
	for base := range l.regions {
		for _, loaded := range l.Widths(base, globalSpacing/2) {
			total += loaded
		}
	}
	return total
}
