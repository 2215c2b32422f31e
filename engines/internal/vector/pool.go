// Package vector is the arithmetic of the CPU back ends: a pool of threads, packed matrices, and kernels that use
// AVX2 where the processor has it.
// What a row of input gives does not depend, in any bit, on the other rows or on the threads.
package vector

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A decode step hands out a job every few tens of microseconds, less than it takes to wake a thread,
// so threads spin between jobs.
const (
	// busySpin is how long a thread spins before it makes way for others that want its CPU.
	busySpin = 30 * time.Microsecond
	// politeSpin is how long a worker goes without a job before it sleeps.
	politeSpin = 500 * time.Microsecond
)

// cpus respects affinity and a cgroup's quota. It is read before any pool raises it.
var cpus = runtime.GOMAXPROCS(0)

// Pool runs one job at a time on its threads, of which the caller is one. It is not for concurrent use.
type Pool struct {
	threads int
	current atomic.Pointer[job]

	sleepers atomic.Int32
	lock     sync.Mutex
	posted   sync.Cond
	workers  sync.WaitGroup
}

// job waits for its tasks and not for threads,
// so a worker that the system is not running holds up nobody unless it has begun one.
type job struct {
	run    func(thread, task int) // nil ends the workers
	shares []share
	left   atomic.Int64
	done   sync.WaitGroup
}

// share is the tasks that a thread takes first. They are neighbours, so that it reads memory in one stream.
type share struct {
	next atomic.Int64
	end  int64
	_    [48]byte // a cache line each
}

// NewPool starts so many threads, or for 0 one a CPU.
func NewPool(threads int) *Pool {
	p := &Pool{threads: cmp.Or(threads, cpus)}
	p.posted.L = &p.lock
	// With every slot of Go's scheduler computing, a request or a token would wait some 10 ms to be noticed.
	if runtime.GOMAXPROCS(0) <= p.threads {
		runtime.GOMAXPROCS(p.threads + 1)
	}
	for thread := 1; thread < p.threads; thread++ {
		p.workers.Go(func() {
			for j := p.await(nil); j.run != nil; j = p.await(j) {
				j.work(thread)
			}
		})
	}
	return p
}

// Threads is the size of the pool.
func (p *Pool) Threads() int { return p.threads }

// Close ends the threads.
func (p *Pool) Close() {
	p.post(&job{})
	p.workers.Wait()
}

// Each calls run for every task below tasks, and returns when all have ended. Calls that overlap have different
// threads, below Threads, by which they may index scratch memory. run must not use the pool.
func (p *Pool) Each(tasks int, run func(thread, task int)) {
	if tasks <= 1 || p.threads == 1 {
		for task := range tasks {
			run(0, task)
		}
		return
	}
	j := &job{run: run, shares: make([]share, min(p.threads, tasks))}
	for i := range j.shares {
		j.shares[i].next.Store(int64(tasks * i / len(j.shares)))
		j.shares[i].end = int64(tasks * (i + 1) / len(j.shares))
	}
	j.left.Store(int64(tasks))
	j.done.Add(tasks)
	p.post(j)
	j.work(0)
	for start := time.Now(); j.left.Load() > 0; {
		if time.Since(start) > busySpin {
			j.done.Wait()
		}
	}
}

func (j *job) work(thread int) {
	finished := 0
	for i := range j.shares {
		s := &j.shares[(thread+i)%len(j.shares)]
		for s.next.Load() < s.end {
			if task := s.next.Add(1) - 1; task < s.end {
				j.run(thread, int(task))
				finished++
			}
		}
	}
	if finished > 0 {
		j.left.Add(int64(-finished))
		j.done.Add(-finished)
	}
}

func (p *Pool) post(j *job) {
	p.current.Store(j)
	if p.sleepers.Load() > 0 {
		p.lock.Lock()
		p.posted.Broadcast()
		p.lock.Unlock()
	}
}

// await gives the job after last.
func (p *Pool) await(last *job) *job {
	for start := time.Now(); p.current.Load() == last; {
		switch waited := time.Since(start); {
		case waited > politeSpin:
			p.sleep(last)
		case waited > busySpin:
			yieldCPU()
		}
	}
	return p.current.Load()
}

func (p *Pool) sleep(last *job) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.sleepers.Add(1)
	for p.current.Load() == last {
		p.posted.Wait()
	}
	p.sleepers.Add(-1)
}
