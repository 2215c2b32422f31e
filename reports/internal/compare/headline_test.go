package compare

import (
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"assay/internal/record"
)

func TestTheHeadlineSaysWhatChangedAndWhatToDo(t *testing.T) {
	noisy := []float64{80, 90, 100, 100, 110, 125}
	steady, incomplete := runOf(around(100), around(100)), runOf(around(100), around(100))
	incomplete.Results.Status = record.StatusIncomplete
	for _, c := range []struct {
		before, after Run
		options       Options
		want          string
	}{
		{steady, runOf(around(50), around(127)), Options{}, `^Latency p50 \(serve: it, users=2\) is 27.0% higher ` +
			`\(95% interval: \+25.8% to \+28.2%\), which is worse by more than the 10% allowed: find the cause`},
		{steady, runOf(around(120), around(130)), Options{}, `users=2. is 30.0% higher .*, like 1 other figure: find`},
		{steady, runOf(around(100), around(50)), Options{}, `50% lower .* better .*: if you expected that`},
		{steady, runOf(around(50), around(104)), Options{NoWorse: true},
			`^No figure got worse.*users=2. is 4.0% higher`},
		{steady, runOf(around(94), around(104)), Options{},
			`^No figure changed.*users=1. is 6.0% lower \(90% interval`},
		{steady, runOf(around(100), noisy), Options{},
			`may not be within.*: measure the new side again, with \d+ repeats`},
		{runOf(noisy), runOf(around(100)), Options{}, `: measure both sides again, with \d+ repeats each`},
		{steady, runOf(around(100), around(110.01)), Options{}, `too close to the tolerance, so .*widen the tolerance`},
		{steady, runOf(noisy, []float64{100}), Options{}, `users=2. could not be judged.*: in the new run, one trial`},
		{steady, incomplete, Options{}, `^There is no verdict .*: the new run is incomplete.*; finish it`},
		{steady, runOf(around(100), around(100)).onCards("H100"), Options{}, `not measured alike`},
		{steady, runOf(around(50), around(100)).onCards("H100"), Options{AcrossDevices: true}, `50% lower.*machines`},
		{runOf([]float64{0, 0}), runOf([]float64{0, 0}), Options{}, `nothing to do\.$`},
		{runOf(), runOf(), Options{}, `^Nothing was compared`},
	} {
		result := Runs(c.before, c.after, c.options)
		got := result.Headline().String()
		if !regexp.MustCompile(c.want).MatchString(got) || strings.Contains(got, ". ") {
			t.Errorf("got %q, want one sentence like %s", got, c.want)
		}
		if lines := strings.Split(result.Summary().Terminal(0), "\n"); lines[3] != got {
			t.Errorf("the comparison opens with %q", lines[3])
		}
	}
}

func TestACommentFitsAndKeepsUsersTextInert(t *testing.T) {
	const typed = "@ada #12 GH-3 </details><img src=x> ![a](b) `|` https://example.com"
	var olds, news [][]float64
	for range 900 {
		olds, news = append(olds, around(100)), append(news, around(100))
	}
	news[899] = around(200)
	before, after := runOf(olds...), runOf(news...)
	after.Lock.Plan.Name, after.Lock.Labels = typed, record.Labels{"title": typed}
	after.Lock.Machines[0].Kernel = typed
	comment := Runs(before, after, Options{}).Comment()
	if len(comment) > 65536 || len(comment) < 40000 {
		t.Errorf("the comment has %d bytes", len(comment))
	}
	var rendered strings.Builder
	github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := github.Convert([]byte(comment), &rendered); err != nil {
		t.Fatal(err)
	}
	page := rendered.String()
	outsideCode := regexp.MustCompile(`<code>[^<]*</code>`).ReplaceAllString(page, "")
	if found := regexp.MustCompile(`@ada|#12|GH-3|<img|<a `).FindString(outsideCode); found != "" {
		t.Errorf("the comment has %s", found)
	}
	open, folded, _ := strings.Cut(page, "<details>")
	if !strings.Contains(open, "users=900") || strings.Contains(open, "<table") ||
		!strings.Contains(folded, "users=900") ||
		!strings.Contains(folded, "no room for the other") ||
		strings.Count(page, "<details>") != 3 || strings.Count(page, "</details>") != 3 {
		t.Errorf("got %.3000s", page)
	}
}
