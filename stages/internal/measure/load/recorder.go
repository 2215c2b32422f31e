package load

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"assay/internal/record"
)

const (
	batchRows = 4096
	// maxBacklog is how many batches may wait for the sink before no new request begins.
	maxBacklog = 32
	// flushEvery is the longest that a row waits for a sink that keeps up: half in its batch, and half for the next.
	flushEvery = time.Second
	// Exchanges have no fixed size, so batches and the backlog are bounded by their memory too.
	batchBytes, maxBacklogBytes = 2 << 20, 64 << 20
)

type batch struct {
	rows      []record.Request
	unsettled sync.WaitGroup // rows that have their place but are still being judged
}

// recorder gathers rows in order of End, and feeds them to the sink from a goroutine of its own.
//
// A request takes its place the moment it ends, and that never waits for the sink. A slow sink holds
// back the start of later requests instead, where it shows as the client's delay and not the server's.
type recorder struct {
	sink func([]record.Request) error
	fail func(error)
	err  error // the sink's first; later rows are dropped
	// order belongs to the goroutine that feeds the sink.
	order ordering

	wake, closing, done chan struct{}
	behind              atomic.Bool

	mutex             sync.Mutex
	room              sync.Cond
	filling           *batch // nil until a row needs one
	backlog, spare    []*batch
	firstDue, lastDue int64
	lastEnd           int64
	// The memory of the exchanges that the sink has yet to get, and of those since the last seal.
	waitingBytes, unsealedBytes int
}

func newRecorder(sink func([]record.Request) error, fail func(error)) *recorder {
	r := &recorder{
		sink: sink, fail: fail,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
		spare:    []*batch{newBatch(), newBatch()},
		firstDue: math.MaxInt64, lastDue: record.Never, lastEnd: record.Never, order: ordering{passed: record.Never},
	}
	r.room.L = &r.mutex
	go r.feed()
	return r
}

func newBatch() *batch { return &batch{rows: make([]record.Request, 0, batchRows)} }

// reserve copies a row to its place. The caller may change all of the copy but its times, and then calls Done.
func (r *recorder) reserve(ended *record.Request) (*record.Request, *sync.WaitGroup) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.filling == nil {
		if last := len(r.spare) - 1; last >= 0 {
			r.filling, r.spare = r.spare[last], r.spare[:last]
		} else {
			r.filling = newBatch()
		}
	}
	b := r.filling
	b.unsettled.Add(1)
	b.rows = b.rows[:len(b.rows)+1]
	row := &b.rows[len(b.rows)-1]
	extracted := row.Extracted[:0]
	*row = *ended
	row.Extracted = extracted

	r.lastEnd = max(r.lastEnd, row.End)
	r.firstDue, r.lastDue = min(r.firstDue, row.Due), max(r.lastDue, row.Due)
	if len(b.rows) == batchRows {
		r.seal()
	}
	return row, &b.unsettled
}

// weigh counts a settled row's exchange against the backlog. It comes before the row's Done.
func (r *recorder) weigh(row *record.Request) {
	if row.Exchange == nil {
		return
	}
	size := weight(row.Exchange)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.waitingBytes += size
	r.unsealedBytes += size
	if r.unsealedBytes >= batchBytes {
		r.seal()
	}
	r.judgeBacklog()
}

func weight(x *record.Exchange) int {
	if x == nil {
		return 0
	}
	return int(unsafe.Sizeof(*x)) + len(x.Chunks)*int(unsafe.Sizeof(record.Chunk{})) + len(x.Output) +
		len(x.ServerError)
}

// judgeBacklog is called with the mutex held.
func (r *recorder) judgeBacklog() {
	r.behind.Store(len(r.backlog) >= maxBacklog || r.waitingBytes >= maxBacklogBytes)
}

// seal moves the batch being filled to the backlog. The caller holds the mutex.
func (r *recorder) seal() {
	r.unsealedBytes = 0
	if r.filling == nil {
		return
	}
	r.backlog, r.filling = append(r.backlog, r.filling), nil
	r.judgeBacklog()
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// awaitRoom is called before each request. It waits while the sink is too far behind.
func (r *recorder) awaitRoom() {
	if !r.behind.Load() {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for r.behind.Load() {
		r.room.Wait()
	}
}

// feed keeps the newest batch back, since rows of the next may belong before its last ones.
func (r *recorder) feed() {
	defer close(r.done)
	quiet := time.NewTimer(flushEvery / 2)
	defer quiet.Stop()
	for {
		select {
		case <-r.wake:
			r.deliver(1)
		case <-quiet.C:
			r.deliver(r.sealNow())
		case <-r.closing:
			r.sealNow()
			r.deliver(0)
			return
		}
		quiet.Reset(flushEvery / 2)
	}
}

// sealNow gives the number of batches that it sealed: one, or none if no row has come since the last.
func (r *recorder) sealNow() int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	before := len(r.backlog)
	r.seal()
	return len(r.backlog) - before
}

// deliver empties the backlog but for its newest batches.
func (r *recorder) deliver(keep int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for len(r.backlog) > keep {
		b, next := r.backlog[0], &batch{}
		if len(r.backlog) > 1 {
			next = r.backlog[1]
		}
		r.mutex.Unlock()
		b.unsettled.Wait()
		next.unsettled.Wait()
		r.order.pass(b.rows, next.rows)
		size := 0
		for i := range b.rows {
			size += weight(b.rows[i].Exchange)
		}
		if r.err == nil {
			r.err = r.sink(b.rows)
			if r.err != nil {
				r.fail(r.err)
			}
		}
		for i := 0; size > 0 && i < len(b.rows); i++ {
			b.rows[i].Exchange = nil
		}
		b.rows = b.rows[:0]
		r.mutex.Lock()
		r.backlog = r.backlog[:copy(r.backlog, r.backlog[1:])]
		r.spare = append(r.spare, b)
		r.waitingBytes -= size
		r.judgeBacklog()
		r.room.Broadcast()
	}
}

// span runs from the first due time to the last end, if there was any row.
func (r *recorder) span() (record.Window, bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return record.Window{Start: r.firstDue, End: max(r.lastEnd, r.lastDue)}, r.lastDue != record.Never
}

// close delivers what is left and gives the sink's error.
func (r *recorder) close() error {
	close(r.closing)
	<-r.done
	return r.err
}
