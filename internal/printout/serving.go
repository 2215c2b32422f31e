package printout

import (
	"regexp"
	"strings"

	"assay/internal/metric"
)

var (
	servingBanner = regexp.MustCompile(`=+ Serving Benchmark Result =+$`)
	servingEnd    = regexp.MustCompile(`^={10,}$`)
	// servingRule is the title of a section. Only the lines of the timings' own sections are figures of the requests.
	servingRule = regexp.MustCompile(`^-*([A-Za-z][^:]*?)-+$`)
	servingLine = regexp.MustCompile(`^([A-Za-z][^:]{0,60}):\s+(\S.{0,40})$`)
	wholeValue  = regexp.MustCompile(`\.\d\d$`)
)

// Retokenized is SGLang's own count of the tokens in the text of the replies.
const Retokenized = "output_tokens_retokenized"

// servingSummaries reads what vLLM's client prints, and those that began as copies of it: SGLang's and InferenceX's.
func servingSummaries(text string) (results []*Result) {
	if !strings.Contains(text, "Serving Benchmark Result") {
		return nil
	}
	lastLine := strings.Count(text, "\n") + 1 // it has no end
	// vLLM prints the rate and the cap before it starts.
	var before [][]string
	var open *Result
	var lines [][]string
	finish := func(unfinished bool) {
		if open != nil {
			open.Unfinished = unfinished
			open.readServing(lines)
			results = append(results, open)
		}
		open, lines = nil, nil
	}
	for number, line := range Lines(text) {
		line = strings.TrimLeft(line, "> \t")
		labelled := servingLine.FindStringSubmatch(line)
		switch {
		case servingBanner.MatchString(line):
			finish(true)
			open, lines, before = &Result{Tool: "vllm", Line: number}, before, nil
		case open == nil && labelled != nil:
			switch labelled[1] {
			case "Traffic request rate":
				before = [][]string{labelled}
			case "Maximum request concurrency":
				before = append(before[:min(len(before), 1)], labelled)
			}
		case servingEnd.MatchString(line):
			finish(false)
		case labelled != nil && (number < lastLine || wholeValue.MatchString(line)):
			lines = append(lines, labelled)
		case !servingRule.MatchString(line) && !strings.HasSuffix(line, ":"):
			finish(true)
		}
	}
	finish(true)
	return results
}

func (r *Result) readServing(lines [][]string) {
	unpaced := false
	for _, line := range lines {
		label, text := line[1], line[2]
		switch h := ReadHeading(label); {
		case label == "Backend":
			r.Tool = "sglang"
			r.Set("client_backend", text)
		case label == "Total generated tokens (retokenized)":
			r.Tool = "sglang"
			r.add(Heading{Role: IsFigure, Name: Retokenized}, label, text)
		case h.Name == "rate" && text == "trace":
			r.Set("load", text)
		case h.Name == "rate":
			unpaced = !r.setCount(h.Name, text)
		case h.Name == "clients" && label != "Concurrency": // which is SGLang's mean
			r.setCount(h.Name, text)
		case h.Name == metric.RequestsOK:
			r.add(h, label, strings.Split(text, "/")[0])
		case !r.add(h, label, text):
			r.Unread = append(r.Unread, label)
		}
	}
	if r.Get("load") == nil {
		r.setLoad(unpaced)
	}
	ok, _ := r.Figure(metric.RequestsOK)
	if failed, counted := r.Figure(metric.RequestsFailed); counted && ok.Value+failed.Value > 0 {
		r.Set("requests", ok.Value+failed.Value)
	}
}
