package post

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"assay/internal/printout"
)

// fact is a condition that a passage states. Its value is nil if the passage speaks of it, and gives no one value.
type fact struct {
	passage
	name  string // a method key, or versionOf and a program
	value any
	reach reach
	// labelled is set for an item such as "Model: X".
	labelled bool
}

const versionOf = "version of "

func (b *block) facts() []fact {
	if !b.factsRead {
		b.factsRead = true
		for _, p := range b.passages() {
			b.stated = append(b.stated, p.facts()...)
		}
	}
	return b.stated
}

const (
	count  = `(\d[\d,]*k?|one|two|three|four|five|six|seven|eight|nine|ten)`
	trials = `(?:\w+ )?(?:runs?|trials?|attempts?|repeats?|repetitions?|iterations?|passes|tries|measurements?)\b`
	aCard  = `(?:GB|GH|[AHB])[1-9]00|H20|A10G?|A[34]0|A\d000|L40S?|L4|L20|T4|V100|MI\d{3}X?|GB10|RTX ?(?:PRO ` +
		`)?A?\d{4}(?: ?(?:Ti|Super|Ada))?(?: Laptop)?`
	aFamily = `llama|qwen|mi[sx]tral|deepseek|gemma|phi|gpt-oss|glm|kimi|minimax|granite|nemotron|smollm`
)

var (
	label = regexp.MustCompile(`^([\pL #/-]{2,30}): (.+)$`)
	card  = regexp.MustCompile(`(?:\b(\d{1,4}) ?[x×*] ?(?:NVIDIA |AMD )?|\b)(` + aCard +
		`)s?\b(?: ?[x×] ?(\d{1,4})\b)?`)
	model = regexp.MustCompile(`(?i)\b(?:` + aFamily +
		`)[\w.-]*(?: [\d.]+)?[ -]\d+(?:\.\d+)?b\b(?:[ -](?:instruct|chat|a\d+b))*`)
	versionNumber = regexp.MustCompile(`\bv?\d+\.\d+\.\d+[\w.-]*\w|\bv?\d+\.\d+\.\d+|\bv\d+\.\d+\b`)
	versioned     = regexp.MustCompile(
		`(?i)([\pL][\w.-]*)(?: version)?:? \(?(v?\d+\.\d+\.\d+(?:[\w.-]*\w)?|v\d+\.\d+\b)`)
	loadTool = regexp.MustCompile(`(?i)\b(locust|k6|vegeta|jmeter|wrk2?|oha|fortio)\b`)
	span     = regexp.MustCompile(`(?i)^(\d+) ?(s|sec|seconds?|m|min|minutes?)$`)

	bestOf = regexp.MustCompile(
		`(?i)\b(?:best|fastest|highest|lowest)(?: [\w-]+){0,2}?[ -](?:of|from|across|among|over)(?: the)?[ -]` +
			count + `(?: ` + trials + `|[.,;)]|$)|\b` + count + ` (?:times|` + trials + `),? (?:and |then )*(?:we )?` +
			`(?:report|keep|kept|t[ao]+k|pick|us)\w* (?:only )?the (?:best|fastest|highest)\b`)
	repeated = regexp.MustCompile(`(?i)\b(?:median|mean|averaged?)s? (?:of|over|across) ` + count + ` ` + trials +
		`|\b(?:repeated|r[au]n|executed|measured)(?: [\w-]+){0,4}? ` + count + ` times` +
		`(?:$|[.,;:)]| (?:and|each|per|for|with|in|on|at|to|after|then)\b)` +
		`|\b` + count + ` (?:runs|trials|repetitions|repeats) (?:each|per|of each|for each)\b`)
	// warmUpRuns matches a count of runs that are not measured.
	warmUpRuns = regexp.MustCompile(
		`(?i)(?:times|runs)(?: each)? (?:to|for|as)(?: an?)? warm|warm-?up (?:is|was) r[au]n`)
	once   = regexp.MustCompile(`(?i)\b(?:a single|one) (?:run|trial)\b|\b(?:runs?|ran|measured) (?:only )?once\b`)
	warmup = regexp.MustCompile(`(?i)\bwarm(?:ed|ing)?[ -]?ups?\b`)
	mock   = regexp.MustCompile(`(?i)\b(?:fake|mock(?:ed)?|dummy|stub(?:bed)?|simulated)[ -](?:[\w-]+[ -]){0,2}?` +
		`(?:endpoint|upstream|back-?end|server|provider|llm|api)s?\b|\bupstream is (?:a )?(?:mock|stub|fake)`)
	discarding = regexp.MustCompile(`(?i)\d|discard|exclud|before (?:each|every|measur|tim)`)
	citation   = regexp.MustCompile(`(?i)\b(?:based on|from) (?:their|[\w.-]+['’]s) (?:official|published|own) ` +
		`(?:benchmarks?|numbers|figures|results)`)
	measuring = regexp.MustCompile(
		`(?i)benchmark|measur|against|upstream|latency|overhead|load test|behind|in front of`)
	denial = regexp.MustCompile(`(?i)\b(?:no|not|never|without|instead of|rather than|unlike)\b(?: [\w-]+){0,3} ?$`)

	// amounts are the conditions that prose gives as a number and a noun.
	amounts = map[string]*regexp.Regexp{
		"clients": regexp.MustCompile(
			`(?i)(?:^|[^\d,.–~-])\b(\d[\d,]*k?) (?:concurrent (?:users|clients|requests|connections)|users|clients)\b` +
				`|\bconcurrency(?: of |=| = | )(\d+)\b((?:, | to |[/–-]| and )\d)?`),
		"requests": regexp.MustCompile(
			`(?i)(?:^|[^\d,.–~-])\b(\d[\d,]*) (?:requests|prompts)(?:[,.;]| at | with |$)`),
		"input_tokens": regexp.MustCompile(
			`(?i)(?:^|[^\d,.–~-])\b(\d[\d,]*) (?:input|prompt) tokens\b|\bISL[ =](\d+)\b`),
		"output_tokens": regexp.MustCompile(`(?i)(?:^|[^\d,.–~-])\b(\d[\d,]*) output tokens\b|\bOSL[ =](\d+)\b`),
	}
	plainAmount = regexp.MustCompile(`^(\d[\d,]*)(?: [a-z]+)?\.?$`)
)

// number gives a count, or nil for one that is none.
func number(text string) any {
	text = strings.ToLower(strings.ReplaceAll(text, ",", ""))
	for i, word := range strings.Fields("one two three four five six seven eight nine ten") {
		if text == word {
			return float64(i + 1)
		}
	}
	if n, err := strconv.ParseUint(strings.Replace(text, "k", "000", 1), 10, 40); err == nil && n > 0 {
		return float64(n)
	}
	return nil
}

func (p passage) facts() (facts []fact) {
	const longest = 2000
	if len(p.text) > longest {
		return nil
	}
	item := label.FindStringSubmatch(p.text)
	// An item, like a heading, is there to state something.
	terse := item != nil && len(item[2]) < 100 || len(strings.Fields(p.text)) <= 4
	add := func(name string, value any, r reach) {
		if terse {
			r = max(r, above)
		}
		facts = append(facts, fact{passage: p, name: name, value: value, reach: r, labelled: terse})
	}
	if item != nil {
		addLabelled(item[1], item[2], add)
	}
	for _, match := range card.FindAllStringSubmatch(p.text, -1) {
		add("device", match[2], above)
		if cards := match[1] + match[3]; cards != "" {
			add("gpus", number(cards), above)
		}
	}
	if item == nil || printout.ReadHeading(item[1]).Name != "model" {
		for _, name := range model.FindAllString(p.text, -1) {
			add("model", name, beside)
		}
	}
	for _, match := range versioned.FindAllStringSubmatch(p.text, -1) {
		name := strings.ToLower(match[1])
		if server := serverNamed(name); server != "" {
			name = server
		}
		add(versionOf+name, strings.TrimLeft(match[2], "vV"), anywhere)
	}
	for name, pattern := range amounts {
		for _, match := range pattern.FindAllStringSubmatch(p.text, -1) {
			add(name, number(strings.Join(match[1:], "")), beside)
		}
	}
	if tool := loadTool.FindString(p.text); tool != "" {
		add("tool", strings.ToLower(tool), above)
	}
	p.addProcedure(add)
	return facts
}

// addLabelled reads an item such as "Total requests: 256". A range of lengths is no one length.
func addLabelled(heading, text string, add func(string, any, reach)) {
	h := printout.ReadHeading(strings.TrimPrefix(strings.ToLower(heading), "test "))
	switch h.Name {
	case "model", "precision", "version":
		if len(strings.Fields(text)) <= 4 && !strings.Contains(text, ",") {
			add(h.Name, strings.TrimSuffix(text, "."), above)
		}
	case "clients", "requests", "input_tokens", "output_tokens":
		add(h.Name, number(plainAmount.ReplaceAllString(text, "$1")), above)
	case "window_s":
		if parts := span.FindStringSubmatch(text); parts != nil {
			duration, _ := time.ParseDuration(parts[1] + strings.ToLower(parts[2][:1]))
			add("duration", duration.String(), above)
		}
	}
}

func (p passage) addProcedure(add func(string, any, reach)) {
	denied := func(at []int) bool { return denial.MatchString(p.text[:at[0]]) }
	best := bestOf.FindStringSubmatchIndex(p.text)
	if best != nil && !denied(best) {
		n := number(string(bestOf.ExpandString(nil, "$1$2", p.text, best)))
		add("best_of_trials", n, anywhere)
		add("n", n, anywhere)
	} else if match := repeated.FindStringSubmatch(p.text); match != nil && !warmUpRuns.MatchString(p.text) {
		add("n", number(strings.Join(match[1:], "")), anywhere)
	}
	if at := once.FindStringIndex(p.text); at != nil && !denied(at) && best == nil {
		add("n", 1.0, above)
	}
	if at := warmup.FindStringIndex(p.text); at != nil {
		switch {
		case denied(at) || strings.HasPrefix(strings.ToLower(p.text[at[1]:]), ": none"):
			add("warmup", "none", above)
		case discarding.MatchString(p.text):
			add("warmup", asStated(p.line), anywhere)
		default:
			add("warmup", asStated(p.line), above)
		}
	}
	if citation.MatchString(p.text) {
		add("origin", "external", beside)
	}
	if at := mock.FindStringIndex(p.text); at != nil && !denied(at) && measuring.MatchString(p.text) {
		add("mock_upstream", true, above)
	}
}
