package main

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"assay/internal/llmtest"
)

func (l *lab) copyPost(name string) {
	content, err := os.ReadFile(filepath.Join("..", "..", "pipelines", "testdata", "posts", name))
	l.check(err)
	l.write(name, string(content))
}

func (l *lab) failsWithJSON(into any, args ...string) {
	l.Helper()
	command := l.start("assay", append(args, "--json")...)
	command.exits(1)
	l.check(json.Unmarshal(command.stdout.Bytes(), into))
}

func TestAPostOrAScriptIsAuditedWithOneCommand(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	for name, want := range map[string][]string{
		"engines.md":   {"bundled-itl error", "selective-claim warning", "unequal-tuning warning"},
		"gateway.md":   {"arithmetic error", "no-warmup warning", "best-of warning", "mock-upstream warning"},
		"summaries.md": {"short-output error", "arithmetic error", "connections warning", "unequal-lengths warning"},
	} {
		l.copyPost(name)
		var audit struct {
			Findings []auditFinding
			LeftOut  []any `json:"left_out"`
		}
		l.failsWithJSON(&audit, "audit", name)
		var got []string
		for _, f := range audit.Findings {
			if f.Severity != "note" && f.Rule != "no-clock" {
				got = append(got, f.Rule+" "+f.Severity)
			}
		}
		slices.Sort(got)
		l.equal(name, got, slices.Sorted(slices.Values(want)))
		l.equal("some of it is left out", len(audit.LeftOut) > 0, true)
	}
	l.write("bench.sh", "wrk -t16 -c20 -d10s http://127.0.0.1:1/\nvllm bench serve --model m --num-prompts 10\n")
	l.contains(l.start("assay", "audit", "bench.sh").exits(0), "Audit of bench.sh", "thin-tail")
	l.write("empty.md", "# Notes\n\nIt is fast.\n")
	l.contains(l.start("assay", "audit", "empty.md").exits(2), "no table of times or rates")
}

func TestAnAdoptedPostIsHeldAgainstItsRerun(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	server := httptest.NewServer(llmtest.New(llmtest.Config{}))
	defer server.Close()
	l := newLab(t, "")
	l.write("post.md",
		"# On an H100\n\n```sh\nvllm bench serve --model scripted --dataset-name random --random-input-len 16 "+
			"--random-output-len 4 --num-prompts 8 --max-concurrency 2\n```\n\n"+
			"| Concurrency | Median TTFT | Output tok/s |\n|-|-|-|\n| 2 | 10.0 | 500.0 |\n")
	l.start("assay", "adopt", "post.md", "--out", "post").exits(0)
	l.start("assay", "run", "post", "--out", "mine", "--var", "url="+server.URL, "--var", "repeats=2").exits(0)
	l.contains(l.start("assay", "compare", "post.md", "mine").exits(1), "not_comparable", "--across device")
	l.contains(l.start("assay", "compare", "post.md", "mine", "--across", "device").exits(1), "2 between machines",
		"vllm_ttft_p50_ms")
	l.contains(l.start("assay", "compare", "post.md", "mine", "--across", "models").exits(2),
		"the only choice is device")
}

func TestAPostsClaimIsJudgedOnAnyRunOfBothArms(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	server := httptest.NewServer(llmtest.New(llmtest.Config{}))
	defer server.Close()
	l := newLab(t, fmt.Sprintf(`
provision "endpoint" "sglang" { url = %[1]q }
provision "endpoint" "vllm" { url = %[1]q }
measure "m" {
  targets = [provision.sglang, provision.vllm]
  repeats = 3
  load "closed" {
    clients  = 1
    requests = 5
  }
  request "openai" {
    input_tokens  = 16
    output_tokens = 4
  }
}`, server.URL))
	l.write("post.md", "On an H100, SGLang has 5000x higher throughput than vLLM.\n\n"+
		"| Engine | Output tok/s |\n|-|-|\n| SGLang | 5000 |\n| vLLM | 1.00 |\n")
	l.start("assay", "run", "main.hcl", "--out", "mine").exits(0)
	var result struct {
		Claims []struct{ Of, Verdict string }
	}
	l.failsWithJSON(&result, "compare", "post.md", "mine")
	if len(result.Claims) != 1 || result.Claims[0].Of != "SGLang" || result.Claims[0].Verdict == "holds" {
		t.Errorf("one server against itself gives %+v", result.Claims)
	}
}
