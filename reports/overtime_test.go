package reports_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/internal/version"
)

// troubled has a steady cell, and one whose TTFT climbs from 48 to 127 ms while it stalls for 400 ms every 5 s.
func troubled() *campaign {
	c := serving()
	c.gpu, c.amend = true, func(lock *record.Lock) { lock.Tool.Version = version.Number }
	for i := range c.plan.Cells {
		cell := &c.plan.Cells[i]
		cell.Params["users"], cell.SLO = float64(8*(i+1)), nil
		cell.Load.Clients, cell.Load.Duration = 8<<i, seconds(20)
		cell.Scrapes = []plan.Scrape{{Kind: plan.ScrapePrometheus, Name: "server", From: "ours", Interval: seconds(1)}}
	}
	c.behave = func(cell *plan.Cell, _, _ int) (behaviour, bool) {
		return behaviour{mhz: 1800, rows: func(window record.Window) ([]record.Request, []record.Counter) {
			return c.scripted(window, cell.Load.Clients, cell.ID == 1), queueDepths(window)
		}}, true
	}
	return c
}

func (c *campaign) scripted(window record.Window, clients int, troubled bool) (rows []record.Request) {
	after := func(now, work int64) int64 {
		if untilStall := 5e9 - (now-window.Start+3e9)%5e9; troubled && untilStall <= work {
			work += 400e6
		}
		return now + work
	}
	for client := range clients {
		for due := window.Start; due < window.End; due = rows[len(rows)-1].End {
			ttft := 45e6 + c.random.Int64N(6e6)
			if troubled {
				ttft += (due - window.Start) * 79 / 20_000
			}
			x, now := record.NewExchange(), after(due, ttft)
			x.InputTokens, x.OutputTokens, x.RequestID = 100, 8, fmt.Sprint("chatcmpl-<", len(rows))
			for range x.OutputTokens {
				x.Chunks = append(x.Chunks, record.Chunk{Time: now, Tokens: 1, Bytes: 4})
				now = after(now, 18e6+c.random.Int64N(4e6))
			}
			rows = append(rows, record.Request{
				InputID: int64(len(rows)), Phase: record.PhaseMeasure, Status: 200, Client: int32(client),
				Due: due, Sent: due, FirstByte: due + 1e6, End: now, Exchange: x,
			})
		}
	}
	slices.SortStableFunc(rows, func(x, y record.Request) int { return cmp.Compare(x.End, y.End) })
	return rows
}

func queueDepths(window record.Window) (rows []record.Counter) {
	for second := range int64(20) {
		for _, series := range []record.Named{
			{Name: `vllm:num_requests_waiting{model="m"}`, Value: float64(second)},
			{Name: "vllm:prompt_tokens_total", Value: float64(second)}, {Name: "vllm:blocks", Value: 7},
		} {
			rows = append(rows, record.Counter{
				Time: window.Start + second*1e9, Scrape: "server", Moment: record.MomentDuring,
				Series: series.Name, Value: series.Value,
			})
		}
	}
	return rows
}

func TestAClimbAndStallsReachTheFirstScreen(t *testing.T) {
	slow(t)
	c := troubled()
	c.plan.Reports = []plan.Report{{Name: "main", Plots: []plan.Plot{
		{Kind: plan.PlotOverTime, Name: "calm", Measures: []string{"serve"}, Cells: plan.Selector{"users": 8.0}},
		{Kind: plan.PlotLine, Name: "line", Measures: []string{"serve"}, X: "users", Y: "ttft_p50_ms"},
	}}}
	run := c.run(t)
	files := wellMade(t, run)
	const climb = `in measure.serve \(users=16\): ` +
		`median TTFT climbs from 5\d\.\d ms early in the window to 12\d ms late`
	const stalls = `in measure.serve \(users=16\): ` +
		`all requests pause for about 4[01]0 ms every 5 s, 8 times in 2 of 2 trials`
	matches(t, files["report.md"], `\*\*Passed, with warnings\.\*\*.*\n>\n> - \[Not steady\]\(over-time.md\) `+climb+
		`.*\n> - \[Stalls\]\(over-time.md\) `+stalls)
	matches(t, show(t, run), "not-steady", "Stalls in")
	matches(t, files["unsteady.svg"], "users=16", "TTFT, running median", "Requests in flight", "Output .tokens/s.",
		"server: vllm:num_requests_waiting", ">SM clock", "all requests paused")
	lacks(t, files["unsteady.svg"], "prompt_tokens_total", "vllm:blocks")
	matches(t, files["calm.svg"], "users=8")
	lacks(t, files["calm.svg"], "all requests paused")

	slowest := tablesOf(t, files["over-time.html"])
	if len(slowest) != 2 || len(slowest[0]) != 1+10 {
		t.Fatalf("got %q", slowest)
	}
	matches(t, slowest[0].at(t, "6", "Latency"), `^6\d\d met a stall$`)
	matches(t, slowest[0].at(t, "6", "In flight"), "^16$")
	matches(t, slowest[0].at(t, "6", "Server’s request id"), `^chatcmpl-<\d+$`)

	t.Run("a marker, a heading and a figure explain themselves", func(t *testing.T) {
		matches(t, files["line.svg"], `<title>users=8: TTFT p50 4\d\.\d+ ms \(range [\d.]+–[\d.]+, n = 2\)</title>`)
		matches(t, files["index.html"], `<th class="n" tabindex="0" title="[^"]+">TTFT p50`, "assay verify RUN",
			`href="index.html#audit"`)
		matches(t, files["trials.md"], `(?s)users=8\n.*\b8 clients.*users=16\n.*\b16 clients`)
		lacks(t, files["trials.md"], "8 or 16")
	})
	t.Run("a waiver takes a finding off the first screen", func(t *testing.T) {
		run.Lock.Plan.Waivers = []plan.Waiver{{Rule: "stalls", Reason: "It collects garbage."}}
		lacks(t, show(t, run), "Stalls in")
	})
}

func TestExportedRequestsGiveTheFiguresAndATraceThatNests(t *testing.T) {
	slow(t)
	run := troubled().run(t)
	var out bytes.Buffer
	check(t, run.Export(&out, "csv", "requests"))
	rows, err := csv.NewReader(&out).ReadAll()
	check(t, err)
	field := func(row []string, name string) string { return row[slices.Index(rows[0], name)] }
	for _, attempt := range run.Results.Attempts {
		own := slices.DeleteFunc(slices.Clone(rows), func(row []string) bool {
			return field(row, "attempt_id") != fmt.Sprint(attempt.ID)
		})
		matches(t, field(own[0], "target")+field(own[0], "sweep_users"), fmt.Sprint("^ours", 8<<attempt.Cell, "$"))
		for _, time := range []string{"latency", "ttft", "tpot"} {
			var sum float64
			for _, row := range own {
				ms, err := strconv.ParseFloat(field(row, time+"_ms"), 64)
				check(t, err)
				sum += ms
			}
			if got, want := sum/float64(len(own)), *attempt.Metrics[time+"_mean_ms"].Number; math.Abs(got-want) > 1e-6 {
				t.Errorf("the rows of attempt %d give a mean %s of %v, and its figure is %v", attempt.ID,
					time, got, want)
			}
		}
	}

	type event struct {
		Name, Ph          string
		Pid, Tid, Ts, Dur int64
	}
	var trace struct{ TraceEvents []event }
	check(t, run.Export(&out, "trace", ""))
	check(t, json.Unmarshal(out.Bytes(), &trace))
	counts, processOf, enclosing := map[string]int{}, map[int64]int64{}, map[int64][]int64{}
	slices.SortStableFunc(trace.TraceEvents, func(a, b event) int { return cmp.Compare(a.Ts, b.Ts) })
	for _, e := range trace.TraceEvents {
		counts[e.Name]++
		ends := slices.DeleteFunc(enclosing[e.Tid], func(end int64) bool { return end <= e.Ts })
		if e.Ph == "X" && len(ends) > 0 && (e.Name == "request" || e.Ts+e.Dur > slices.Min(ends)) ||
			cmp.Or(processOf[e.Tid], e.Pid) != e.Pid {
			t.Fatalf("%+v does not fit its thread", e)
		}
		enclosing[e.Tid], processOf[e.Tid] = append(ends, e.Ts+e.Dur), e.Pid
	}
	if counts["request"] != len(rows)-1 || counts["tokens"] != len(rows)-1 || counts["stall"] != 8 ||
		counts["thread_name"] != 2*(1+8+1+16) || counts["gpu_sm_mhz"] == 0 ||
		counts[`vllm:num_requests_waiting{model="m"}`] != 4*20 {
		t.Errorf("%d requests give the events %v", len(rows)-1, counts)
	}
}
