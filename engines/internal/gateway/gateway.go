// Package gateway is the engine at the entry of a fleet:
// its workers score texts cheaply, and ask an encoder about some of their chunks.
package gateway

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"assay/engines/internal/encoder/model"
	"assay/engines/internal/server"
	"assay/engines/internal/wordpiece"
	"assay/internal/engine"
	"assay/internal/fault"
)

// Engine is a started gateway.
type Engine struct {
	tokenizer *wordpiece.Tokenizer
	labels    model.Labels
	first     firstStage
	encoder   *client
	timeout   time.Duration
	cache     *lru.Cache[digest, verdict] // nil if it is turned off
	jobs      *jobs
	totals    totals
	degraded  atomic.Int64
	token     string
	about     map[string]string
	log       io.Writer

	stop    context.CancelFunc
	working sync.WaitGroup
}

// Start readies the engine from resolved settings. It waits for its encoder for as long as it would for a reply.
func Start(ctx context.Context, settings engine.Values, log io.Writer) (*Engine, error) {
	e := &Engine{
		first:   newFirstStage(settings.Int("tokens"), settings.Share("promote")),
		timeout: settings.Duration("encoder_timeout"),
		jobs:    newJobs(settings.Int("max_queue"), settings.Int("max_finished")),
		token:   settings["token"],
		log:     log,
	}
	if e.timeout == 0 {
		return nil, fault.BadInputf("encoder_timeout must be more than 0")
	}
	if size := settings.Int("cache"); size > 0 {
		e.cache, _ = lru.New[digest, verdict](size) // it refuses only a size below 1
	}
	source, err := model.Find(ctx, settings["model"], log)
	if err != nil {
		return nil, err
	}
	e.tokenizer, err = source.Tokenizer()
	if err != nil {
		return nil, err
	}
	e.labels, err = source.Labels()
	if err != nil {
		return nil, err
	}
	e.encoder = newClient(settings, e.tokenizer, len(e.labels.Names))
	e.about, err = e.encoder.discover(ctx, e.timeout)
	if err != nil {
		e.encoder.close()
		return nil, err
	}
	e.about["first_stage"] = "an untrained linear model, on the CPU"

	running, stop := context.WithCancel(context.Background())
	e.stop = stop
	for range settings.Int("workers") {
		e.working.Go(func() { e.work(running, settings.Int("outstanding")) })
	}
	return e, nil
}

// About implements server.Engine.
func (e *Engine) About() map[string]string { return e.about }

// Routes implements server.Engine.
func (e *Engine) Routes() map[string]server.Handler { return nil }

// Broken implements server.Engine. A gateway that has lost its encoder goes on, with degraded replies.
func (e *Engine) Broken() <-chan struct{} { return nil }

// Close implements server.Engine.
func (e *Engine) Close() error {
	e.stop()
	e.working.Wait()
	e.encoder.close()
	return nil
}
