// Package decoder is the LLM engine.
// It joins a model and its language, a back end, the runner and the OpenAI interface.
package decoder

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"assay/engines/internal/cuda"
	"assay/engines/internal/decoder/api"
	"assay/engines/internal/decoder/model"
	"assay/engines/internal/decoder/runner"
	"assay/engines/internal/decoder/text"
	"assay/engines/internal/server"
	"assay/internal/engine"
	"assay/internal/fault"
	"assay/internal/hub"
)

// Engine is a started decoder.
type Engine struct {
	*api.Service
	about map[string]string
}

// Start readies the engine from resolved settings.
// It calls open unless the back end is set to the CPU, and writes a download's progress to log.
func Start(
	ctx context.Context, settings engine.Values, open func() (cuda.Driver, error), log io.Writer,
) (*Engine, error) {
	e := &Engine{Service: &api.Service{}, about: map[string]string{}}
	m, err := e.load(ctx, settings["model"], log)
	if err != nil {
		return nil, err
	}
	started, about, err := startBackend(ctx, m, settings, open)
	if err != nil {
		return nil, err
	}
	limits := started.Limits()
	e.Context, e.Vocabulary = limits.Context, m.Vocabulary
	e.Runner = runner.Start(started, limits, m.Vocabulary, settings.Bool("prefix_cache"), time.Now)

	maps.Copy(e.about, about)
	maps.Copy(e.about, map[string]string{
		"model":                e.Model,
		"parameters":           fmt.Sprint(m.Parameters()),
		"weights":              string(limits.Format),
		"context":              strconv.Itoa(limits.Context),
		"kv_tokens":            strconv.Itoa(limits.Pages * model.PageTokens),
		engine.AboutSynthetic:  strconv.FormatBool(e.Synthetic),
		engine.AboutStepBytes:  fmt.Sprint(m.DecodeWeightBytes(limits.Format)),
		engine.AboutTokenFLOPs: fmt.Sprint(m.TokenFLOPs()),
	})
	if e.Synthetic {
		fmt.Fprintf(log, "%s has random weights: it is for timing, and its replies mean nothing\n", e.Model)
	}
	return e, nil
}

// load reads all of a model but its matrices, and names it.
func (e *Engine) load(ctx context.Context, value string, log io.Writer) (*model.Model, error) {
	setting, _ := engine.Decoder().Setting("model")
	source, err := setting.ParseModel(value)
	if err != nil {
		return nil, err
	}
	if source.Synthetic != "" {
		m, err := model.Synthetic(source.Synthetic)
		if err == nil {
			e.Model, e.Synthetic, e.Language = value, true, text.Synthetic(m.Vocabulary)
		}
		return m, err
	}
	files, err := hub.Resolve(ctx, source, log)
	if err != nil {
		return nil, err
	}
	if source.Repository != "" {
		unpinned, _, _ := strings.Cut(value, "@")
		e.Model, e.Aliases, e.about["model_commit"] = source.Repository, []string{value, unpinned}, files.Commit
	} else {
		folder, _ := filepath.Abs(value) // it has just been read
		e.Model, e.Aliases = filepath.Base(folder), []string{value}
	}
	m, err := model.Load(files.Folder)
	if err == nil {
		e.Language, err = text.Load(files.Folder)
	}
	if err != nil {
		return nil, fault.BadInputf("%w", err)
	}
	return m, nil
}

// About implements server.Engine.
func (e *Engine) About() map[string]string { return e.about }

// Routes implements server.Engine. All of them are the general handler's.
func (e *Engine) Routes() map[string]server.Handler { return nil }

// Broken implements server.Engine.
func (e *Engine) Broken() <-chan struct{} { return e.Runner.Broken() }

// Close implements server.Engine.
func (e *Engine) Close() error { return e.Runner.Close() }

var _ server.General = (*Engine)(nil)
