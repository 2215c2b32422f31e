package pipelines_test

import (
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/pipelines"
)

const versioned = `
variable "program" { default = "new" }
variable "clients" { default = 1 }
variable "body" { default = "a" }
variable "title" { default = "a" }
variable "key" {
  sensitive = true
  default   = ""
}
provision "process" "store" { command = ["store", self.port] }
provision "process" "it" { command = [var.program, self.port, provision.store.url] }
measure "m" {
  targets = [provision.it]
  sweep   = { arm = ["left", "right"] }
  # repeats
  load "closed" {
    clients  = var.clients
    requests = 1
  }
  request "http" { body = var.body }
}
gate "even" {
  baseline  = { arm = "left" }
  condition = ratio.requests_per_s.low > 0.5
}
report "main" {
  title = var.title
  text "finding" { body = figure("requests_per_s", { arm = "right" }) }
}`

func repeating(t *testing.T, repeats string) string {
	return folder(t, "main.hcl", strings.Replace(versioned, "# repeats", repeats, 1))
}

func TestABaselineDoublesTheCellsAndSharesWhatItLeavesAlone(t *testing.T) {
	p := load(t, repeating(t, `order = "grouped"`), pipelines.Options{Baseline: "program=old", NoWorse: true})
	equal(t, "arms", *p.Arms, plan.Arms{Variable: "program", Baseline: "old", Key: "arm_", NoWorse: true})
	equal(t, "cells", each(p.Cells, func(c plan.Cell) string { return p.Target(&c).Process.Command[0].Reveal() }),
		[]string{"old", "new", "old", "new"})
	equal(t, "provisions", each(p.Provisions, func(p plan.Provision) []int { return p.Needs }), [][]int{nil, {0}, {0}})
	equal(t, "looks", p.Measures[0].StoppingRule().Looks(), []int{4, 6, 8, 12, 16, 24, 32, 48})
	equal(t, "order", p.Measures[0].Order, plan.OrderInterleaved)
	equal(t, "the ratio gate's cells", p.Gates[0].Cells, []int{2, 3})
	equal(t, "its baseline", p.Baseline(&p.Cells[3], p.Gates[0].Baseline).ID, 1)
	equal(t, "the quoted cell", p.CellWith(p.Reports[0].Quotes()[0].Cell).ID, 3)

	p = load(t, repeating(t, "repeats = 5"), pipelines.Options{Baseline: "program=old"})
	equal(t, "its own repeats", p.Measures[0].StoppingRule().Looks(), []int{5})
}

func TestABaselineThatCannotBeJudgedIsRefused(t *testing.T) {
	for baseline, want := range map[string]string{
		"program=new": "usual value too", "title=b": "no server or request", "clients=2": "changes the load",
		"body=b": "what the requests ask for", "progam=old": `"program"`, "clients=many": "--baseline clients",
		"key=a-long-secret": "sensitive",
	} {
		if text := refusal(t, repeating(t, ""), pipelines.Options{Baseline: baseline},
			want); strings.Contains(text, "a-long") {
			t.Errorf("the secret is shown: %s", text)
		}
	}
	refusal(t, repeating(t, "repeats = 1"), pipelines.Options{Baseline: "program=old"}, "one round")
}

func TestARangeOfRepeats(t *testing.T) {
	m := load(t, repeating(t, "repeats = { max = 20, within = 0.05 }"), pipelines.Options{}).Measures[0]
	equal(t, "the range", []any{m.Repeats, *m.Sequential}, []any{20, plan.Sequential{Min: 4, Within: 0.05}})
	for repeats, want := range map[string]string{
		"{ min = 9, max = 8 }": "above its max", "{ min = 1 }": "has a min that", "{ withn = 0.1 }": `"within"`,
		"{ within = 5 }": "has a within that", "{}\norder = \"grouped\"": "round by round",
	} {
		refusal(t, repeating(t, "repeats = "+repeats), pipelines.Options{}, want)
	}
}
