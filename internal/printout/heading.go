package printout

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
)

// Role is what a column holds.
type Role int

// The roles.
const (
	IsUnknown Role = iota
	IsFigure
	IsSetting
)

// Heading is what the heading of a column, or the label of a line, means.
type Heading struct {
	Role Role
	// Name is a metric's, a method key's or plan.KeyTarget. A time's has no unit yet, as in ttft_p50.
	// That of an unknown heading is made from its words.
	Name string
	// Unit is the one that it states: ms, s, us, %, tok/s, req/s, or none.
	Unit string
	// Or is the setting that it may name instead, as "RPS" may be the offered rate.
	Or string

	isTime bool
}

// units are tried in order.
var units = []struct {
	name    string
	pattern *regexp.Regexp
}{
	{"tok/s", regexp.MustCompile(` (?:(?:tok(?:en)?s?|t) ?(?:/|per) ?s(?:ec(?:ond)?)?|tps) `)},
	{"req/s", regexp.MustCompile(` (?:req(?:uest)?s? ?(?:/|per) ?s(?:ec(?:ond)?)?|rps|qps) `)},
	{"ms", regexp.MustCompile(` (?:ms|msecs?|milliseconds?)(?: ?/ ?tok(?:en)?)? `)},
	{"us", regexp.MustCompile(` (?:us|µs|μs|microseconds?) `)},
	{"s", regexp.MustCompile(` (?:s|secs?|seconds) `)},
	{"%", regexp.MustCompile(` % `)},
}

// cutUnit takes a text in lower case with a space at each end.
func cutUnit(text string) (unit, rest string) {
	for _, u := range units {
		if u.pattern.MatchString(text) {
			return u.name, u.pattern.ReplaceAllString(u.pattern.ReplaceAllString(text, " "), " ")
		}
	}
	return "", text
}

var (
	asides    = regexp.MustCompile(`\(excl[^)]*\)|(?:lower|higher) is better|\bcurrent\b|\baggregate\b`)
	notInWord = regexp.MustCompile(`[^\pL\pN%/.#]+|\.(?:\s|$)`)
	statistic = regexp.MustCompile(
		` (mean|avg|average|median|mdn|max|min|p\d\d(?:\.\d+)?|\d\d(?:\.\d+)?(?:th)? ?(?:%ile|percentile|%)) `)
	percentile = regexp.MustCompile(`\d[\d.]*`)
	notInName  = regexp.MustCompile(`[^a-z0-9]+`)
)

// phrases gives a name for each of its spellings, which commas part.
func phrases(spellings map[string]string) map[string]string {
	names := map[string]string{}
	for name, list := range spellings {
		for spelling := range strings.SplitSeq(list, ",") {
			names[strings.TrimSpace(spelling)] = name
		}
	}
	return names
}

// The rates that the catalogue lacks. A source that says only "tokens a second" may count prompts or not.
const (
	TokensPerS      = "tokens_per_s"
	TotalTokensPerS = "total_tokens_per_s"
)

var (
	timings = phrases(map[string]string{
		metric.TTFT: "ttft, time to first token, first token latency, time to first token ttft, ttft latency",
		metric.TPOT: "tpot, time per output token, time per output token tpot",
		metric.ITL:  "itl, inter token latency, inter token latency itl",
		metric.Latency: `latency, e2e, e2el, e2e latency, end to end latency, end to end, request latency, req latency,
			e2e request latency, response time`,
	})
	// rates go by the unit and the words. A phrase that names its unit needs none.
	rates = map[string]map[string]string{
		"tok/s": phrases(map[string]string{
			metric.OutputTokensPerS: `output, out, output throughput, output token throughput, output tput, generation,
				generation throughput, generated, output tokens, throughput output, total output`,
			metric.InputTokensPerS: "input, input throughput, input token throughput, prompt, prompt throughput",
			TotalTokensPerS:        "total, tot, total throughput, total token throughput, total tput",
			TokensPerS:             ", throughput, token throughput, tput",
		}),
		"req/s": phrases(map[string]string{metric.RequestsPerS: ", throughput, request throughput, achieved"}),
		"": phrases(map[string]string{
			metric.OutputTokensPerS: "output token throughput, output throughput",
			metric.InputTokensPerS:  "input token throughput",
			TotalTokensPerS:         "total token throughput",
			metric.RequestsPerS:     "request throughput",
		}),
	}
	counts = phrases(map[string]string{
		metric.RequestsOK:        "successful requests, completed, completed requests, request count requests",
		metric.RequestsFailed:    "failed requests, failed, errors, failures, # fails",
		metric.InputTokensTotal:  "total input tokens, total prompt tokens",
		metric.OutputTokensTotal: "total generated tokens, total output tokens",
	})
	windows = phrases(map[string]string{
		metric.WindowS: "benchmark duration, duration, total duration, time, total time",
	})
	// Early releases of SGLang print "reqeuest".
	settings = phrases(map[string]string{
		plan.KeyTarget: `target, engine, inference engine, framework, backend, server, system, gateway, implementation,
			runtime, arm`,
		"clients": `concurrency, conc, max concurrency, max request concurrency, maximum request concurrency, clients,
			max reqeuest concurrency,
			users, concurrent users, concurrent requests, connections`,
		"rate":     "rate, request rate, traffic request rate, request rate configured, offered, offered rate",
		"requests": "requests, num prompts, prompts, number of prompts, num requests, # requests, total requests",
		"input_tokens": "isl, input len, input length, input tokens, prompt tokens, prompt len, " +
			"prompt length, tokens in",
		"output_tokens": "osl, output len, output length, output tokens, generated tokens, tokens out",
		"device":        "device, gpu, hardware, gpu type",
		"gpus":          "gpus, # gpus, num gpus, gpu count",
		"model":         "model, model name",
		"precision":     "precision, dtype, quantization",
		"version":       "version",
	})
)

// ReadHeading knows a heading only if it knows all of its words, so that "TTFT gain" is no TTFT.
func ReadHeading(text string) Heading {
	spaced := " " + notInWord.ReplaceAllString(asides.ReplaceAllString(strings.ToLower(text), " "), " ") + " "
	unit, rest := cutUnit(spaced)
	words := strings.Join(strings.Fields(rest), " ")
	h := Heading{Role: IsFigure, Unit: unit}
	switch {
	case rates[unit][words] != "":
		h.Name = rates[unit][words]
		if unit == "req/s" && words == "" && !strings.Contains(strings.ToLower(text), "current") {
			h.Or = "rate"
		}
	case unit == "" && counts[words] != "":
		h.Name = counts[words]
	case (unit == "s" || unit == "" && words != "time") && windows[words] != "":
		h.Name = metric.WindowS
	case words == "error rate" && (unit == "%" || unit == ""):
		h.Name = metric.ErrorRate
	case settings[words] != "" && (unit == "" || unit == "req/s" && settings[words] == "rate"):
		h.Role, h.Name = IsSetting, settings[words]
	default:
		h.Name, h.isTime = timeName(rest, unit)
	}
	if h.Name == "" {
		h.Role, h.Name = IsUnknown, identifier(words)
	}
	return h
}

var msShift = map[string]int{"ms": 0, "s": 3, "us": -3}

// timeName gives "" unless the words are a timing, a statistic, or both.
func timeName(rest, unit string) (name string, isTime bool) {
	if _, ofTime := msShift[unit]; !ofTime && unit != "" {
		return "", false
	}
	stat := strings.TrimSpace(statistic.FindString(rest))
	words := strings.Join(strings.Fields(strings.Replace(rest, " "+stat+" ", " ", 1)), " ")
	timing := timings[words]
	if words == "" && stat != "" && (unit != "" || percentile.MatchString(stat)) {
		timing = metric.Latency
	}
	if digits := percentile.FindString(stat); digits != "" {
		stat = "p" + strings.ReplaceAll(digits, ".", "")
	}
	stat = cmp.Or(map[string]string{"avg": "mean", "average": "mean", "median": "p50", "mdn": "p50"}[stat], stat)
	if timing == "" {
		return "", false
	}
	return strings.TrimSuffix(timing+"_"+stat, "_"), true
}

// identifier makes some words fit to name a column. It gives "" for none.
func identifier(words string) string {
	const longest = 40
	name := strings.Trim(notInName.ReplaceAllString(strings.ReplaceAll(words, "/", " per "), "_"), "_")
	if name != "" && name[0] <= '9' {
		name = "n" + name
	}
	return strings.TrimRight(name[:min(len(name), longest)], "_")
}

// NeedsUnit reports whether it is a time that states none.
func (h Heading) NeedsUnit() bool { return h.isTime && h.Unit == "" }

// In gives the metric of a figure under the heading, and how many places its point moves to suit that metric's unit.
// The figure's own unit, if it has one, overrules the heading's. A time with neither keeps a name without a unit.
func (h Heading) In(unit string) (column plan.Column, shift int, ok bool) {
	unit = cmp.Or(unit, h.Unit)
	shift, ofTime := msShift[unit]
	switch {
	case h.isTime && unit == "":
		return plan.Column{Name: h.Name, Better: metric.Lower}, 0, true
	case h.isTime:
		return plan.Column{Name: h.Name + "_ms", Unit: "ms", Better: metric.Lower}, shift, ofTime
	case h.Name == metric.WindowS:
		return plan.Column{Name: h.Name, Unit: "s"}, shift - msShift["s"], ofTime
	case h.Name == metric.ErrorRate:
		return plan.Column{Name: h.Name, Better: metric.Lower}, -2, unit == "%"
	case h.Name == metric.RequestsFailed:
		return plan.Column{Name: h.Name, Better: metric.Lower}, 0, unit == ""
	case strings.HasSuffix(h.Name, "tokens_per_s"):
		return plan.Column{Name: h.Name, Unit: "tok/s", Better: metric.Higher}, 0, unit == "" || unit == "tok/s"
	case strings.HasSuffix(h.Name, "_per_s"):
		return plan.Column{Name: h.Name, Unit: "req/s", Better: metric.Higher}, 0, unit == "" || unit == "req/s"
	}
	return plan.Column{Name: h.Name}, 0, unit == ""
}

// notSpeeds are the words of a heading whose figure is derived from others, or has no direction.
var notSpeeds = []string{
	"std", "stddev", "stdev", "delta", "diff", "difference", "change", "gain", "improvement", "speedup", "saved",
	"savings", "vs", "slo", "sla", "target", "limit", "budget", "timeout", "interval", "threshold", "offered",
	"warmup", "up", "ramp", "cooldown", "duration", "value",
}

// asOwn makes a metric of an unknown heading, if its unit says which way is better.
func (h Heading) asOwn() Heading {
	words := strings.Split(h.Name, "_")
	if h.Name == "" || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(notSpeeds, word) }) {
		return h
	}
	_, h.isTime = msShift[h.Unit]
	if h.isTime {
		h.Role = IsFigure
	} else if suffix := map[string]string{"tok/s": "_tokens_per_s", "req/s": "_requests_per_s"}[h.Unit]; suffix != "" {
		h.Role, h.Name = IsFigure, strings.TrimSuffix(h.Name, "_throughput")+suffix
	}
	return h
}
