package pipelines_test

import (
	"testing"

	"assay/internal/plan"
	"assay/pipelines"
)

const reported = `
provision "persistent" "engine" {}

measure "closed" {
  sweep = { users = [1, 2], path = ["/light", "/heavy"] }
  load "closed" {
    clients  = sweep.users
    duration = "1s"
  }
  request "http" { path = sweep.path }
}

report "r" {
  plot "tradeoff" "frontier" { cells = { path = "/heavy" } }
  text "said" { body = upper("a ${ratio("requests_per_s", { users = 2, path = "/heavy" }, { users = 1 }, "short")} b") }
  text "unsaid" { body = "" }
  table "all" {}
}
`

func TestProseKeepsItsPlaceAndNamesWholeCells(t *testing.T) {
	report := load(t, folder(t, "main.hcl", reported), pipelines.Options{}).Reports[0]
	cell := func(users float64) plan.Selector {
		return plan.Selector{"measure": "closed", "target": "engine", "users": users, "path": "/heavy"}
	}
	equal(t, "texts", report.Texts, []plan.Prose{{
		Name: "said", Body: "A " + string(plan.QuoteMark(0)) + " B",
		Quotes: []plan.Quote{{Kind: "ratio", Metric: "requests_per_s", Cell: cell(2), Baseline: cell(1), Short: true}},
	}})
	equal(t, "order", each(report.Order, func(p plan.Placed) string {
		return p.Name
	}), []string{"frontier", "said", "unsaid", "all"})
	equal(t, "axes", []string{report.Plots[0].X, report.Plots[0].Y}, []string{"requests_per_s", "latency_p99_ms"})
}
