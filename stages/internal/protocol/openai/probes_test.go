package openai

import (
	"math/rand/v2"
	"strings"
	"testing"

	"assay/internal/record"
)

// answering gives a server whose first token and later gaps take so many milliseconds, and counts its questions.
func answering(asked *int, timesOf func(tokens int64) (first, gap float64)) Question {
	return func(_ string, tokens int64) *record.Request {
		*asked++
		row := &record.Request{Exchange: record.NewExchange()}
		row.Exchange.OutputTokens = tokens
		first, gap := timesOf(tokens)
		for i := range tokens {
			row.Exchange.Chunks = append(row.Exchange.Chunks,
				record.Chunk{Time: int64((first + gap*float64(i)) * 1e6), Tokens: record.Unknown})
		}
		return row
	}
}

func TestAReplayedStreamIsToldFromASlowStart(t *testing.T) {
	for name, c := range map[string]struct {
		times     func(tokens int64) (first, gap float64)
		replays   bool
		questions int
	}{
		"a burst":             {func(n int64) (float64, float64) { return 30 + 10*float64(n), 0.3 }, true, 6},
		"a playback at speed": {func(n int64) (float64, float64) { return 30 + 10*float64(n), 8 }, true, 6},
		"a far burst":         {func(n int64) (float64, float64) { return 600 + 5*float64(n), 0.3 }, true, 6},
		"a stream":            {func(int64) (float64, float64) { return 30, 10 }, false, 0},
		"a far server":        {func(int64) (float64, float64) { return 300, 10 }, false, 1},
		"a far, quick server": {func(int64) (float64, float64) { return 300, 1 }, false, 2},
	} {
		asked := -1
		ask := answering(&asked, c.times)
		if found := Replays(ask("", ProbeTokens), ask); (found != nil) != c.replays || asked != c.questions {
			t.Errorf("%s: found %+v after %d questions", name, found, asked)
		}
	}
}

func TestAReplayIsFoundThoughTheModelEndsItsRepliesEarly(t *testing.T) {
	replaying := answering(new(0), func(n int64) (float64, float64) { return 10 * float64(n), 0.3 })
	ask := func(prompt string, tokens int64) *record.Request { return replaying(prompt, min(tokens, 20)) }
	if found := Replays(ask("", 2), ask); found == nil || found.ShortTokens != 5 || found.LongTokens != 20 {
		t.Errorf("found %+v", found)
	}
}

func TestABusyServerIsNotTakenForAReplay(t *testing.T) {
	random, mistakes := rand.New(rand.NewPCG(7, 8)), 0
	for range 2000 {
		ask := answering(new(0), func(int64) (float64, float64) { return 40 + 20*random.ExpFloat64(), 1 })
		if Replays(ask("", ProbeTokens), ask) != nil {
			mistakes++
		}
	}
	if mistakes > 2 {
		t.Errorf("%d of 2000 were", mistakes)
	}
}

func TestAPromptLimitIsWhatTheServerKept(t *testing.T) {
	keeping := func(limit int64, outcome record.Outcome) Question {
		return func(prompt string, _ int64) *record.Request {
			row := &record.Request{Outcome: outcome, Exchange: record.NewExchange()}
			row.Exchange.InputTokens = min(int64(len(strings.Fields(prompt)))+9, limit)
			return row
		}
	}
	cut, whole, refused := PromptLimit(4100, keeping(4096, record.OK)), PromptLimit(4000,
		keeping(4096, record.OK)), PromptLimit(5000, keeping(4096, record.Failed))
	if cut != 4096 || whole != 0 || refused != 0 {
		t.Errorf("the limits are %d, %d and %d", cut, whole, refused)
	}
}
