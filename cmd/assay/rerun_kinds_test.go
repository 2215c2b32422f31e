package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"assay/internal/llmtest"
)

// elsewhere gives a lab that has only a copy of this one's run, and removes the files that the run was made from.
func (l *lab) elsewhere(files ...string) *lab {
	other := newLab(l.T, "")
	l.check(os.CopyFS(other.path("theirs"), os.DirFS(l.path("run"))))
	for _, name := range files {
		l.check(os.Remove(l.path(name)))
	}
	return other
}

func TestTheScriptsOfServersToolsAndWarmUpsTravelWithTheRun(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := newImportLab(t, `
provision "process" "it" { command = ["sh", "srv.sh", self.port] }
warmup "w" {
  before { command = ["./before"] }
  reset { command = ["sh", "reset.sh"] }
}
measure "m" {
  targets = [provision.it]
  warmup  = warmup.w
  repeats = 2
  request "command" { command = ["sh", "tool.sh", target.url] }
}`)
	l.write("srv.sh", "exec mock $1")
	l.write("before", "#!/bin/sh\n")
	l.check(os.Chmod(l.path("before"), 0o777))
	l.write("reset.sh", "true")
	l.write("tool.sh", "cat <<'END'\n"+l.read("in/wrk2.txt")+"\nEND\n")
	l.contains(strings.Join(strings.Fields(l.start("assay", "plan", "main.hcl").exits(0)), " "),
		"Carries main.hcl, before, reset.sh, srv.sh")
	l.startRun("run").exits(0)
	l.contains(l.start("assay", "plan", "run/pipeline", "--json").exits(0), l.open("run").Lock.PlanSHA256)

	other := l.elsewhere("srv.sh", "before", "reset.sh", "tool.sh")
	other.verify(0, "theirs")
	l.contains(other.rerun(0, "theirs", "--yes", "--out=new"), "This is the pinned plan", "Verdict: reproduced")
	l.equal("the digest", other.open("new").Lock.PlanSHA256, l.open("run").Lock.PlanSHA256)
}

const streamedKinds = `
variable "url" { site = true }
variable "data" { site = true }
variable "token" { sensitive = true }
provision "endpoint" "it" {
  url     = var.url
  headers = { Authorization = var.token }
}
measure "made_up" {
  targets = [provision.it]
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 2
  }
  request "openai" {
    input_tokens  = 24
    output_tokens = 3
  }
}
measure "listed" {
  targets = [provision.it]
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 2
  }
  request "openai" {
    dataset       = var.data
    output_tokens = 3
  }
}
measure "replayed" {
  targets = [provision.it]
  repeats = 2
  load "trace" { file = "trace.jsonl" }
  request "openai" {}
}
report "main" {
  table "failures" { metrics = ["requests_failed"] }
}`

func TestStreamsDataSetsAndTracesRerunWithTheSameRequests(t *testing.T) {
	t.Parallel()
	serve := func(l *lab) (*llmtest.Server, string) {
		server := llmtest.New(llmtest.Config{})
		l.serve(server.ServeHTTP)
		return server, "--var=" + strings.TrimPrefix(l.env[len(l.env)-1], "ASSAY_VAR_")
	}
	bodies := func(server *llmtest.Server) (all []string) {
		for _, request := range server.Requests() {
			all = append(all, string(request.Body))
		}
		slices.Sort(all)
		return all
	}
	const prompts = "{\"prompt\": \"a\"}\n{\"prompt\": \"b\"}\n{\"prompt\": \"c\"}\n{\"prompt\": \"d\"}\n"
	l := newLab(t, streamedKinds)
	l.write("data.jsonl", prompts)
	l.write("trace.jsonl", `{"timestamp": 0, "input_length": 30, "output_length": 2}`+"\n"+
		`{"timestamp": 5, "input_length": 40, "output_length": 3}`+"\n")
	first, _ := serve(l)
	l.startRun("run", "--var=data=data.jsonl", "--var=token=theirs").exits(0)

	other := l.elsewhere("data.jsonl", "trace.jsonl")
	second, url := serve(other)
	output := other.rerun(2, "theirs", url, "--var=data=data.jsonl", "--yes")
	l.contains(output, "--var token=VALUE or --var-file")
	l.equal("the environment is suggested", strings.Contains(output, "ASSAY_VAR"), false)

	changed := strings.Replace(prompts, `"a"`, `"z"`, 1)
	other.write("changed.jsonl", changed)
	output = other.rerun(2, "theirs", url, "--var=data=changed.jsonl", "--var=token=mine", "--yes")
	l.contains(output, `"changed.jsonl", whose content the run did not pin`,
		fmt.Sprintf("%x", sha256.Sum256([]byte(changed))), fmt.Sprintf("%x", sha256.Sum256([]byte(prompts))))

	other.write("renamed.jsonl", prompts)
	l.contains(other.rerun(0, "theirs", url, "--var=data=renamed.jsonl", "--var=token=mine", l.seedOf("run"), "--yes",
		"--out=new"), "This is the pinned plan", "Verdict: reproduced. 3 figures")
	l.equal("requests", bodies(second), bodies(first))
	l.equal("there are requests", len(bodies(first)) >= 12, true)
	other.verify(0, "new")
}
