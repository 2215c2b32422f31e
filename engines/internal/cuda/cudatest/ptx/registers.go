package ptx

import (
	"strconv"
	"strings"
)

type symbolKind int

const (
	valueRegister symbolKind = iota
	predicateRegister
	label
)

// symbol is a register or a label.
type symbol struct {
	kind  symbolKind
	index int // a register's slot, or a label's instruction

	used, temporary bool
	stretch, last   int // the straight run of code in which it is first used, and its last statement
}

// scope is a pair of braces: a kernel's body, or a piece of inline assembly.
type scope struct {
	outer   *scope
	symbols map[string]*symbol
	entered []int // in the outermost, the statements that have labels
}

func (s *scope) root() *scope {
	if s.outer == nil {
		return s
	}
	return s.outer.root()
}

func (s *scope) define(name string, meaning *symbol) {
	if s.symbols == nil {
		s.symbols = map[string]*symbol{}
	}
	s.symbols[name] = meaning
}

func (s *scope) find(name string) *symbol {
	for ; s != nil; s = s.outer {
		if found := s.symbols[name]; found != nil {
			return found
		}
	}
	return nil
}

func (s *scope) declareRegisters(text string) bool {
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(words) < 2 || types[words[0][1:]].bits == 0 {
		return false
	}
	kind := valueRegister
	if words[0] == ".pred" {
		kind = predicateRegister
	}
	for _, word := range words[1:] {
		name, countText, numbered := strings.Cut(strings.TrimSuffix(word, ">"), "<")
		if !numbered {
			s.define(name, &symbol{kind: kind})
		}
		count, _ := strconv.Atoi(countText)
		for i := range count {
			s.define(name+strconv.Itoa(i), &symbol{kind: kind})
		}
	}
	return true
}

func names(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return r == ' ' || r == ',' || r == '{' || r == '}' || r == '[' || r == ']' || r == '+' || r == '|' ||
			r == '!' || r == '@'
	})
}

// placeRegisters gives each register a slot. PTX names thousands, most of which live for a few
// instructions of straight code; those share slots, so that a block's registers stay in the CPU's cache.
func (k *Kernel) placeRegisters(statements []statement) {
	if len(statements) == 0 {
		return
	}
	entered := map[int]bool{}
	for _, at := range statements[0].scope.root().entered {
		entered[at] = true
	}
	born, stretch := make([][]*symbol, len(statements)), 0
	for at, s := range statements {
		stretch += int(bit(entered[at]))
		guard, _, operands := split(s.text)
		note := func(text string, written bool) {
			for _, name := range names(text) {
				r := s.scope.find(name)
				if r == nil || r.kind == label {
					continue
				}
				if !r.used {
					r.used, r.temporary, r.stretch = true, written, stretch
					born[at] = append(born[at], r)
				}
				r.last, r.temporary = at, r.temporary && r.stretch == stretch
			}
		}
		note(guard, false)
		for i := len(operands) - 1; i >= 0; i-- {
			note(operands[i], i == 0 && guard == "" && !strings.HasPrefix(operands[i], "["))
		}
	}
	var free []int
	freed := make([][]int, len(statements))
	for at, registers := range born {
		for _, r := range registers {
			switch {
			case r.kind == predicateRegister:
				r.index, k.predicates = k.predicates, k.predicates+1
				continue
			case r.temporary && len(free) > 0:
				r.index, free = free[len(free)-1], free[:len(free)-1]
			default:
				r.index = k.newSlot()
			}
			if r.temporary {
				freed[r.last] = append(freed[r.last], r.index)
			}
		}
		free = append(free, freed[at]...)
	}
}

func (k *Kernel) newSlot() int {
	k.slots++
	return k.slots - 1
}

func intern[K comparable](k *Kernel, slots map[K]int, key K) int {
	if _, ok := slots[key]; !ok {
		slots[key] = k.newSlot()
	}
	return slots[key]
}

// specials are the registers that a thread starts with.
var specials = func() map[string]func(b *block, thread int) int {
	all := map[string]func(*block, int) int{
		"%smid":        func(b *block, _ int) int { return b.id % b.launch.SMs },
		"%laneid":      func(_ *block, thread int) int { return thread % warpThreads },
		"%lanemask_lt": func(_ *block, thread int) int { return 1<<(thread%warpThreads) - 1 },
		"WARP_SZ":      func(*block, int) int { return warpThreads },
	}
	for axis, name := range []string{".x", ".y", ".z"} {
		all["%tid"+name] = func(b *block, thread int) int { return coordinate(thread, b.launch.Block, axis) }
		all["%ntid"+name] = func(b *block, _ int) int { return b.launch.Block[axis] }
		all["%ctaid"+name] = func(b *block, _ int) int { return coordinate(b.id, b.launch.Grid, axis) }
		all["%nctaid"+name] = func(b *block, _ int) int { return b.launch.Grid[axis] }
	}
	return all
}()

func coordinate(index int, extents [3]int, axis int) int {
	for _, extent := range extents[:axis] {
		index /= extent
	}
	return index % extents[axis]
}
