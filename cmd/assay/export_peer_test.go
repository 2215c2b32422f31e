//go:build peers

package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestPeerDuckDBAndBenchstatReadTheExports(t *testing.T) {
	t.Parallel()
	l := newLab(t, `
provision "process" "it" { command = ["mock", self.port] }
measure "m" {
  sweep = { model = ["gpt-2", "a b"] }
  load "closed" {
    clients  = 2
    requests = 100
  }
  request "http" {
    headers = { model = sweep.model }
    extract = ["count"]
  }
}`)
	l.startRun("run").exits(0)
	for _, table := range []string{"figures", "trials", "attempts", "requests", "telemetry"} {
		for _, ending := range []string{".csv", ".json", ".parquet"} {
			l.start("assay", "export", "run", "--table", table, "--out", table+ending).exits(0)
		}
	}
	l.contains(l.python("exports.py", "run"), `"attempts": 12, "requests": 1200`)

	l.start("assay", "export", "run", "--out", "run.bench").exits(0)
	table := l.start("benchstat", "-format=csv", "run.bench").exits(0)
	_, rates, _ := strings.Cut(table, ",requests_per_s,")
	_, row, _ := strings.Cut(rates, "M/target=it/model=gpt%2D2,")
	var median float64
	_, err := fmt.Sscanf(row, "%g,", &median)
	l.check(err)
	l.equal("benchstat's median", fmt.Sprintf("%.9g", median),
		fmt.Sprintf("%.9g", *l.show("run").Cells[0].Metrics["requests_per_s"].Median))
}
