// Package runner drives a back end by a scheduler on a goroutine of its own, and times it.
package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"assay/engines/internal/decoder/model"
	"assay/engines/internal/decoder/schedule"
)

var errStopped = errors.New("the engine has stopped")

// Runner is safe for concurrent use.
type Runner struct {
	backend model.Backend
	now     func() time.Time
	metrics *metrics
	ended   chan struct{}

	mu        sync.Mutex // never held during a step
	wake      sync.Cond
	scheduler *schedule.Scheduler
	jobs      map[*schedule.Sequence]*Job
	failure   error // why no more is computed
}

// Token is one of a reply.
type Token struct {
	ID     int32
	Finish schedule.FinishReason
}

// Job is a submitted request.
type Job struct {
	runner   *Runner
	sequence *schedule.Sequence
	// tokens has room for the whole reply, so that a slow reader holds up nobody.
	tokens chan Token
	// since is the time of submission, then of admission, and zero after the first token.
	since time.Time
}

// Start takes over a back end that was made for those limits.
func Start(backend model.Backend, limits model.Limits, vocabulary int, prefixCache bool, now func() time.Time) *Runner {
	r := &Runner{
		backend: backend, now: now, ended: make(chan struct{}),
		scheduler: schedule.New(limits, vocabulary, prefixCache), jobs: map[*schedule.Sequence]*Job{},
	}
	r.wake.L = &r.mu
	r.metrics = newMetrics(r, limits)
	go r.loop()
	return r
}

// Submit queues a request. The caller must call Cancel in the end.
func (r *Runner) Submit(request schedule.Request) (*Job, error) {
	job := &Job{runner: r, sequence: schedule.NewSequence(request), tokens: make(chan Token, request.MaxTokens)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return nil, r.failure
	}
	job.since = r.now()
	r.jobs[job.sequence] = job
	r.scheduler.Add(job.sequence)
	r.wake.Signal()
	return job, nil
}

// ResetCache empties the prefix cache.
func (r *Runner) ResetCache() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scheduler.ResetCache()
}

// Broken is closed when the back end has failed.
func (r *Runner) Broken() <-chan struct{} { return r.ended }

// Close waits for the step under way, fails what is left, and closes the back end.
// It gives the back end's failure, if it had one.
func (r *Runner) Close() error {
	r.fail(errStopped)
	<-r.ended
	if errors.Is(r.failure, errStopped) {
		return r.backend.Close()
	}
	return errors.Join(r.failure, r.backend.Close())
}

func (r *Runner) fail(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure == nil {
		r.failure = cause
	}
	for _, job := range r.jobs {
		close(job.tokens)
	}
	clear(r.jobs)
	r.wake.Signal()
}

func (r *Runner) loop() {
	defer close(r.ended)
	for {
		step, began, ok := r.plan()
		if !ok {
			return
		}
		tokens, err := r.backend.Run(step)
		if err != nil {
			r.fail(fmt.Errorf("the model failed: %w", err))
			return
		}
		r.deliver(step, began, tokens)
		// The readers that were just woken would else wait for this thread while it computes the next step.
		runtime.Gosched()
	}
}

// plan waits until there is a step to run.
func (r *Runner) plan() (_ model.Step, began time.Time, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; r.failure == nil; r.wake.Wait() {
		step, admitted := r.scheduler.Plan()
		if len(step.Decode)+len(step.Prefill) == 0 {
			continue
		}
		began = r.now()
		for _, sequence := range admitted {
			job := r.jobs[sequence]
			r.metrics.queue.Observe(began.Sub(job.since).Seconds())
			r.metrics.prompt.Add(float64(len(sequence.Prompt)))
			r.metrics.cached.Add(float64(sequence.Cached))
			job.since = began
		}
		return step, began, true
	}
	return model.Step{}, began, false
}

// deliver counts before it sends, so that a client that has its reply finds it in the metrics.
func (r *Runner) deliver(step model.Step, began time.Time, tokens []int32) {
	ended := r.now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return
	}
	r.metrics.step(step, ended.Sub(began))
	for _, output := range r.scheduler.Apply(tokens) {
		job := r.jobs[output.Sequence]
		r.metrics.generated.Inc()
		if !job.since.IsZero() {
			r.metrics.firstToken.Observe(ended.Sub(job.since).Seconds())
			job.since = time.Time{}
		}
		if output.Finish != schedule.NotYet {
			r.metrics.finished.Inc()
			delete(r.jobs, output.Sequence)
		}
		job.tokens <- Token{output.Token, output.Finish}
	}
}

// Next waits for the next token. It must not be called after the last.
func (j *Job) Next(ctx context.Context) (Token, error) {
	select {
	case token, ok := <-j.tokens:
		if !ok {
			return token, j.runner.failure
		}
		return token, nil
	case <-ctx.Done():
		return Token{}, context.Cause(ctx)
	}
}

// Ready reports whether a token is waiting.
func (j *Job) Ready() bool { return len(j.tokens) > 0 }

// Cached is how many of the prompt's tokens came from the prefix cache. It is known from the first token on.
func (j *Job) Cached() int { return j.sequence.Cached }

// Finish ends a job whose reader has found the end of the reply.
func (j *Job) Finish() { j.end(j.runner.metrics.finished.Inc) }

// Cancel ends a job, unless it has ended.
func (j *Job) Cancel() { j.end(j.runner.metrics.cancelled.Inc) }

func (j *Job) end(count func()) {
	r := j.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.jobs[j.sequence] != nil {
		delete(r.jobs, j.sequence)
		r.scheduler.Cancel(j.sequence)
		count()
	}
}
