package gateway

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// digest is the cache's key.
// It is of a text's bytes and not of its tokens, so a character that the tokenizer drops still makes another text.
type digest = [sha256.Size]byte

// verdict is what the cache keeps of a text.
type verdict struct {
	Label     string  `json:"label"`
	Score     float64 `json:"score"`
	DecidedBy string  `json:"decided_by"`
	Tokens    int     `json:"tokens"`
	Chunks    int     `json:"chunks"`
}

// result is what a job that is done tells its client.
type result struct {
	verdict
	Degraded       bool    `json:"degraded"`
	DegradedReason string  `json:"degraded_reason,omitempty"`
	Promoted       int     `json:"promoted"`
	CacheHits      int     `json:"cache_hits"`
	AdmissionWait  millis  `json:"admission_wait_ms"`
	FirstStage     millis  `json:"first_stage_ms"`
	Encoder        *millis `json:"encoder_ms"` // nil if it was not asked
	Total          millis  `json:"total_ms"`
}

type millis float64

func inMillis(d time.Duration) millis { return millis(d) / millis(time.Millisecond) }

// work is one worker. It runs one first stage at a time, and takes no job while it has outstanding of them open.
func (e *Engine) work(ctx context.Context, outstanding int) {
	open := make(chan struct{}, outstanding)
	for {
		open <- struct{}{} // an open job ends with ctx
		j := e.jobs.take(ctx)
		if j == nil {
			return
		}
		admitted := time.Now()
		key := sha256.Sum256([]byte(j.text))
		r, promoted, err := e.firstPass(key, j.text)
		r.AdmissionWait, r.FirstStage = inMillis(admitted.Sub(j.submitted)), inMillis(time.Since(admitted))
		finish := func() {
			if err == nil && !r.Degraded && e.cache != nil {
				e.cache.ContainsOrAdd(key, r.verdict)
			}
			r.Total = inMillis(time.Since(j.submitted))
			e.totals.add(r, err)
			e.jobs.finish(j, r, err)
			<-open
		}
		if len(promoted) == 0 {
			finish()
			continue
		}
		e.working.Go(func() {
			e.secondPass(ctx, r, promoted)
			finish()
		})
	}
}

// firstPass answers from the cache or the first stage, and gives the chunks of which that is unsure.
func (e *Engine) firstPass(key digest, text string) (*result, [][]int32, error) {
	if e.cache != nil {
		if known, ok := e.cache.Get(key); ok {
			return &result{verdict: known, CacheHits: 1}, nil, nil
		}
	}
	tokens := e.tokenizer.Encode(text)
	if len(tokens) == 0 {
		return new(result), nil, errors.New("the text has no tokens")
	}
	chunks, promoted, evidence := e.first.score(tokens)
	r := &result{verdict: verdict{Tokens: len(tokens), Chunks: chunks}, Promoted: len(promoted)}
	logits := make([]float64, len(e.labels.Names))
	logits[len(logits)-1] = evidence
	e.decide(r, "first_stage", logits)
	return r, promoted, nil
}

// secondPass replaces the first stage's verdict with the encoder's, or marks it as degraded.
func (e *Engine) secondPass(ctx context.Context, r *result, chunks [][]int32) {
	ctx, cancel := context.WithTimeout(ctx, e.timeout)
	defer cancel()
	began := time.Now()
	logits, err := e.encoder.classify(ctx, chunks)
	r.Encoder = new(inMillis(time.Since(began)))
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		r.Degraded, r.DegradedReason = true, "the encoder did not answer within "+e.timeout.String()
	case err != nil:
		r.Degraded, r.DegradedReason = true, "the encoder failed: "+err.Error()
	default:
		e.decide(r, "encoder", logits)
	}
	if r.Degraded {
		e.logDegraded(r.DegradedReason)
	}
}

// logDegraded tells of the 1st, 2nd, 4th, 8th... such reply, since a run keeps no reply's text but keeps the log.
func (e *Engine) logDegraded(reason string) {
	if n := e.degraded.Add(1); n&(n-1) == 0 {
		fmt.Fprintf(e.log, "degraded reply %d: %q\n", n, reason)
	}
}

// decide takes the label of the highest mean logit. logits has a row for each chunk.
func (e *Engine) decide(r *result, by string, logits []float64) {
	means := make([]float64, len(e.labels.Names))
	for i, logit := range logits {
		means[i%len(means)] += logit / float64(len(logits)/len(means))
	}
	highest := slices.Max(means)
	total := 0.0
	for _, mean := range means {
		total += math.Exp(mean - highest)
	}
	if e.labels.Independent {
		total = 1 + math.Exp(-highest)
	}
	r.Label, r.Score, r.DecidedBy = e.labels.Names[slices.Index(means, highest)], 1/total, by
}
