package reports_test

import (
	"bytes"
	"fmt"
	"image/png"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"assay/internal/plan"
)

func keysOf(k string) plan.Selector {
	return plan.Selector{"measure": "serve", "target": "ours", "k": k}
}

// says makes a text in which each %c is a quote.
func says(name, format string, quotes ...plan.Quote) plan.Prose {
	var marks []any
	for i := range quotes {
		marks = append(marks, plan.QuoteMark(i))
	}
	return plan.Prose{Name: name, Body: fmt.Sprintf(format, marks...), Quotes: quotes}
}

// speeds has cells of which "fast" is twice as fast as "slow" and "twin", and "dead" refuses every request.
func speeds(report plan.Report) *campaign {
	c := brief(newPlan(3, []string{"k"}, sweep(nil, "k", "slow", "fast", "twin", "dead")...), nil)
	report.Name = "r"
	c.plan.Reports = []plan.Report{report}
	c.behave = func(cell *plan.Cell, repeat, _ int) (behaviour, bool) {
		return []behaviour{
			{service: 10e6}, {service: 4e6}, {service: time.Duration(8e6 + 1e6*repeat)},
			{service: 10e6, refuseEvery: 1},
		}[cell.ID], true
	}
	return c
}

func TestProseSaysOnlyWhatTheFiguresBearOut(t *testing.T) {
	quote := func(kind, of, over string) plan.Quote {
		q := plan.Quote{Kind: kind, Metric: "latency_p50_ms", Cell: keysOf(of)}
		if over != "" {
			q.Baseline = keysOf(over)
		}
		return q
	}
	run := speeds(plan.Report{Texts: []plan.Prose{says("t", "A %c. B %c slow. C %c slow. D %c. E %c. F %c. G %c slow.",
		quote(plan.QuoteFigure, "slow", ""), quote(plan.QuoteCompared, "fast", "slow"),
		quote(plan.QuoteCompared, "twin", "slow"),
		quote(plan.QuoteRatio, "slow", "fast"), quote(plan.QuoteFigure, "dead", ""),
		quote(plan.QuoteFigure, "left out", ""), quote(plan.QuoteCompared, "dead", "slow"),
	)}, Order: []plan.Placed{{Type: plan.BlockText, Name: "t"}}}).run(t)
	files := wellMade(t, run)
	median := fmt.Sprintf("%.1f", *run.Results.Cells[0].Metrics["latency_p50_ms"].Median)
	matches(t, textOf(elements(parse(t, files["index.html"]), "main")[0]), `A `+median+` ms \(range `,
		`B (59|60|61)[.\d]*% lower \(95% CI [^)]*\) than slow`,
		`C possibly different \([^)]*: too few trials to tell\) than slow`, `D 2\.\d+× \(95% CI`,
		`E \[no value: every request failed\]`, `F \[no value: the run left that measure out\]`,
		`G not shown to be higher or lower \(no request succeeded in a trial\) than slow`)
	matches(t, files["report.md"], `A \[\*\*`+median+` ms\*\*\]\(trials.md#cell-0\)`)
}

func TestMarkupInProseStaysText(t *testing.T) {
	const body = "<script>a()</script>\n\nx <img src=y onerror=z> ![i](https://example.com/i.png) [j](javascript:k) " +
		"[web](https://example.com/a) \x1b[2J\n\n" +
		"| h |\n|---|\n| <b>c</b> |\n\n```\n</code><iframe>\n```\n\n- &lt;object&gt;"
	files := render(t,
		speeds(plan.Report{
			Texts: []plan.Prose{{Name: "t", Title: "<svg onload=x>", Body: body, Headline: true}},
		}).run(t))
	var onGitHub bytes.Buffer
	check(t, goldmark.New(goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(html.WithUnsafe())).Convert([]byte(files["report.md"]), &onGitHub))
	for _, page := range []string{files["index.html"], onGitHub.String()} {
		lacks(t, page, `<script|<iframe|<object|<b>|<svg onload|<img src="?(y|http)|href="javascript`, "\x1b")
		matches(t, page, `<a href="https://example.com/a">web</a>`)
		matches(t, textOf(parse(t, page)), `<script>a\(\)</script>`, `<b>c</b>`, `</code><iframe>`, `<object>`,
			`\[j\]\(javascript:k\)`)
	}
}

func everyPlot() *campaign {
	measures := []string{"serve"}
	return speeds(plan.Report{Plots: []plan.Plot{
		{
			Kind: plan.PlotStacked, Name: "stacked", Measures: measures, X: "k",
			Metrics: []string{"service_mean_ms", "send_lag_mean_ms"},
		},
		{Kind: plan.PlotTradeoff, Name: "tradeoff", Measures: measures, X: "requests_per_s", Y: "latency_p50_ms"},
		{
			Kind: plan.PlotRatio, Name: "ratio", Measures: measures, Metrics: []string{"requests_per_s"},
			Baseline: plan.Selector{"k": "slow"},
		},
		{Kind: plan.PlotDistribution, Name: "distribution", Measures: measures, Of: plan.OfLatency},
		{Kind: plan.PlotTelemetry, Name: "overtime", Measures: measures, Cells: plan.Selector{"k": "fast"}},
	}})
}

func TestEveryKindOfPlotIsDrawnInBothForms(t *testing.T) {
	slow(t)
	files := wellMade(t, everyPlot().run(t))
	for name, label := range map[string]string{
		"stacked": "Send lag mean", "tradeoff": `Throughput \(req/s\)`, "ratio": "k=fast", "distribution": ">p90<",
		"overtime": "Only k = fast|load generator",
	} {
		matches(t, files[name+".svg"], label)
		if size, err := png.DecodeConfig(strings.NewReader(files[name+".png"])); err != nil || size.Width < 800 {
			t.Errorf("%s.png: %+v, %v", name, size, err)
		}
	}
}
