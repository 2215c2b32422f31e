//go:build peers || bench

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"assay/internal/llmtest"
)

const contestPipeline = endpoint + `
variable "streams" { type = number }
variable "tokens" { type = number }

measure "streams" {
  targets = [provision.it]
  repeats = 1
  load "closed" {
    clients  = var.streams
    requests = var.streams
  }
  request "openai" {
    dataset       = "prompts.jsonl"
    prompt        = row.text
    output_tokens = var.tokens
    ignore_eos    = false
    timeout       = "2m"
  }
}
`

// contest gives assay, AIPerf and GuideLLM the same work: one chat on each of some streams.
// The prompt of the n-th is "prompt n".
type contest struct {
	*lab
	streams, tokens int
}

func newContest(t *testing.T, streams, tokens int) contest {
	l := newLab(t, contestPipeline, "HF_HUB_OFFLINE=1", fmt.Sprint("ASSAY_VAR_streams=", streams),
		fmt.Sprint("ASSAY_VAR_tokens=", tokens))
	var forGuideLLM, forAIPerf strings.Builder
	for n := range streams {
		fmt.Fprintf(&forGuideLLM, `{"text": "prompt %d", "output_tokens_count": %d}`+"\n", n, tokens)
		fmt.Fprintf(&forAIPerf, `{"text": "prompt %d", "output_length": %d}`+"\n", n, tokens)
	}
	l.write("prompts.jsonl", forGuideLLM.String())
	l.write("aiperf.jsonl", forAIPerf.String())

	// Both peers insist on a tokenizer even when the server counts. Offline, AIPerf looks only in a hub's cache.
	l.env = append(l.env, "HF_HOME="+l.path("hub"), "HF_HUB_CACHE="+l.path("hub"))
	model, revision := "hub/models--"+llmtest.Model, strings.Repeat("0", 40)
	for name, content := range map[string]string{
		"refs/main": revision,
		"snapshots/" + revision + "/tokenizer_config.json": `{"tokenizer_class": "PreTrainedTokenizerFast"}`,
		"snapshots/" + revision +
			"/tokenizer.json": `{"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"},
			"model": {"type": "WordLevel", "vocab": {"?": 0, "a": 1}, "unk_token": "?"}}`,
	} {
		l.check(os.MkdirAll(filepath.Dir(l.path(model+"/"+name)), 0o777))
		l.write(model+"/"+name, content)
	}
	l.check(os.Symlink(l.path(model+"/snapshots/"+revision), l.path("tokenizer")))
	return contest{l, streams, tokens}
}

func (contest) assay(url string) []string {
	return []string{"assay", "run", "main.hcl", "--out", "run", "--var", "url=" + url}
}

func (c contest) aiperf(url string) []string {
	return []string{
		cmp.Or(os.Getenv("AIPERF"), "aiperf"), "profile", "--url", url, "--model", llmtest.Model, "--endpoint-type",
		"chat", "--streaming",
		"--use-server-token-count", "--input-file", "aiperf.jsonl", "--custom-dataset-type", "single_turn",
		"--concurrency", strconv.Itoa(c.streams), "--request-count", strconv.Itoa(c.streams),
		"--ui", "none", "--no-gpu-telemetry", "--no-server-metrics", "--artifact-dir", "aiperf",
	}
}

func (c contest) guidellm(url string) []string {
	return []string{
		cmp.Or(os.Getenv("GUIDELLM"), "guidellm"), "run", "--backend",
		"kind=openai_http,model=" + llmtest.Model + ",target=" + url,
		"--tokenizer", "kind=hf_auto,model=" + c.path("tokenizer"), "--data", "kind=json_file,path=prompts.jsonl",
		"--profile", fmt.Sprint("kind=concurrent,streams=", c.streams), "--constraint",
		fmt.Sprint("kind=max_requests,count=", c.streams),
		"--output", "kind=json,path=guidellm.json", "--disable-console-interactive",
	}
}

func (c contest) launch(command []string) *running { return c.start(command[0], command[1:]...) }

func (c contest) decode(text string, into any) {
	c.Helper()
	c.check(json.Unmarshal([]byte(text), into))
}
