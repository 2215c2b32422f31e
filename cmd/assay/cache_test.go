package main

import (
	"fmt"
	"strings"
	"testing"

	"assay/internal/llmtest"
)

// cachedLLM is a pipeline with these lines in its measure.
func cachedLLM(lines string) string {
	return endpoint + `
warmup "w" { requests = 2 }
measure "m" {
  warmup  = warmup.w
  repeats = 2
  ` + lines + `
}`
}

const sixRequests = "load \"closed\" {\nclients = 1\nrequests = 6\n}\n"

// writeCacheInputs gives a lab files whose rows share a part of their prompts.
func writeCacheInputs(l *lab) {
	var plain, chats, trace strings.Builder
	for i := range 20 {
		own := strings.Repeat(fmt.Sprintf("word%02d ", i), 30)
		fmt.Fprintf(&plain, "{\"prompt\": %q}\n", own)
		fmt.Fprintf(&chats, "{\"system\": %q, \"turns\": [%q, \"and then?\"]}\n", strings.Repeat("rule ", 100), own)
		fmt.Fprintf(&trace,
			"{\"timestamp\": %d, \"input_length\": 64, \"output_length\": 2, \"hash_ids\": [1, %d, %d, %d]}\n", i,
			10+i/2, 100+i, 200+i)
	}
	l.write("plain.jsonl", plain.String())
	l.write("chats.jsonl", chats.String())
	l.write("trace.jsonl", trace.String())
}

func (l *lab) seedOf(run string) string { return fmt.Sprint("--seed=", l.open(run).Lock.TextSeed) }

func TestASecondRunMeetsNothingOfTheFirstUnlessItsSeedIsGiven(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const synthetic = sixRequests +
		"request \"openai\" {\ninput_tokens = 100\nshared_prefix_tokens = 60\noutput_tokens = 2\n}"
	rows := func(file string) string {
		return sixRequests + "request \"openai\" {\ndataset = \"" + file + "\"\noutput_tokens = 2\n}"
	}
	for name, c := range map[string]struct {
		lines  string
		config llmtest.Config
		replay int // the exit code of a run with the first one's seed
	}{
		"a shared prefix, by vLLM's counters": {synthetic, llmtest.Config{QuietCache: true}, 1},
		"conversations, by SGLang's counters": {rows("chats.jsonl"),
			llmtest.Config{Dialect: llmtest.SGLang, QuietCache: true}, 1},
		"a trace, by usage": {"load \"trace\" { file = \"trace.jsonl\" }\nrequest \"openai\" {}",
			llmtest.Config{}, 1},
		"a data set on llama-server": {rows("plain.jsonl"), llmtest.Config{Dialect: llmtest.Llama}, 0},
		"the same inputs":            {"inputs = \"same\"\n" + synthetic, llmtest.Config{}, 0},
		"a fixed prompt": {sixRequests + "request \"openai\" { prompt = \"a b c d e f g h i j\" }",
			llmtest.Config{}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.config.PrefixCache = true
			l, server := newLab(t, cachedLLM(c.lines)), llmtest.New(c.config)
			l.serve(server.ServeHTTP)
			writeCacheInputs(l)
			l.startRun("first").exits(0)
			sent := len(server.Requests())
			l.startRun("second").exits(0)
			l.contains(l.show("second").verdict("cache"), "pass")
			l.equal("hits are counted",
				strings.Contains(fmt.Sprint(l.show("second").values("cached_token_share")), "null"), false)
			// Prompts may start with a word or two in common.
			l.equal("the second run begins with a cold cache", server.Requests()[sent].CachedTokens <= 4, true)
			l.equal("input tokens", l.show("second").values("input_tokens_total"),
				l.show("first").values("input_tokens_total"))

			output := l.startRun("again", l.seedOf("first")).exits(c.replay)
			l.equal("the gate fails", strings.Contains(output, "gate cache"), c.replay == 1)
		})
	}
}

func TestADataSetThatAServerCannotKeepApartFailsItsSecondRun(t *testing.T) {
	t.Parallel()
	l := newLab(t, cachedLLM(sixRequests+`request "openai" { dataset = "plain.jsonl" }`))
	l.serveLLM(llmtest.Config{PrefixCache: true, Refuses: []string{"cache_salt"}})
	writeCacheInputs(l)
	l.startRun("first").exits(0)
	l.contains(l.startRun("second").exits(1), "gate cache")
}

func TestAPromptThatIsSentAgainIsNotServedFromTheCache(t *testing.T) {
	t.Parallel()
	const load = "load \"closed\" {\nclients = 1\nrequests = 45\n}\n"
	for name, prompts := range map[string]string{
		"rows": `dataset = "plain.jsonl"`, "fixed": `prompt = "` + strings.Repeat("word ", 40) + `"`,
	} {
		for server, c := range map[string]struct {
			config llmtest.Config
			inputs string
			exit   int
			hits   bool
		}{
			"salts":        {llmtest.Config{}, "fresh", 0, false},
			"llama-server": {llmtest.Config{Dialect: llmtest.Llama}, "fresh", 0, false},
			"no means":     {llmtest.Config{Refuses: []string{"cache_salt"}}, "fresh", 1, true},
			"on purpose":   {llmtest.Config{}, "same", 0, true},
		} {
			t.Run(name+", "+server, func(t *testing.T) {
				t.Parallel()
				c.config.PrefixCache = true
				request := "request \"openai\" {\noutput_tokens = 2\n" + prompts + "\n}"
				l := newLab(t, cachedLLM(fmt.Sprintf("inputs = %q\n", c.inputs)+load+request))
				l.serveLLM(c.config)
				writeCacheInputs(l)
				output := l.startRun("run").exits(c.exit)
				l.equal("the gate advises", strings.Contains(output, `inputs = "same"`), c.exit == 1)
				for _, attempt := range l.open("run").Results.Attempts {
					l.equal("hits", *attempt.Metrics["cached_token_share"].Number > 0.25, c.hits)
				}
			})
		}
	}
}

func TestTwoTargetsThatAreOneServerDoNotFeedEachOther(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newLab(t,
		cachedLLM("targets = [provision.it, provision.too]\n"+sixRequests+`request "openai" { output_tokens = 2 }`)+`
provision "endpoint" "too" { url = var.url }`)
	l.serveLLM(llmtest.Config{PrefixCache: true})
	l.startRun("run").exits(0)
	l.equal("excess", l.show("run").values("cache_excess_share"), "[0 0 0 0]")
}

func TestAResumedRunKeepsItsSeed(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newLab(t, cachedLLM(sixRequests+`request "openai" { output_tokens = 2 }`))
	l.serveLLM(llmtest.Config{PrefixCache: true})
	l.startRun("run", "--seed=7").exits(0)
	l.contains(l.show("run").verdict("cache"), "pass")
	l.contains(l.read("run/report/report.md"), "--seed 7")
	l.write("run/requests/000002.arrow", "damaged")
	l.contains(l.startRun("run", "--resume", "--seed=8").exits(2), "--seed=7")
	l.startRun("run", "--resume").exits(0)
	retried := l.open("run").Results.Attempts[2]
	l.equal("seed and excess", []any{retried.TextSeed, *retried.Metrics["cache_excess_share"].Number}, []any{7, 0})
	l.contains(l.startRun("other", "--seed=-1").exits(2), "--seed")
}

func TestGeneratorsOnHostsShareTheSeedAndTheCountOfHits(t *testing.T) {
	t.Parallel()
	spread := strings.Replace(sixRequests, "clients = 1", "clients = 2\nhost = host.clients", 1)
	l := newLab(t, cachedLLM(spread+`request "openai" { dataset = "plain.jsonl" }`)+`
host "clients" { ssh = ["a@127.0.0.1", "b@127.0.0.1"] }`).withStandInSSH()
	l.serveLLM(llmtest.Config{PrefixCache: true, QuietCache: true})
	writeCacheInputs(l)
	l.startRun("first").exits(0)
	// Each row has 30 words, of which the first few may be another's by chance.
	l.equal("unshared tokens", l.open("first").Results.Attempts[0].Workload.UnsharedTokens, 6*26)
	l.startRun("second").exits(0)
	l.contains(l.startRun("again", l.seedOf("first")).exits(1), "gate cache")
}
