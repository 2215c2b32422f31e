package kernel

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"assay/engines/internal/cuda/cudatest"
	interpreter "assay/engines/internal/cuda/cudatest/ptx"
)

// The interpreter's memory is sequential, so a missing fence cannot give a wrong answer there.
// These tests check the order of the kernel's accesses against PTX's memory model instead.

// trace runs the self-check on an edited kernel, and returns what the host could notice.
func trace(t *testing.T, edit func(string) string) ([]interpreter.Event, mailbox) {
	var events []interpreter.Event
	driver := cudatest.New(t)
	driver.EditPTX = edit
	driver.Observe = func(e interpreter.Event) { events = append(events, e) }
	k := must(startOn(t, driver, small()))
	layout := k.mailbox
	mustClose(t, k)
	return events, layout
}

// checkHandshake wants every access to host memory volatile, a request read only after a fence that follows
// the same thread's read of its ticket, and an answer's ticket written only after a fence that follows the answer.
func checkHandshake(events []interpreter.Event, m mailbox) error {
	type thread struct{ block, id int }
	type state struct{ seen, acquired, written, released []uint64 } // slots, by index
	states, answers := map[thread]*state{}, 0
	for _, e := range events {
		id := thread{e.Block, e.Thread}
		if states[id] == nil {
			states[id] = new(state)
		}
		s := states[id]
		word, offset := (e.Address-uint64(m.doorbellsAt))/4, e.Address-uint64(m.slotsAt)
		index, field := offset/uint64(unsafe.Sizeof(slot{})), uintptr(offset)%unsafe.Sizeof(slot{})
		switch {
		case e.Kind == interpreter.Sleep:
		case e.Kind == interpreter.SystemFence:
			*s = state{acquired: s.seen, released: s.written}
		case !e.Volatile:
			return fmt.Errorf("an access that may be cached: %+v", e)
		case word < uint64(len(m.doorbells)*doorbellWords):
			s.seen, s.acquired = []uint64{word/doorbellWords*uint64(m.perBlock) + word%doorbellWords}, nil
		case index >= uint64(len(m.slots)): // a pulse
		case e.Kind == interpreter.Load && !slices.Contains(s.acquired, index):
			return fmt.Errorf("a request is read with no fence after its ticket: %+v", e)
		case e.Kind == interpreter.Store && field != unsafe.Offsetof(slot{}.answered):
			s.written, s.released = append(s.written, index), nil
		case e.Kind == interpreter.Store && !slices.Equal(s.released, []uint64{index, index}):
			return fmt.Errorf("a ticket is written with no fence after its answer: %+v", e)
		case e.Kind == interpreter.Store:
			s.released = nil
			answers++
		}
	}
	if answers < 2*len(m.slots) {
		return fmt.Errorf("only %d answers were seen", answers)
	}
	return nil
}

func TestHostMemoryIsAcquiredAndReleased(t *testing.T) {
	if err := checkHandshake(trace(t, nil)); err != nil {
		t.Error(err)
	}
}

func TestEveryFenceAndVolatileIsNeeded(t *testing.T) {
	for strong, weak := range map[string]string{"membar.sys": "membar.gl", ".volatile.global": ".global"} {
		parts := strings.Split(ptx, strong)
		if len(parts) < 3 {
			t.Errorf("the kernel has %d of %s", len(parts)-1, strong)
		}
		for i := 1; i < len(parts); i++ {
			weakened := strings.Join(parts[:i], strong) + weak + strings.Join(parts[i:], strong)
			if checkHandshake(trace(t, func(string) string { return weakened })) == nil {
				t.Errorf("%s number %d can be weakened unnoticed", strong, i)
			}
		}
	}
}

func TestAnIdleBlockReadsOnlyItsDoorbellAndPausesLongerInALargerGrid(t *testing.T) {
	for _, blocks := range []int{2, 16} {
		var (
			mu        sync.Mutex
			recording bool
			rounds    [][]interpreter.Event // of block 0, each from one pause to just before the next
			enough    = make(chan struct{})
		)
		driver, config := cudatest.New(t), small()
		config.Grid.Blocks = blocks
		driver.Observe = func(e interpreter.Event) {
			mu.Lock()
			defer mu.Unlock()
			if !recording || e.Block != 0 {
				return
			}
			if e.Kind == interpreter.Sleep {
				rounds = append(rounds, nil)
			}
			if len(rounds) == 10 {
				recording = false
				close(enough)
			} else if len(rounds) > 0 {
				rounds[len(rounds)-1] = append(rounds[len(rounds)-1], e)
			}
		}
		k := must(startOn(t, driver, config))
		mu.Lock()
		recording = true
		mu.Unlock()
		<-enough

		want := []interpreter.Event{{Kind: interpreter.Sleep, Nanoseconds: uint32(128 * blocks)}}
		for i := range config.Grid.SlotsPerBlock + 1 {
			want = append(want, interpreter.Event{
				Kind: interpreter.Load, Thread: i, Address: uint64(k.mailbox.doorbellsAt) + uint64(4*i), Volatile: true,
			})
		}
		// lanes have no order
		slices.SortStableFunc(rounds[8], func(a, b interpreter.Event) int { return a.Thread - b.Thread })
		if got := rounds[8]; !slices.Equal(got, want) {
			t.Errorf("%d blocks: an idle round is\n%+v, want\n%+v", blocks, got, want)
		}
		mustClose(t, k)
	}
}
