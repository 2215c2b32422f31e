package openai

import (
	"strings"
	"time"

	"assay/internal/record"
)

// Question sends a prompt outside any window, for at most so many tokens.
type Question func(prompt string, tokens int64) *record.Request

const (
	longProbeTokens = 4 * ProbeTokens
	// replayRounds is how often a long reply must start later than every short one,
	// so that a busy moment is not taken for a habit.
	replayRounds = 3
	leastGrowth  = int64(20 * time.Millisecond)
	endless      = "Count from 1 to 500, and write nothing else."
)

// timing gives how long a reply took to its first token, and from there to its last.
// Both are zero if it failed or had none.
func timing(row *record.Request) (wait, streaming int64) {
	if row.Outcome != record.OK {
		return 0, 0
	}
	for _, chunk := range row.Exchange.Chunks {
		if !chunk.Kind.CarriesTokens() && chunk.Tokens <= 0 {
			continue
		}
		if wait == 0 {
			wait = chunk.Time - row.Sent
		}
		streaming = chunk.Time - row.Sent - wait
	}
	return wait, streaming
}

// Replays finds out whether a server, or a proxy before it, makes a whole reply and only then plays it as a stream. Its
// time to the first token then grows with the length asked for.
// It gives nil if not, and asks nothing if an earlier reply shows that.
func Replays(earlier *record.Request, ask Question) *record.Replay {
	if wait, streaming := timing(earlier); wait < max(leastGrowth/4, streaming/2) {
		return nil
	}
	found := record.Replay{}
	var streamed int64
	for round := range replayRounds {
		long := ask(endless, longProbeTokens)
		wait, streaming := timing(long)
		if round == 0 || wait < found.LongTTFT {
			found.LongTTFT, found.LongTokens, streamed = wait, long.Exchange.OutputTokens, streaming
		}
		// Reasoning that is counted and not sent also makes a longer reply start later.
		if !hasGrown(found, streamed) || hidesReasoning(long.Exchange) {
			return nil
		}
		// The model may have ended the long reply early.
		short := ask(endless, min(max(found.LongTokens/4, 1), ProbeTokens))
		wait, _ = timing(short)
		found.ShortTTFT, found.ShortTokens = max(found.ShortTTFT, wait), short.Exchange.OutputTokens
		if wait == 0 || !hasGrown(found, streamed) || found.LongTokens < 2*found.ShortTokens {
			return nil
		}
	}
	return &found
}

// hasGrown reports whether a long reply, which streamed for so long, started clearly later than a short one.
func hasGrown(found record.Replay, streamed int64) bool {
	// A far server's start varies by more. A reply that came in a burst is suspect already, and needs less proof.
	noise := min(max(4*streamed, found.ShortTTFT/5), found.ShortTTFT/2)
	return found.LongTTFT-found.ShortTTFT > max(leastGrowth, streamed/2, noise)
}

func hidesReasoning(x *record.Exchange) bool {
	for _, chunk := range x.Chunks {
		if chunk.Kind == record.ChunkReasoning {
			return false
		}
	}
	return x.ReasoningTokens > 0
}

// PromptLimit finds out whether a server cuts a prompt of so many tokens short, where it should refuse it.
// It gives the tokens that the server kept, or 0 if it kept all or does not say.
func PromptLimit(tokens int64, ask Question) int64 {
	if tokens <= record.LeastPromptLimit {
		return 0
	}
	// No common tokenizer joins two words, so the prompt has at least a token for each.
	words := strings.Fields("river and stone with cloud over garden")
	var prompt strings.Builder
	for i := range tokens {
		prompt.WriteString(words[i%int64(len(words))] + " ")
	}
	row := ask(prompt.String(), ProbeTokens)
	x := row.Exchange
	if row.Outcome != record.OK || x.InputEstimated || x.InputTokens < record.LeastPromptLimit ||
		x.InputTokens >= tokens {
		return 0
	}
	return x.InputTokens
}
