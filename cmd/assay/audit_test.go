package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/artifacts"
	"assay/internal/llmtest"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/internal/stats"
	"assay/pipelines"
	"assay/reports"
)

type auditFinding struct{ Rule, Severity, Where, Message, Why, Fix, Waived string }

// auditFindings gives those that are not waived.
func auditFindings(t *testing.T, audit reports.Audit) []auditFinding {
	t.Helper()
	var out bytes.Buffer
	var result struct{ Findings []auditFinding }
	if err := audit.ShowJSON(&out); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &result); err != nil || result.Findings == nil {
		t.Fatalf("%v in %s", err, &out)
	}
	for _, f := range result.Findings {
		if f.Where == "" || f.Message == "" || f.Why == "" || f.Fix == "" || strings.Contains(f.Message, "%!") {
			t.Errorf("a finding is not whole: %+v", f)
		}
	}
	return slices.DeleteFunc(result.Findings, func(f auditFinding) bool { return f.Waived != "" })
}

func planOfText(t *testing.T, text string) *plan.Plan {
	t.Helper()
	path := filepath.Join(t.TempDir(), "main.hcl")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	p, err := pipelines.Load(path, pipelines.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// inventedTrials gives values by metric, for every cell or, as "TARGET METRIC", for one target's.
// Trials take them in turn.
type inventedTrials map[string][]float64

var healthyTrials = inventedTrials{
	"a output_tokens_per_s": {1000, 1010, 990}, "b output_tokens_per_s": {1205, 1190, 1200},
	"ttft_p99_ms": {50, 90, 60},
	"requests_ok": {400}, "requests_failed": {0}, "input_tokens_mean": {1000}, "output_tokens_mean": {100},
	"client_cpu_pct":    {20},
	"gpu_sm_mhz_median": {1400}, "gpu_temp_max_c": {60}, "gpu_thermal_share": {0}, "gpu_foreign_processes": {0},
	"gpu_util_mean_pct": {95},
}

// inventedRun has healthy trials but for the changes, and every gate passed.
func inventedRun(p *plan.Plan, changes inventedTrials) *artifacts.Run {
	results := &record.Results{}
	for _, cell := range p.Cells {
		series := inventedTrials{}
		for _, given := range []inventedTrials{healthyTrials, changes} {
			for _, key := range slices.Sorted(maps.Keys(given)) {
				if name := strings.TrimPrefix(key, cell.Target+" "); !strings.Contains(name, " ") {
					series[name] = given[key]
				}
			}
		}
		maps.DeleteFunc(series, func(_ string, values []float64) bool { return values == nil })
		repeats, all := p.Measure(cell.Measure).Repeats, inventedTrials{}
		for i := range repeats {
			attempt := record.Attempt{
				ID: len(results.Attempts) + 1, Cell: cell.ID, Repeat: i + 1, Valid: true, Final: true,
				Metrics: map[string]record.Value{},
			}
			for name, values := range series {
				attempt.Metrics[name], all[name] = record.Value{
					Number: &values[i%len(values)],
				}, append(all[name], values[i%len(values)])
			}
			results.Attempts = append(results.Attempts, attempt)
		}
		result := record.CellResult{Cell: cell.ID, Trials: repeats, Metrics: map[string]record.Figure{}}
		for name, values := range all {
			s := stats.Summarise(values)
			figure := record.Figure{Median: &s.Median, Min: &s.Min, Max: &s.Max, N: repeats}
			if s.Median != 0 {
				figure.Spread, figure.RelIQR = new((s.Max-s.Min)/s.Median), new(s.IQR/s.Median)
			}
			result.Metrics[name] = figure
		}
		results.Cells = append(results.Cells, result)
	}
	for _, gate := range p.Gates {
		for _, cell := range gate.Cells {
			results.Gates = append(results.Gates, record.GateResult{Name: gate.Name, Cell: cell, Verdict: record.Pass})
		}
	}
	return &artifacts.Run{Lock: &record.Lock{Plan: p}, Results: results}
}

func TestTheCampaignsAuditAsTheirSourcesDeserve(t *testing.T) {
	t.Parallel()
	// Every error and warning, each with some of its evidence.
	for campaign, want := range map[string][]string{
		"demo": nil, "http": nil,
		"persistent-kernel": {"connections warning: 288 and not 300"},
		"fleet-capacity": {"no-clock warning: published.capacity", "single-run warning: published.capacity",
			"within-noise warning: 1.4%"},
		"batching-delay": {
			"no-clock warning: published.delays", "single-run warning: published.delays",
			"within-noise warning: (delay_ms=5 against delay_ms=1): requests_per_s differs by 0.85% (3,904 against " +
				"3,871), on a single trial. published.delays (delay_ms=5 against delay_ms=0)",
		},
		"thermal": {"throttled error: 360 MHz of 2040 and 87 °C", "no-clock warning: rate=8", "throttled warning: 49%",
			"spread warning: 10.0 to 14.9"},
		"llm-serving": {
			"timing-point error: published.c50_ttft", "load-mismatch error: 1 against 50",
			"load-mismatch error: batch against closed",
			"omitted-arm error: 781.3, but vllm in published.c50_batch has 1,032.0",
			"no-clock warning: L4", "spread warning: 520 to 730", "within-noise warning: 617.6 against 594.7",
			"precision-mismatch warning: f16 against q8_0",
			"external-figure warning: max", "load-label warning: published.c50_ttft",
			"arithmetic warning: 6.13 and not 6.2",
		},
	} {
		dir := t.TempDir()
		if _, err := pipelines.Init(campaign, dir); err != nil {
			t.Fatal(err)
		}
		if changed, err := pipelines.Format(dir, false); changed != nil || err != nil {
			t.Errorf("%s is not formatted: %v, %v", campaign, changed, err)
		}
		p, err := pipelines.Load(dir, pipelines.Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := slices.DeleteFunc(auditFindings(t, reports.AuditPlan(p)), func(f auditFinding) bool {
			return f.Severity == "note" && f.Rule != "arithmetic"
		})
		if !slices.EqualFunc(got, want, auditFinding.is) {
			t.Errorf("%s has\n%+v\nwant\n%q", campaign, got, want)
		}
	}
}

// is compares with "RULE SEVERITY: some of the message".
func (f auditFinding) is(want string) bool {
	kind, evidence, _ := strings.Cut(want, ": ")
	return kind == f.Rule+" "+f.Severity && strings.Contains(f.Message, evidence)
}

func TestARunIsNotBlamedForTheTablesThatItQuotes(t *testing.T) {
	t.Parallel()
	p := planOfText(t, carefulPipeline+strings.Replace(carefulTable, `"1.20"`, `"2.40"`, 1))
	if errors := reports.AuditPlan(p).Errors(); errors != 1 {
		t.Errorf("the pipeline has %d errors", errors)
	}
	audit := reports.AuditRun(inventedRun(p, nil))
	var page strings.Builder
	if err := audit.Show(&page); err != nil {
		t.Fatal(err)
	}
	own, quoted, _ := strings.Cut(page.String(), "not about this run")
	if audit.Errors() != 0 || !strings.Contains(own, "no findings") || !strings.Contains(quoted, "arithmetic (error)") {
		t.Error(page.String())
	}
}

func TestTheAuditSeesASecondRunMeasureTheCacheOfTheFirst(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  targets = [provision.it]
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 3
  }
  request "openai" {
    input_tokens         = 400
    shared_prefix_tokens = 100
    output_tokens        = 4
  }
}`)
	l.serveLLM(llmtest.Config{PrefixCache: true})
	for _, c := range [][2]string{{"first", ""}, {"second", "error"}} {
		l.startRun(c[0], "--seed=1").exits(map[string]int{"second": 1}[c[0]])
		severity := ""
		for _, f := range auditFindings(t, reports.AuditRun(l.open(c[0]))) {
			if f.Rule == "cache-reuse" {
				severity = f.Severity
			}
		}
		l.equal("cache-reuse in the "+c[0]+" run", severity, c[1])
	}
}
