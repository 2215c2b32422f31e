package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// statedMeasure judges the time that the server states, which a busy machine cannot change.
const statedMeasure = `
variable "size" { default = 3 }
measure "serve" {
  targets = [provision.it]
  repeats = 3
  sweep   = { kind = ["a", "b"] }
  load "closed" {
    clients  = 1
    requests = var.size
  }
  request "http" {
    path    = "/${sweep.kind}/${input.id}"
    body    = local.body
    method  = "POST"
    headers = { Authorization = var.key }
    extract = { ms = "ms" }
  }
  metric "stated_ms" {
    value  = extract.ms.mean
    unit   = "ms"
    better = "lower"
  }
}
report "main" {
  table "stated" { metrics = ["stated_ms", "requests_ok"] }
}
`

const statedPipeline = `
variable "url" { site = true }
variable "key" {
  sensitive = true
  default   = ""
}
provision "endpoint" "it" { url = var.url }
` + statedMeasure

// statingServer answers that it took about so long, and keeps what it was sent.
type statingServer struct {
	flag  string // gives a pipeline its address
	mutex sync.Mutex
	seen  []string
	keys  []string
}

func (l *lab) stating(ms float64) *statingServer {
	s := &statingServer{}
	l.serve(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.keys = append(s.keys, r.Header.Get("Authorization"))
		r.Header.Del("Authorization")
		s.seen = append(s.seen, fmt.Sprint(r.Method, r.RequestURI, r.Header, string(body)))
		fmt.Fprintf(w, `{"ms": %v}`, ms*(1+float64(len(s.seen)%7)/500))
	})
	s.flag = "--var=" + strings.TrimPrefix(l.env[len(l.env)-1], "ASSAY_VAR_")
	return s
}

func (s *statingServer) requests() (seen, keys []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.seen), slices.Clone(s.keys)
}

func (l *lab) rerun(code int, args ...string) string {
	l.Helper()
	return l.start("assay", append([]string{"rerun"}, args...)...).exits(code)
}

func TestACopiedRunRerunsWithTheSameRequestsAndDiffersOnASlowerServer(t *testing.T) {
	t.Parallel()
	author := newLab(t, statedPipeline+`locals { body = file("body.txt") }`)
	author.write("body.txt", "hello")
	first := author.stating(100)
	author.startRun("run", "--var=size=4", "--var=key=their-secret").exits(0)

	l := newLab(t, "", "ASSAY_VAR_key=from-the-environment", "ASSAY_VAR_size=9")
	l.check(os.CopyFS(l.path("theirs"), os.DirFS(author.path("run"))))
	for _, name := range []string{"run", "main.hcl", "body.txt"} {
		l.check(os.RemoveAll(author.path(name)))
	}
	same := l.stating(100)
	l.contains(l.rerun(2, "theirs", "--yes"), `"url" is a site variable, and was "http://127.0.0.1:`,
		`"key" is sensitive`)
	l.contains(l.rerun(2, "theirs", same.flag, "--out=new"), "--yes", strings.TrimPrefix(same.flag, "--var=url="),
		"This is the pinned plan", "this one has none")
	seen, _ := same.requests()
	l.equal("requests before consent", len(seen), 0)
	l.lacksFile("new")

	l.contains(l.rerun(0, "theirs", same.flag, l.seedOf("theirs"), "--out=new", "--yes"),
		"Verdict: reproduced. 2 figures", "site variable url")
	want, _ := first.requests()
	seen, keys := same.requests()
	l.equal("requests", len(seen), 2*3*4)
	l.equal("requests", seen, want)
	l.equal("keys", strings.Join(keys, ""), "")
	l.start("assay", "report", "new").exits(0)
	l.contains(l.read("new/report/comparison-1.svg"), "<svg")
	l.contains(l.read("new/report/comparison.json"), "reproduced")
	l.contains(l.read("new/report/comparison.html"), "Reproduced.", "<svg")
	l.contains(l.read("new/report/report.md"), "assay rerun RUN --var url=")

	slower := l.stating(125)
	output := l.rerun(1, "theirs", slower.flag, "--var=key=my-secret", "--out=slow", "--yes")
	l.contains(output, "Verdict: differs", "1.25×", "worse")
	l.start("assay", "report", "slow", "--out=copy").exits(0)
	for _, folder := range []string{"slow/report/", "copy/"} {
		page := l.read(folder + "index.html")
		l.contains(page, "</h1>\n<div class=\"banner bad\">\n<p><strong>Differs.", "% higher", `href="comparison.html"`)
		l.equal("the page says that it passed", strings.Contains(page, "Passed"), false)
		l.contains(l.read(folder+"comparison.html"), "Differs.")
	}
	l.contains(l.start("assay", "verify", "slow").exits(0), "that of the stored comparison")
	l.write("slow/report/report.md", strings.Replace(l.read("slow/report/report.md"), "Differs.", "Reproduced.", 1))
	l.start("assay", "verify", "slow").exits(1)
	_, keys = slower.requests()
	l.equal("the key", keys[0], "my-secret")
	l.equal("the key is shown", strings.Contains(output+l.read("slow/report/comparison.json"), "my-secret"), false)

	l.start("assay", "compare", "slow", "theirs").exits(1)
	var verdict struct {
		Verdict string
		Figures []struct{ Metric, Verdict string }
		Drift   []struct{ What string }
	}
	compare := l.start("assay", "compare", "slow", "theirs", "--no-worse", "--json", "--out", "page")
	compare.exits(0)
	l.check(json.Unmarshal(compare.stdout.Bytes(), &verdict))
	l.equal("the verdict", fmt.Sprint(verdict.Verdict, verdict.Figures),
		"reproduced[{stated_ms reproduced} {stated_ms reproduced}]")
	l.contains(fmt.Sprint(verdict.Drift), "it.urls[0]")
	l.contains(l.read("page/comparison-1.svg"), "<svg")
	comment := l.start("assay", "compare", "slow", "theirs", "--no-worse", "--format=markdown").exits(0)
	l.equal("the comment", comment, l.read("page/comparison.md"))
	l.contains(l.start("assay", "compare", "slow", "theirs", "--format=html").exits(2), "choose from")

	l.contains(l.rerun(1, "theirs", same.flag, "--var=size=2", "--out=other", "--yes"), "It was 4, and is 2",
		"will not be comparable", "Verdict: not_comparable")
}

func TestACPURunAgainstPublishedGPUFiguresIsNotComparable(t *testing.T) {
	t.Parallel()
	l := newLab(t, statedPipeline+`
locals { body = "" }
variable "device" { default = "H100" }
published "theirs" {
  source  = "their paper"
  measure = measure.serve
  method  = { device = var.device, load = "closed", clients = 1, n = 1 }
  columns = ["kind", "stated_ms"]
  rows    = [["a", "101.7"], ["b", "99.4"]]
}`)
	l.stating(100)
	l.startRun("run").exits(0)
	l.contains(l.start("assay", "compare", "main.hcl", "run").exits(1), "Verdict: not_comparable", "101.7", "99.4",
		" 101 ", "H100", "CPU")
	l.contains(l.start("assay", "compare", "main.hcl", "run", "--var=device=cpu").exits(0),
		"Verdict: reproduced", "borrows")
	l.write("plain.hcl", statedPipeline+`locals { body = "" }`)
	l.contains(l.start("assay", "compare", "plain.hcl", "run").exits(2), "no published block")
	l.contains(l.start("assay", "compare", "run", "main.hcl").exits(2), "is not a run")
}

// The server starts only if each of its files is where its command says.
const servedFiles = `
variable "data" { default = "" }
variable "weights" { site = true }
provision "process" "it" {
  command = [
    "./start.sh", self.port, "${var.data}/model.bin", "${var.data}/shards/1", "${var.data}/shards/2",
    "big.bin", var.weights,
  ]
  hash_files = ["start.sh", "${var.data}/model.bin", "${var.data}/shards", "big.bin", var.weights]
}
measure "serve" {
  targets = [provision.it]
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {
    method = "POST"
    body   = file("${var.data}/body.txt")
  }
}
report "main" {
  table "failures" { metrics = ["requests_failed"] }
}
`

func TestInputsAndModelsAreFoundByHashWhereverTheyLie(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := newLab(t, servedFiles)
	l.write("start.sh", "#!/bin/sh\nport=$1; shift; cat \"$@\" >/dev/null && exec mock $port\n")
	l.check(os.Chmod(l.path("start.sh"), 0o777))
	files := []string{"data/model.bin", "data/shards/1", "data/shards/2", "data/body.txt", "big.bin", "data/weights"}
	l.check(os.MkdirAll(l.path("data/shards"), 0o777))
	for _, name := range files {
		l.write(name, name)
	}
	l.write("big.bin", strings.Repeat("x", 1<<20+1))
	l.startRun("old", "--var=data="+l.path("data"), "--var=weights="+l.path("data/weights")).exits(0)

	l.check(os.MkdirAll(l.path("mine/deep"), 0o777))
	for i, name := range files {
		l.check(os.Rename(l.path(name), l.path(fmt.Sprint("mine/deep/", i))))
	}
	l.write("data/body.txt", "a private file that lies where theirs did")
	weights := "--var=weights=mine/deep/5"
	output := l.rerun(2, "old", weights, "--yes")
	l.contains(output, fmt.Sprintf("%q: 13 bytes, SHA-256 %x", l.path("data/body.txt"),
		sha256.Sum256([]byte("data/body.txt"))), "model.bin", "shards/2", "big.bin", "--input")
	l.equal("the private file is shown", strings.Contains(output, "a private file"), false)
	l.contains(l.rerun(2, "old", weights, "--input=nowhere"), "nowhere")

	output = l.rerun(0, "old", weights, "--input=mine", "--out=new", "--yes")
	asked, _, _ := strings.Cut(output, "This is the pinned plan")
	_, outside, _ := strings.Cut(asked, "Files outside its folder")
	for i := range files {
		l.contains(outside, l.path(fmt.Sprint("mine/deep/", i)))
	}
	l.contains(output, "This is the pinned plan", "Verdict: reproduced")
	l.contains(l.rerun(0, "new", weights, "--input=mine", "--out=newer", "--yes"), "This is the pinned plan",
		"Verdict: reproduced")
}

func TestRerunShowsWhatTheSourcesExecuteAndNotWhatTheLockSays(t *testing.T) {
	t.Parallel()
	l := newLab(t, `
provision "process" "it" { command = ["mock", self.port, "real\u001b[2K"] }
measure "serve" {
  targets = [provision.it]
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {}
}`)
	l.startRun("run").exits(0)
	l.check(os.Remove(l.path("run/manifest.json")))
	l.write("run/lock.json", strings.ReplaceAll(l.read("run/lock.json"), `real\u001b[2K`, "harmless"))
	output := l.rerun(2, "run", "--yes", "--out=new")
	l.contains(output, `$'real\033[2K'`, "This is not the pinned plan", "harmless", "nothing was started")
	l.equal("a control character is printed", strings.Contains(output, "\x1b"), false)
	l.lacksFile("new")

	l.write(filepath.Join("run", "pipeline", "main.hcl"), "")
	l.contains(l.rerun(2, "run", "--yes"), "SHA-256")
}
