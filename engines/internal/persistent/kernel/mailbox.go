package kernel

import (
	"encoding/binary"
	"sync/atomic"
	"unsafe"

	"assay/engines/internal/cuda"
	"assay/engines/internal/turing"
)

// The layout of host memory, as persistent.cu declares it.
const doorbellWords = 96

// doorbell holds a ticket for each of a block's slots, and straight after them its stop flag.
type doorbell [doorbellWords]atomic.Uint32

type slot struct {
	machines, stepLimit uint32
	seed                uint64
	steps, checksum     uint64
	answered            atomic.Uint32
	_                   [7]uint32
}

type pulse struct{ smPlusOne, waves atomic.Uint32 }

// mailbox is the pinned, mapped memory through which host and kernel talk. A payload is written
// before its ticket and read after it; the atomic access to the ticket keeps that order.
type mailbox struct {
	perBlock  int
	doorbells []doorbell
	slots     []slot
	pulses    []pulse

	doorbellsAt, slotsAt, pulsesAt cuda.Pointer
}

func newMailbox(gpu *cuda.Context, grid Grid) (m mailbox, err error) {
	m.perBlock = grid.SlotsPerBlock
	m.doorbells, m.doorbellsAt, err = mapped[doorbell](gpu, grid.Blocks)
	if err != nil {
		return m, err
	}
	m.slots, m.slotsAt, err = mapped[slot](gpu, grid.Slots())
	if err != nil {
		return m, err
	}
	m.pulses, m.pulsesAt, err = mapped[pulse](gpu, grid.Blocks)
	return m, err
}

func mapped[T any](gpu *cuda.Context, count int) ([]T, cuda.Pointer, error) {
	host, device, err := gpu.AllocMapped(count * int(unsafe.Sizeof(*new(T))))
	if err != nil {
		return nil, 0, err
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&host[0])), count), device, nil
}

// post hands a job to the kernel. Tickets may wrap: each need only differ from the slot's last.
func (m *mailbox) post(index int, job turing.Job) {
	s := &m.slots[index]
	s.machines, s.stepLimit, s.seed = job.Machines, job.Steps, job.Seed
	m.ticket(index).Add(1)
}

func (m *mailbox) ticket(index int) *atomic.Uint32 {
	return &m.doorbells[index/m.perBlock][index%m.perBlock]
}

// answer returns the result of the job last posted to a slot, if it is there.
func (m *mailbox) answer(index int) (turing.Result, bool) {
	s := &m.slots[index]
	if s.answered.Load() != m.ticket(index).Load() {
		return turing.Result{}, false
	}
	return turing.Result{Steps: s.steps, Checksum: s.checksum}, true
}

// postStop tells every block to end after its present wave.
func (m *mailbox) postStop() {
	for block := range m.doorbells {
		m.doorbells[block][m.perBlock].Store(1)
	}
}

// encodeRules spells a program as run_machine reads it.
func encodeRules(program *turing.Program) []byte {
	var table []byte
	for index, rule := range program.Rules {
		flips := rule.Write ^ uint8(index%turing.MaxSymbols)
		table = binary.LittleEndian.AppendUint32(table, uint32(flips)|uint32(rule.Move)<<8|uint32(rule.Next)<<16)
	}
	return table
}
