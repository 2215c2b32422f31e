package gateway

import (
	"container/list"
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"sync"
	"time"
)

const maxQueuedBytes = 256 << 20

var errFull = errors.New("the queue is full")

// status is the reply about a job.
type status struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Error  string `json:"error,omitempty"`
	*result
}

type job struct {
	text      string
	submitted time.Time
	done      chan struct{}

	status    status
	unfetched *list.Element
}

// jobs holds each job from its submission until newer ones need its room.
type jobs struct {
	queue       chan *job
	maxFinished int
	prefix      string // so that an id from before a restart finds no other job

	mu                 sync.Mutex
	byID               map[string]*job
	fetched, unfetched list.List // of finished jobs, the oldest first
	queuedBytes        int
	counts             jobCounts
}

type jobCounts struct{ submitted, rejected, running, lost int64 }

func newJobs(maxQueue, maxFinished int) *jobs {
	return &jobs{
		queue: make(chan *job, maxQueue), maxFinished: maxFinished, prefix: rand.Text()[:8] + "-",
		byID: map[string]*job{},
	}
}

func (s *jobs) submit(text string) (status, error) {
	j := &job{text: text, submitted: time.Now(), done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == cap(s.queue) || s.queuedBytes+len(text) > maxQueuedBytes {
		s.counts.rejected++
		return status{}, errFull
	}
	s.counts.submitted++
	s.queuedBytes += len(text)
	j.status = status{ID: s.prefix + strconv.FormatInt(s.counts.submitted, 10), Status: "queued"}
	s.byID[j.status.ID] = j
	s.queue <- j
	return j.status, nil
}

// take waits for the oldest job, and gives nil once ctx has ended.
func (s *jobs) take(ctx context.Context) *job {
	if ctx.Err() != nil {
		return nil
	}
	select {
	case <-ctx.Done():
		return nil
	case j := <-s.queue:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.queuedBytes -= len(j.text)
		s.counts.running++
		j.status.Status = "running"
		return j
	}
}

func (s *jobs) finish(j *job, r *result, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j.text = ""
	if err != nil {
		j.status.Status, j.status.Error = "failed", err.Error()
	} else {
		j.status.Status, j.status.result = "done", r
	}
	s.counts.running--
	j.unfetched = s.unfetched.PushBack(j)
	close(j.done)

	if s.fetched.Len()+s.unfetched.Len() > s.maxFinished {
		from := &s.fetched
		if from.Len() == 0 {
			from = &s.unfetched
			s.counts.lost++
		}
		oldest := from.Remove(from.Front()).(*job)
		oldest.unfetched = nil
		delete(s.byID, oldest.status.ID)
	}
}

// fetch tells how a job stands once it has finished, or the wait is over.
func (s *jobs) fetch(ctx context.Context, id string, wait time.Duration) (status, bool) {
	s.mu.Lock()
	j := s.byID[id]
	s.mu.Unlock()
	if j == nil {
		return status{}, false
	}
	if wait > 0 {
		select {
		case <-j.done:
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if j.unfetched != nil {
		s.fetched.PushBack(s.unfetched.Remove(j.unfetched))
		j.unfetched = nil
	}
	return j.status, true
}

func (s *jobs) count() (counts jobCounts, queued int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts, len(s.queue)
}
