package openai

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"assay/internal/record"
)

// quirks describes a server to negotiate with.
type quirks struct {
	refuses, disregards Members
	status              int  // of a refusal; by default 400
	chatty              bool // it does not stop by itself
	probes              int
}

func (h *quirks) probe(members Members) *record.Request {
	h.probes++
	x := record.NewExchange()
	if i := slices.IndexFunc(members, h.refuses.Has); i >= 0 {
		x.ServerError = "Unknown parameter: " + members[i]
		return &record.Request{Outcome: record.Failed, Status: int16(max(h.status, http.StatusBadRequest)), Exchange: x}
	}
	honours := func(name string) bool { return members.Has(name) && !h.disregards.Has(name) }
	x.OutputTokens, x.FinishReason = 2, "stop"
	if h.chatty || honours(IgnoreEOS) || honours(MinTokens) {
		x.OutputTokens, x.FinishReason = 4096, "length"
	}
	if honours(MaxTokens) || honours(MaxCompletionTokens) {
		x.OutputTokens = min(x.OutputTokens, ProbeTokens)
	}
	x.Chunks = []record.Chunk{{Kind: record.ChunkContent, Tokens: record.Unknown}}
	if honours(ContinuousUsage) || honours(TimingsPerToken) {
		x.Chunks[0].Tokens = 1
	}
	return &record.Request{Outcome: record.OK, Status: http.StatusOK, Exchange: x}
}

func named(names string) Members { return strings.Fields(names) }

func TestEachServerGetsTheMembersThatItTakesAndNeeds(t *testing.T) {
	const extensions = "ignore_eos min_tokens cache_salt timings_per_token "
	for name, c := range map[string]struct {
		quirks
		want   string
		probes int
	}{
		"vLLM and SGLang": {quirks{disregards: named("timings_per_token")},
			"max_tokens temperature include_usage continuous_usage_stats ignore_eos cache_salt", 1},
		"llama-server": {quirks{disregards: named("continuous_usage_stats min_tokens cache_salt")},
			"max_tokens temperature include_usage ignore_eos cache_salt timings_per_token", 2},
		"Ollama": {quirks{disregards: named(extensions + "continuous_usage_stats max_completion_tokens")},
			"max_tokens temperature include_usage ignore_eos cache_salt", 3},
		"transformers": {quirks{refuses: named(extensions), disregards: named("continuous_usage_stats"), status: 422},
			"max_tokens temperature include_usage", 7},
		"a hosted reasoning model": {quirks{
			refuses: named(extensions + "continuous_usage_stats max_tokens temperature"),
		},
			"max_completion_tokens include_usage", 9},
		"no stream_options": {quirks{refuses: named(extensions + "continuous_usage_stats include_usage"), status: 500},
			"max_tokens temperature", 10},
		"deaf to ignore_eos": {quirks{disregards: named("ignore_eos")},
			"max_tokens temperature include_usage continuous_usage_stats ignore_eos cache_salt min_tokens", 2},
		"deaf to max_tokens": {quirks{disregards: named("max_tokens")},
			"temperature include_usage continuous_usage_stats ignore_eos cache_salt max_completion_tokens", 2},
		"a wrong key": {quirks{refuses: named("max_tokens"), status: 401}, strings.Join(Wanted(true, true), " "), 1},
		"refuses all": {
			quirks{refuses: named("max_tokens max_completion_tokens")}, strings.Join(Wanted(true, true), " "), 4,
		},
	} {
		got := strings.Join(Negotiate(Wanted(true, true), c.probe), " ")
		if got != c.want || c.quirks.probes != c.probes {
			t.Errorf("%s: %q after %d probes, want %q after %d", name, got, c.quirks.probes, c.want, c.probes)
		}
	}
}

func TestARefusalOfEveryBodyIsMetWithOneThatHidesNoCause(t *testing.T) {
	strict := quirks{refuses: named("ignore_eos")}
	got := Negotiate(Wanted(true, false), func(members Members) *record.Request {
		row := strict.probe(members)
		if row.Outcome == record.OK {
			row.Outcome, row.Status, row.Exchange.ServerError = record.Failed, http.StatusBadRequest,
				"Unknown parameter: top_k"
		}
		return row
	})
	if got.Has(IgnoreEOS) {
		t.Errorf("the run would be told of ignore_eos, and not of top_k: %v", got)
	}
}

func TestWhateverAServerRefusesTheBodyIsTakenAndLacksNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(names string) Members {
		return slices.DeleteFunc(named(names), func(string) bool { return random.IntN(3) > 0 })
	}
	const optional = "temperature include_usage continuous_usage_stats timings_per_token ignore_eos " +
		"min_tokens cache_salt"
	for range 2000 {
		h := quirks{refuses: some(optional), disregards: some(optional), chatty: random.IntN(2) == 0}
		wanted := Wanted(random.IntN(2) == 0, random.IntN(2) == 0)
		got := Negotiate(wanted, h.probe)
		lacks := func(name string) bool { return name != MaxTokens && !got.Has(name) && !h.refuses.Has(name) }
		switch {
		case slices.ContainsFunc(got, h.refuses.Has), slices.ContainsFunc(wanted.without(ContinuousUsage), lacks):
		case got.Has(MaxTokens) == got.Has(MaxCompletionTokens), h.probes > 12:
		case got.Has(MinTokens) && (h.chatty || !wanted.Has(IgnoreEOS)):
		default:
			continue
		}
		t.Fatalf("%+v, asked for %v, gets %v", h, wanted, got)
	}
}

func TestABodyNeverHasBothLimits(t *testing.T) {
	for _, c := range []struct{ member, extra, want string }{
		{MaxTokens, `{}`, `"max_tokens":9`},
		{MaxTokens, `{"max_completion_tokens": 5}`, `"max_completion_tokens":5`},
		{MaxTokens, `{"max_completion_tokens": 5, "max_tokens": null}`, `"max_completion_tokens":5`},
		{MaxTokens, `{"max_completion_tokens": 5, "max_tokens": 5}`, `"max_tokens":5`},
		{MaxTokens, `{"max_completion_tokens": null}`, `"max_tokens":9`},
		{MaxCompletionTokens, `{}`, `"max_completion_tokens":9`},
		{MaxCompletionTokens, `{"max_tokens": 5}`, `"max_tokens":5`},
		{MaxCompletionTokens, `{"max_completion_tokens": 5, "max_tokens": 5}`, `"max_completion_tokens":5`},
	} {
		extra, _ := ParseExtra(c.extra)
		var body bytes.Buffer
		err := Ask{Members: Members{c.member}, OutputTokens: 9, Extra: extra}.Write(&body)
		if want := fmt.Sprintf(`{%s,"messages":[],"model":"","stream":true}`, c.want); err != nil ||
			body.String() != want {
			t.Errorf("%+v: %s, %v", c, &body, err)
		}
	}
}
