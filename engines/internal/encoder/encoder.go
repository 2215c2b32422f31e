// Package encoder is the engine that serves a BERT-family classifier as Triton would:
// over KServe v2, with dynamic batching.
package encoder

import (
	"context"
	"errors"
	"io"
	"strconv"

	"assay/engines/internal/cuda"
	"assay/engines/internal/encoder/batcher"
	"assay/engines/internal/encoder/model"
	"assay/engines/internal/server"
	"assay/internal/engine"
	"assay/internal/fault"
)

// Engine is a started encoder.
type Engine struct {
	name    string
	shape   model.Shape
	limits  model.Limits
	policy  batcher.Policy
	backend model.Backend
	batcher *batcher.Batcher
	about   map[string]string
}

// Start readies the engine from resolved settings. It calls open unless the back end is set to the CPU.
func Start(
	ctx context.Context, settings engine.Values, open func() (cuda.Driver, error), log io.Writer,
) (*Engine, error) {
	source, err := model.Find(ctx, settings["model"], log)
	if err != nil {
		return nil, err
	}
	m, err := source.Load()
	if err != nil {
		return nil, err
	}
	e := &Engine{
		name:  settings["name"],
		shape: m.Shape,
		limits: model.Limits{
			Batch: settings.Int("max_batch"), Tokens: settings.Int("tokens"), Instances: settings.Int("instances"),
		},
		policy: batcher.Policy{
			MaxBatch: settings.Int("max_batch"), MaxQueue: settings.Int("max_queue"),
			MaxDelay: settings.Duration("max_delay"),
		},
	}
	if e.limits.Tokens > m.Positions {
		return nil, fault.BadInputf("tokens is %d, but the model has only %d positions", e.limits.Tokens, m.Positions)
	}
	e.backend, e.about, err = startBackend(ctx, m, e.limits, settings, open)
	if err != nil {
		return nil, err
	}
	e.describe(source, settings["model"])
	e.batcher = batcher.Start(e.backend, m.Labels, e.limits.Instances, e.policy)
	return e, nil
}

func (e *Engine) describe(source model.Source, setting string) {
	e.about["model"] = setting
	e.about["weights"] = "f16"
	e.about[engine.AboutSynthetic] = strconv.FormatBool(source.Synthetic != "")
	e.about[model.AboutTokens] = strconv.Itoa(e.limits.Tokens)
	if source.Commit != "" {
		e.about["model_commit"] = source.Commit
	}
	// The engine takes ids, so it serves a model without a tokenizer too.
	if tokenizer, err := source.Tokenizer(); err == nil {
		e.about[model.AboutVocabulary] = tokenizer.SHA256()
	}
}

// About implements server.Engine.
func (e *Engine) About() map[string]string { return e.about }

// Routes implements server.Engine.
func (e *Engine) Routes() map[string]server.Handler { return nil }

// Broken implements server.Engine.
func (e *Engine) Broken() <-chan struct{} { return e.batcher.Broken() }

// Close implements server.Engine.
func (e *Engine) Close() error { return errors.Join(e.batcher.Close(), e.backend.Close()) }
