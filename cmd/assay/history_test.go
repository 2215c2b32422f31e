package main

import (
	"fmt"
	"testing"
)

const wrkOutput = `Running 10s test @ http://web.example/
  2 threads and 10 connections
  Thread Stats   Avg      Stdev     Max   +/- Stdev
    Latency    10.00ms    1.00ms  20.00ms   90.00%%
    Req/Sec   500.00     30.00   600.00     80.00%%
  %d requests in 10.00s, 1.00MB read
Requests/sec:   %d.00
Transfer/sec:    102.40KB
`

func TestAHistoryOfImportsExitsWithOneWhileARegressionStands(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newLab(t, "")
	args := []string{"history", "main.hcl"}
	for night, perSecond := range []int{1000, 1010, 990, 1000, 730, 735} {
		run := fmt.Sprint("night", night)
		l.write("wrk.txt", fmt.Sprintf(wrkOutput, 10*perSecond, perSecond))
		l.start("assay", "import", "wrk.txt", "--out", run, fmt.Sprint("--label=commit=c", night)).exits(0)
		args = append(args, run)
	}
	l.contains(l.start("assay", args[:6]...).exits(0), "Verdict: no_worse", "main.hcl is no run")
	l.contains(l.start("assay", args...).exits(1), "26.7% lower", "look at what changed with night4 (commit=c4)")
	l.contains(l.start("assay", append(args, "--baseline=night4", "--json")...).exits(0), `"commit": "c4"`)
	l.contains(l.start("assay", "history", "night0", "absent").exits(2), "absent")
}
