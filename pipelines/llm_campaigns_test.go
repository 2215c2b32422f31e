package pipelines_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/pipelines"
)

func commandOf(p *plan.Plan, measure, target string) string {
	cells := p.CellsOf(measure)
	cell := cells[slices.IndexFunc(cells, func(c *plan.Cell) bool { return c.Target == target })]
	return strings.Join(each(p.Target(cell).Process.Command, plan.Text.Reveal), " ")
}

func TestTheServingCampaignHasThePublishedCellsAndFlags(t *testing.T) {
	dir := initialised(t, "llm-serving")
	p := load(t, dir, pipelines.Options{})
	shapes := func(measure string) []string {
		return each(p.CellsOf(measure), func(c *plan.Cell) string {
			return fmt.Sprint(c.Load.Clients, c.Load.Requests, c.Request.OpenAI.InputTokens.Max,
				c.Request.OpenAI.OutputTokens.Max, c.Request.OpenAI.SharedPrefixTokens)
		})
	}
	equal(t, "serving", shapes("serving"),
		[]string{"8 64 1024 256 0", "16 64 1024 256 0", "32 64 1024 256 0", "8 64 4096 512 0"})
	equal(t, "sonnet", shapes("sonnet")[3], "50 500 550 256 200")
	large := p.Target(p.CellsOf("sonnet")[0]).Engine
	equal(t, "large", []string{large["model"], large["weights"], large["max_batch"], large["prefix_cache"]},
		[]string{"hf:google/gemma-3-27b-it", "f16", "50", "false"})

	p = load(t, dir, pipelines.Options{Vars: []string{
		`arms=["decoder", "llama-server", "vllm", "sglang"]`, "model=hf:a/b@v1", `flags={ vllm = ["--enforce-eager"] }`,
	}})
	assertSound(t, p)
	for _, c := range [][3]string{
		{"serving", "llama-server", "-ngl 99 --parallel 32 -c 163840"},
		{"sonnet", "llama-server", "--parallel 50 -c 41600"},
		{"sonnet", "vllm", "--no-enable-prefix-caching"},
		{"sonnet", "vllm", "--max-model-len 1024"}, {"decode", "vllm", "serve a/b "},
		{"decode", "sglang", "--revision v1"},
		{"decode", "vllm", " --enforce-eager"}, {"decode", "vllm", "--dtype bfloat16"},
		{"decode", "sglang", "--dtype bfloat16"},
	} {
		if command := commandOf(p, c[0], c[1]); !strings.Contains(command, c[2]) {
			t.Errorf("%s lacks %s", command, c[2])
		}
	}
}

func TestADisabledMeasureTakesItsServersGatesAndTablesWithIt(t *testing.T) {
	dir := initialised(t, "llm-serving")
	p := load(t, dir, pipelines.Options{Vars: []string{"large=false"}})
	assertSound(t, p)
	equal(t, "measure, and only", []any{p.Measure("sonnet") == nil, p.Only == nil}, []any{true, true})
	equal(t, "large model", slices.ContainsFunc(p.Provisions, func(v plan.Provision) bool {
		return strings.Contains(v.Engine["model"], "gemma")
	}), false)
	equal(t, "table", slices.ContainsFunc(p.Reports[0].Tables, func(table plan.Table) bool {
		return table.Name == "sonnet"
	}), false)
	refusal(t, dir, pipelines.Options{Vars: []string{"large=false"}, Only: []string{"sonnet"}},
		"--only cannot name this measure")
	refusal(t, folder(t, "main.hcl", strings.Replace(smallest, `request "http" {}`,
		"request \"http\" {}\nenabled = false", 1)), pipelines.Options{}, "is false for every measure")
}

func TestTheThermalCampaignHasThePublishedControls(t *testing.T) {
	p := load(t, initialised(t, "thermal"), pipelines.Options{Vars: []string{"lock_sm_mhz=900"}})
	cell := p.CellsOf("graphs")[0]
	equal(t, "method", []any{
		p.TelemetryInterval, cell.Warmup.CoolBelowC, cell.Warmup.MaxWait, p.Measure("graphs").Repeats,
	}, []any{seconds(1), 72.0, seconds(900), 3})
	retried := slices.DeleteFunc(p.TrialGates(cell.ID), func(g *plan.Gate) bool {
		return g.OnFail != plan.OnRetry || g.Retries != 3
	})
	equal(t, "gates that retry", each(retried, func(g *plan.Gate) string {
		return g.Name
	}), []string{"clock", "clock_lock"})
	equal(t, "rates", each(p.CellsOf("overload"), func(c *plan.Cell) float64 {
		return c.Load.Rate
	}), []float64{4, 8, 16})
}
