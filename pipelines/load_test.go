package pipelines_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines"
)

const full = "testdata/valid/full"

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(plan.Text{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func seconds(n int) plan.Duration { return plan.Duration(time.Duration(n) * time.Second) }

func texts(values ...string) []plan.Text {
	var made []plan.Text
	for _, value := range values {
		made = append(made, plan.NewText(value))
	}
	return made
}

func each[T, U any](items []T, f func(T) U) []U {
	var results []U
	for _, item := range items {
		results = append(results, f(item))
	}
	return results
}

func digest(t *testing.T, p *plan.Plan) string {
	t.Helper()
	sum, err := p.Digest()
	if err != nil {
		t.Fatal(err)
	}
	return sum
}

func gateSummaries(p *plan.Plan) []string {
	return each(p.Gates, func(g plan.Gate) string {
		return fmt.Sprint(g.Name, " ", g.Scope, " ", g.Cells, " ", g.OnFail, "/", g.OnNoData, " ", g.Retries)
	})
}

func TestTheSmallestPipelineGetsEveryDefault(t *testing.T) {
	p := load(t, "testdata/valid/smallest.hcl", pipelines.Options{})
	equal(t, "pipeline", []any{p.Name, p.Seed, p.TelemetryInterval.String(), p.Tolerance}, []any{
		"smallest", int64(1), "250ms", map[string]float64{"default": 0.1},
	})
	equal(t, "measures", p.Measures,
		[]plan.Measure{{Name: "only", Repeats: 6, Order: "interleaved", Restart: "change", Inputs: "fresh"}})
	equal(t, "cells", p.Cells, []plan.Cell{{
		Measure: "only", Target: "engine", Params: map[string]any{}, Provisions: []int{0},
		Load: plan.Load{Kind: "closed", Clients: 2, Requests: 10},
		Request: plan.Request{
			Kind: "http", HTTPCall: plan.HTTPCall{Method: "GET", Path: plan.NewText("/")}, Timeout: seconds(30),
		},
	}})
	server := p.Provisions[0]
	equal(t, "server", []any{server.Ready, server.Replicas, server.Engine["blocks"]}, []any{
		plan.Ready{Path: "/health", Timeout: seconds(120)}, 1, "32",
	})
	equal(t, "gates", gateSummaries(p),
		[]string{"errors trial [0] fail/fail 0", "client trial [0] warn/warn 0", "quiet cell [0] warn/warn 0"})
	if !filepath.IsAbs(p.Dir) || filepath.Base(p.Dir) != "valid" {
		t.Errorf("Dir is %s", p.Dir)
	}
}

func TestCellsShareTheProvisionsThatEvaluateAlike(t *testing.T) {
	p := load(t, full, pipelines.Options{})
	equal(t, "sweep keys", p.Measures[0].SweepKeys, []string{"workers", "clients"})
	equal(t, "cells", each(p.Cells, func(c plan.Cell) string {
		return fmt.Sprint(c.Label(), " ", c.Provisions)
	}), []string{
		"proxied: proxy, clients=4, workers=1 [0 1 2]",
		"proxied: proxy, clients=4, workers=2 [0 1 3]",
		"proxied: proxy, clients=8, workers=2 [0 1 3]",
		"direct: remote [4]",
	})
	equal(t, "card", p.Provisions[0].GPU, &plan.GPU{Devices: []string{"1"}, LockSMMHz: 900, Solo: true})
	equal(t, "proxy", p.Provisions[3], plan.Provision{
		Kind: "process", Name: "proxy", Needs: []int{1}, Replicas: 1,
		Ready: plan.Ready{Path: "/health", Timeout: seconds(60)},
		Process: &plan.Process{
			Command: texts("nginx", "-c", plan.SelfDir+"/nginx.conf"),
			Files: map[string]plan.Text{"nginx.conf": plan.NewText("worker_processes 2;\nhttp { server { listen " +
				plan.SelfPort +
				"; location / { proxy_pass " + plan.ProvisionURL("engine") + "$request_uri; } } }\n")},
		},
	})
	equal(t, "endpoint", p.Provisions[4], plan.Provision{
		Kind: "endpoint", Name: "remote", Ready: plan.Ready{Timeout: seconds(10)},
		Endpoint: &plan.Endpoint{URLs: []string{"http://127.0.0.1:8080/v1", "https://127.0.0.1:8443"}},
	})
}

func TestACellHoldsItsOwnEvaluationOfEachBlock(t *testing.T) {
	p := load(t, full, pipelines.Options{})
	cell := p.Cells[2]
	equal(t, "warm-up", cell.Warmup, &plan.Warmup{
		Name: "cooled", CoolBelowC: 70, MaxWait: seconds(900), Requests: 20,
		Before: &plan.Action{Command: texts("configure", plan.TargetURL, "2"), Timeout: seconds(60)},
		Reset: &plan.Action{
			HTTPCall: plan.HTTPCall{Method: "POST", Path: plan.NewText("/flush"), Body: plan.NewText("all")},
			Timeout:  seconds(60),
		},
	})
	equal(t, "call", cell.Request.HTTPCall, plan.HTTPCall{
		Method: "POST", Path: plan.NewText("/light?q=%C3%A9&seed=" + plan.InputID),
		Body:    plan.NewText(`{"id":"` + plan.InputID + `"}`),
		Headers: map[string]plan.Text{"Content-Type": plan.NewText("application/json")},
	})
	equal(t, "extract", cell.Request.Extract, []plan.Extract{{Name: "work", Path: "workPerReq"}})
	equal(t, "scrapes", cell.Scrapes,
		[]plan.Scrape{{Kind: "json", Name: "engine", From: "engine", Path: "/gpu-stats", Interval: seconds(1)}})
	equal(t, "closed load", cell.Load, plan.Load{Kind: "closed", Clients: 8, Duration: seconds(10)})
	equal(t, "open load", p.Cells[3].Load,
		plan.Load{Kind: "open", Rate: 100, Requests: 500, Arrivals: "gamma", Burstiness: 0.5, MaxInFlight: 1000})
}

func TestAGateCoversWhatHasTheNamesThatItReads(t *testing.T) {
	p := load(t, full, pipelines.Options{})
	equal(t, "gates", gateSummaries(p), []string{
		"fast trial [0 1 2 3] retry/fail 3",
		"steady cell [0 1 2] fail/fail 0",
		"scales ratio [1] fail/fail 0", // cell 0 is the baseline, and that of cell 2 is skipped
		"errors trial [3] fail/fail 0",
		"errors trial [0 1 2] fail/fail 0",
		"client trial [0 1 2] warn/warn 0", "quiet cell [0 1 2 3] warn/warn 0",
		"solo trial [0 1 2] fail/warn 0",
		"clock_lock trial [0 1 2] retry/fail 3",
		"client trial [3] warn/warn 0",
	})
	equal(t, "plot", p.Reports[0].Plots, []plan.Plot{{
		Kind: "line", Name: "steps", Measures: []string{"proxied"}, X: "clients", Y: "steps_per_s", Series: "workers",
	}})
}

func TestStoredConditionsJudgeAsWritten(t *testing.T) {
	encoded, err := json.Marshal(load(t, full, pipelines.Options{Vars: []string{"limit_ms=10"}}))
	if err != nil {
		t.Fatal(err)
	}
	var p plan.Plan
	if err := json.Unmarshal(encoded, &p); err != nil {
		t.Fatal(err)
	}
	const fast, errors, closedClient, solo, clock, openClient = 0, 4, 5, 7, 8, 9
	for _, c := range []struct {
		gate   int
		metric string
		value  any
		holds  bool
	}{
		{fast, "latency_p99_ms", 19.9, true}, {fast, "latency_p99_ms", 20.0, false},
		{errors, "error_rate", 0.0, true}, {errors, "error_rate", 1e-9, false},
		{solo, "gpu_foreign_processes", 0.0, true}, {solo, "gpu_foreign_processes", 1.0, false},
		{clock, "gpu_sm_mhz_median", 855.0, true}, {clock, "gpu_sm_mhz_median", 210.0, false},
		{clock, "gpu_sm_mhz_median", 1400.0, false},
		{closedClient, "host_cpu_mean_pct", nil, true}, {closedClient, "host_cpu_mean_pct", 95.0, false},
		{closedClient, "clients_reached_share", 0.5, false},
		{closedClient, "client_cpu_pct", 90.0, false}, {closedClient, "client_turnaround_share", 0.11, false},
		{openClient, "send_lag_p99_ms", 3.0, true}, {openClient, "send_lag_p99_ms", 3.1, false},
		{openClient, "requests_queued", 1.0, false},
	} {
		trial := map[string]any{
			"client_cpu_pct": 50.0, "host_cpu_mean_pct": 50.0, "client_turnaround_share": 0.1,
			"clients_reached_share": 1.0,
			"requests_queued":       0.0, "send_lag_p99_ms": 0.1, "latency_p99_ms": 30.0,
		}
		trial[c.metric] = c.value
		program, err := expr.Compile(p.Gates[c.gate].Condition)
		if err != nil {
			t.Fatal(err)
		}
		if holds, err := program.Bool(expr.Scope{"trial": trial}); holds != c.holds || err != nil {
			t.Errorf("%s with %s = %v: got %v, %v", p.Gates[c.gate].Name, c.metric, c.value, holds, err)
		}
	}
}

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	p := load(t, "testdata/valid/spellings.hcl", pipelines.Options{})
	equal(t, "process", p.Provisions[1].Process, &plan.Process{
		Command: texts("serve", "--listen=127.0.0.1:"+plan.SelfPort, "true"),
		Env:     map[string]plan.Text{"THREADS": plan.NewText("4")},
		Files:   map[string]plan.Text{"config": plan.NewText(plan.SelfPort + " " + plan.SelfDir)},
	})
	equal(t, "ready", p.Provisions[0].Ready, plan.Ready{Path: "/health", Timeout: seconds(5)})
	equal(t, "sweep keys", p.Measures[0].SweepKeys, []string{"size", "cached"})
	equal(t, "load", p.Cells[0].Load, plan.Load{Kind: "closed", Clients: 3, Requests: 3})
	equal(t, "call", p.Cells[0].Request.HTTPCall,
		plan.HTTPCall{Method: "PUT", Path: plan.NewText("/"), Body: plan.NewText("one\ntwo\n")})
	equal(t, "null means unset", each(p.Cells, func(c plan.Cell) [2]bool {
		return [2]bool{c.Request.OK != nil, c.Warmup.Reset != nil}
	}), [][2]bool{{}, {true, true}})
	program, err := expr.Compile(p.Gates[0].Condition)
	if err != nil {
		t.Fatal(err)
	}
	if holds, err := program.Bool(expr.CellScope(&p.Cells[0])); !holds {
		t.Errorf("a condition with a heredoc does not hold: %v", err)
	}
}

func TestAWarmupServesMeasuresThatSweepOtherKeys(t *testing.T) {
	const measure = "measure %q {\n%s\nwarmup = warmup.shared\nload \"closed\" {\nclients = 1\nrequests = 1\n}\n" +
		"request \"http\" {}\n}\n"
	source := "provision \"persistent\" \"engine\" {}\nwarmup \"shared\" { requests = try(sweep.users, 1) }\n" +
		fmt.Sprintf(measure, "swept", "sweep = { users = [8] }") + fmt.Sprintf(measure, "plain", "")
	p := load(t, folder(t, "main.hcl", source), pipelines.Options{})
	equal(t, "requests", each(p.Cells, func(c plan.Cell) int64 { return c.Warmup.Requests }), []int64{8, 1})
	_, err := pipelines.Load(folder(t, "main.hcl", strings.Replace(source, "try(sweep.users, 1)", "sweep.users", 1)),
		pipelines.Options{})
	if err == nil || !strings.Contains(err.Error(), `missing in the cell "plain: engine"`) {
		t.Errorf("without try: %v", err)
	}
}

func TestOnlyLeavesAPlanOfItsMeasures(t *testing.T) {
	p := load(t, full, pipelines.Options{Only: []string{"direct"}})
	equal(t, "plan", []any{p.Only, len(p.Measures), len(p.Provisions), p.Cells[0].ID, p.Target(&p.Cells[0]).Name},
		[]any{[]string{"direct"}, 1, 1, 0, "remote"})
	equal(t, "gates", gateSummaries(p),
		[]string{
			"fast trial [0] retry/fail 3", "errors trial [0] fail/fail 0", "quiet cell [0] warn/warn 0",
			"client trial [0] warn/warn 0",
		})
	equal(t, "report", []any{
		p.Reports[0].Tables[0].Measures, p.Reports[0].Tables[0].Baseline == nil, len(p.Reports[0].Plots),
	}, []any{[]string{"direct"}, true, 0})
	whole := load(t, full, pipelines.Options{})
	equal(t, "all measures", digest(t, load(t, full, pipelines.Options{Only: []string{"direct", "proxied"}})),
		digest(t, whole))
	equal(t, "provisions", load(t, full, pipelines.Options{Only: []string{"proxied"}}).Provisions, whole.Provisions[:4])
}

func TestARunsCopyOfThePipelineGivesTheSameDigest(t *testing.T) {
	odd := folder(t, "my bench.txt", smallest+`gate "g" { condition = true }`)
	for _, path := range []string{
		full, "testdata/valid/smallest.hcl", "testdata/valid/spellings.hcl", filepath.Join(odd, "my bench.txt"),
	} {
		p := load(t, path, pipelines.Options{})
		copied := filepath.Join(t.TempDir(), "résultats d'été", "pipeline")
		for _, file := range p.Files {
			write(t, filepath.Join(copied, file.Path), string(file.Content))
		}
		equal(t, path, digest(t, load(t, copied, pipelines.Options{})), digest(t, p))
	}
}

func TestByteOrderMarksAndLineEndingsChangeNothing(t *testing.T) {
	for _, path := range []string{full, "testdata/valid/spellings.hcl"} {
		want := load(t, path, pipelines.Options{})
		dir := t.TempDir()
		for _, file := range want.Files {
			write(t, filepath.Join(dir, file.Path), "\ufeff"+strings.ReplaceAll(string(file.Content), "\n", "\r\n"))
		}
		got := load(t, dir, pipelines.Options{})
		got.Files, got.Dir = want.Files, want.Dir
		equal(t, path, got, want)
	}
}

func TestInputsAreHashedAndSmallLocalOnesCarried(t *testing.T) {
	dir := folder(t,
		"p/main.hcl", smallest+`locals { all = [file("./data/é.txt"), file("data/é.txt"), strlen(file("big.txt")), `+
			`file("../outside.txt"), false ? file("absent") : ""] }`,
		"p/data/e\u0301.txt", "abc", "p/big.txt", strings.Repeat("x", 1<<20+1), "outside.txt", "",
		"p/.#main.hcl", "left by an editor", "p/small.vars.hcl", "not = read")
	p := load(t, filepath.Join(dir, "p"), pipelines.Options{})
	equal(t, "inputs", each(p.Files[1:], func(f plan.File) string {
		return fmt.Sprint(f.Role, " ", f.Path, " ", f.Bytes, " ", f.Content != nil)
	}),
		[]string{"input ../outside.txt 0 false", "input big.txt 1048577 false", "input data/e\u0301.txt 3 true"})
	equal(t, "hash", p.Files[3].SHA256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")

	write(t, filepath.Join(dir, "p/more.hcl"), `locals { copied = file("small.vars.hcl") }`)
	refusal(t, filepath.Join(dir, "p"), pipelines.Options{}, "another ending")
}

func TestAnEndpointsCertificatesAreAnInput(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		t.Fatal(err)
	}
	source := strings.Replace(smallest, `"persistent" "engine" {}`,
		"\"endpoint\" \"e\" {\nurl = \"https://127.0.0.1\"\nca_file = \"ca.pem\"\n}", 1)
	p := load(t, folder(t, "main.hcl", source, "ca.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))), pipelines.Options{})
	equal(t, "file", []string{p.Provisions[0].Endpoint.CAFile, p.Files[1].Path, p.Files[1].Role},
		[]string{"ca.pem", "ca.pem", "input"})
	refusal(t, folder(t, "main.hcl", source, "ca.pem", "text"), pipelines.Options{}, "no certificate")
}

func TestALaterSourceOfAVariableWins(t *testing.T) {
	source := smallest
	for _, name := range []string{"a", "b", "c", "d"} {
		source += fmt.Sprintf("variable %q { default = 0 }\n", name)
	}
	dir := folder(t, "main.hcl", source, "x.vars.hcl", "c = 2\nd = 2\n")
	p := load(t, dir, pipelines.Options{
		Environ:  []string{"ASSAY_VAR_b=1", "ASSAY_VAR_c=1", "ASSAY_VAR_d=1", "ASSAY_VAR_other=1", "a=9"},
		VarFiles: []string{filepath.Join(dir, "x.vars.hcl")}, Vars: []string{"d=3"},
	})
	equal(t, "values", each(p.Variables, func(v plan.Variable) string {
		return fmt.Sprint(v.Value, v.Given)
	}), []string{"0 false", "1 true", "2 true", "3 true"})
}

func TestAnArgumentIsReadByItsVariablesType(t *testing.T) {
	for _, c := range []struct {
		block, text string
		want        any
	}{
		{`default = "x"`, "007", "007"}, {`default = "x"`, `["a"]`, `["a"]`}, {`default = "x"`, "a=b", "a=b"},
		{`default = "x"`, "null", nil}, {`default = "x"`, `"null"`, "null"}, {`default = "x"`, "", ""},
		{`default = 1`, " 1e3", 1000.0}, {`default = false`, "true", true},
		{`type = list(number)`, `[1, "2"]`, []any{1.0, 2.0}}, {
			`default = {}`, `{"a": [true]}`, map[string]any{"a": []any{true}},
		},
		{``, "12", 12.0}, {``, "1.10", "1.10"}, {``, "2024-01-02", "2024-01-02"}, {``, `"12"`, "12"},
	} {
		p := load(t, folder(t, "main.hcl", smallest+`variable "v" { `+c.block+` }`),
			pipelines.Options{Vars: []string{"v=" + c.text}})
		equal(t, c.block+" given "+c.text, p.Variables[0].Value, c.want)
	}
}

func TestAScrapedServerStartsBeforeTheTarget(t *testing.T) {
	source := strings.Replace(smallest, `request "http" {}`,
		"request \"http\" {}\ntargets = [provision.engine]\nscrape \"json\" \"s\" { from = provision.exporter }", 1)
	p := load(t, folder(t, "main.hcl", source+`provision "process" "exporter" { command = ["e", self.port] }`),
		pipelines.Options{})
	equal(t, "order", each(p.Cells[0].Provisions, func(i int) string {
		return p.Provisions[i].Name
	}), []string{"exporter", "engine"})
}

func TestSkipHidesAPointAtWhichTheServerWouldBeInvalid(t *testing.T) {
	source := strings.NewReplacer(
		`"engine" {}`, "\"engine\" {\nblocks = sweep.n\nvars = { most = 2 }\n}",
		`request "http" {}`,
		"request \"http\" {}\nsweep = { n = range(4) }\nskip = sweep.n == 0 || sweep.n > target.vars.most").
		Replace(smallest)
	p := load(t, folder(t, "main.hcl", source), pipelines.Options{})
	equal(t, "blocks", each(p.Provisions, func(p plan.Provision) string {
		return p.Engine["blocks"]
	}), []string{"1", "2"})
}

func TestLoadingLeavesTheFolderAsItWas(t *testing.T) {
	dir := folder(t, "main.hcl", strings.Replace(smallest, `"persistent" "engine" {}`,
		`"process" "p" { command = ["touch", "started", self.port] }`, 1))
	load(t, dir, pipelines.Options{})
	if entries, _ := os.ReadDir(dir); !slices.Equal(each(entries, os.DirEntry.Name), []string{"main.hcl"}) {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestABlockWrittenAsAMapKeepsItsExpressions(t *testing.T) {
	const path, until = `"/jobs/${reply.json.id}"`, `(reply.json.state == "done") || reply.status == 404`
	p := load(t, measuring(t, oneRequest+"request \"job\" {\npoll = { path = "+path+", until = "+until+" }\n}"),
		pipelines.Options{})
	poll := p.Cells[0].Request.Poll
	equal(t, "sources", []string{poll.Path.Source, poll.Until.Source}, []string{path, until})
}

func TestAnActionWhosePathIsNullIsLeftOutWhateverElseItSets(t *testing.T) {
	const warmup = "warmup \"w\" {\nreset {\nmethod = \"POST\"\nbody = \"all\"\n" +
		"path = sweep.flush ? \"/flush\" : null\n}\n}\n"
	dir := measuring(t, oneRequest+"request \"http\" {}\nwarmup = warmup.w\nsweep = { flush = [true, false] }",
		"warmup.hcl", warmup)
	equal(t, "resets", each(load(t, dir, pipelines.Options{}).Cells, func(c plan.Cell) bool {
		return c.Warmup.Reset != nil
	}), []bool{true, false})
}
