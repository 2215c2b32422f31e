package audit

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/engine"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/alias"
)

const clientGate = "client"

// plannedArm says what a cell will record and control.
func (c *cells) plannedArm(cell *plan.Cell) *arm {
	measure, target := c.plan.Measure(cell.Measure), c.plan.Target(cell)
	a := &arm{
		subject: "measure." + cell.Measure, keys: plan.Selector{plan.KeyTarget: cell.Target},
		facts: statedFacts(target.AllFacts()),
	}
	maps.Copy(a.keys, cell.Params)
	all := c.metricsOf(cell)
	c.show(a, cell, all)
	a.addLoad(measure, cell)
	a.addServer(target)
	a.addLocal(c.plan, cell)
	a.addInputs(measure, cell, target)
	// Comparing the replies to one fixed request adds no repetition.
	if measure.Inputs == plan.InputsSame && (measure.Repeats > 1 || len(measure.SweepKeys) > 0) &&
		(measure.Match == nil || variesInputs(cell)) {
		a.repeats = "every trial sends the same inputs"
	}
	c.addCards(a, cell, all)
	c.addRetries(a, measure, cell, all)
	return a
}

func statedFacts(texts map[string]string) facts {
	stated := facts{}
	for name, text := range texts {
		key, known := methodKey(name)
		number, notNumber := strconv.ParseFloat(text, 64)
		truth, notTruth := strconv.ParseBool(text)
		switch {
		case !known || text == "":
		case key.Type == "number" && notNumber == nil:
			stated[name] = number
		case key.Type == "bool" && notTruth == nil:
			stated[name] = truth
		case key.Type == "string" || key.Type == "duration":
			stated[name] = text
		}
	}
	return stated
}

// count records a number that is known if it is above zero.
func (f facts) count(key string, number float64) {
	if number > 0 {
		f[key] = number
	}
}

func (a *arm) addLoad(measure *plan.Measure, cell *plan.Cell) {
	f, load := a.facts, cell.Load
	f.count("clients", float64(load.Clients))
	f.count("rate", load.Rate)
	f.count("requests", cmp.Or(float64(load.Requests), load.Rate*load.Duration.Std().Seconds()))
	if cell.Request.Tool != "" {
		f["tool"] = cell.Request.Tool
	}
	if cell.Request.Kind == plan.RequestImported {
		return
	}
	f["n"], f["order"] = float64(measure.Repeats), measure.Order
	if command := cell.Request.Command; command != nil {
		f.addWrk(words(command.Command))
	} else {
		f["load"], f["timed_at"] = load.Kind, "client"
	}
	// Other tools may warm up by themselves; wrk does not.
	if w := cell.Warmup; w != nil && (w.Duration > 0 || w.Requests > 0) {
		f["warmup"] = w.Name
	} else if !f.has("warmup") && (!load.External() || isWrk(f.text("tool"))) {
		f["warmup"] = "none"
	}
}

func words(texts []plan.Text) (words []string) {
	for _, text := range texts {
		words = append(words, text.String())
	}
	return words
}

func isWrk(tool string) bool {
	name, _, _ := strings.Cut(strings.ToLower(tool), " ")
	return name == "wrk" || name == "wrk2"
}

// addWrk reads the threads and connections from a command that runs wrk.
func (f facts) addWrk(command []string) {
	start := slices.IndexFunc(command, func(word string) bool {
		return isWrk(path.Base(word)) && !strings.Contains(word, " ")
	})
	if start < 0 {
		return
	}
	f["tool"], f["threads"], f["clients"] = path.Base(command[start]), 2.0, 10.0 // its defaults
	for i := start + 1; i < len(command); i++ {
		for flag, key := range map[string]string{
			"-t": "threads", "--threads": "threads", "-c": "clients", "--connections": "clients",
		} {
			value, found := strings.CutPrefix(command[i], flag)
			if !found {
				continue
			}
			if value == "" && i+1 < len(command) {
				value = command[i+1]
			}
			delete(f, key)
			if number, err := strconv.Atoi(
				strings.NewReplacer("=", "", "k", "000", "K", "000").Replace(value)); err == nil {
				f[key] = float64(number)
			}
		}
	}
}

func (a *arm) addServer(target *plan.Provision) {
	pin := func(key, how string) {
		if !a.facts.has(key) {
			a.facts[key] = how
		}
	}
	a.alreadyUp = target.Endpoint != nil
	switch process := target.Process; {
	case target.Engine != nil:
		pin("version", "built in")
		pin("revision", "built in")
	case process != nil && len(process.HashFiles) > 0:
		pin("version", "hashed")
		pin("revision", "hashed")
	case process != nil && len(process.VersionCommand) > 0:
		pin("version", "asked")
	case process != nil && len(process.Command) > 0:
		a.hashed = path.Base(process.Command[0].String())
	}
	if target.Process != nil &&
		slices.ContainsFunc(words(target.Process.Command),
			func(word string) bool { return strings.HasPrefix(word, "--revision") }) {
		pin("revision", "in the command")
	}
}

// cacheOffFlags turn off the prompt cache of vLLM, SGLang and llama-server.
var cacheOffFlags = []string{"--no-enable-prefix-caching", "--disable-radix-cache", "--no-cache-prompt"}

func (a *arm) addInputs(measure *plan.Measure, cell *plan.Cell, target *plan.Provision) {
	a.checksOutput = measure.Match != nil
	a.newText = cell.MakesUpPrompts()
	a.sharesText = cell.Load.ReplaysTrace() || cell.Request.Dataset != ""
	a.generates = a.facts.has("output_tokens") ||
		slices.ContainsFunc(metric.Dialects, func(d metric.Dialect) bool { return d.Tool == cell.Request.Tool })
	off := a.facts.text("cache") == "off" ||
		target.Process != nil && slices.ContainsFunc(words(target.Process.Command), func(word string) bool {
			return slices.Contains(cacheOffFlags, word)
		})
	if openai := cell.Request.OpenAI; openai != nil {
		a.generates, a.chat, a.mayStopEarly = true, openai.API == plan.APIChat, !openai.IgnoreEOS
		a.facts.count("input_tokens", typicalLength(openai.InputTokens))
		a.facts.count("output_tokens", typicalLength(openai.OutputTokens))
		a.facts.count("shared_prefix_tokens", float64(openai.SharedPrefixTokens))
		off = off || gjson.Get(openai.ExtraBody.String(), "cache_prompt").Type == gjson.False
		if !variesInputs(cell) {
			a.repeats = "every request has the same prompt"
			if cell.Load.Requests != 1 {
				a.repeatsAlone = a.repeats
			}
		}
	}
	fresh := target.Started() && (measure.Restart != plan.RestartOnChange || cell.Load.TimesStartup())
	if off {
		a.facts["cache"] = "off"
	} else if fresh || cell.Warmup != nil && (cell.Warmup.Reset != nil || flushes(cell.Warmup.Before)) {
		a.facts["cache"] = "reset"
	}
}

// typicalLength is known only for a fixed length: the mean of those drawn differs by chance.
func typicalLength(length plan.Length) float64 {
	if length.Min != length.Max {
		return 0
	}
	return float64(length.Min)
}

// variesInputs reports whether the requests of a trial differ from each other.
func variesInputs(cell *plan.Cell) bool {
	request := cell.Request
	texts := request.Path.String() + request.Body.String()
	if request.KServe != nil {
		if len(request.KServe.Inputs) == 0 {
			return true
		}
		for _, input := range request.KServe.Inputs {
			if input.Data.IsZero() {
				return true
			}
			texts += input.Data.String()
		}
	}
	if request.OpenAI != nil {
		if request.OpenAI.Prompt.IsZero() || len(request.OpenAI.Prompt.Sensitive()) > 0 || cell.Load.ReplaysTrace() {
			return true
		}
		texts = request.OpenAI.Prompt.String()
	}
	return strings.Contains(texts, plan.InputID) || strings.Contains(texts, "${row.")
}

// flushes reports whether an action that runs before the warm-up looks meant to empty a cache.
func flushes(action *plan.Action) bool {
	if action == nil {
		return false
	}
	text := strings.ToLower(action.Path.String() + strings.Join(words(action.Command), " "))
	return strings.Contains(text, "flush") || strings.Contains(text, "cache")
}

func (c *cells) addCards(a *arm, cell *plan.Cell, all []plan.Column) {
	target := c.plan.Target(cell)
	a.onGPU = a.facts.namesGPU() || target.Engine["backend"] == engine.BackendCUDA
	a.willWatch = target.Started() || target.Host != "" ||
		target.Endpoint != nil && !slices.ContainsFunc(target.Endpoint.URLs, alias.IsRemote)
	for _, index := range cell.Provisions {
		if gpu := c.plan.Provisions[index].GPU; gpu != nil {
			a.onGPU, a.willWatch = true, true
			a.lockMHz = cmp.Or(a.lockMHz, float64(gpu.LockSMMHz))
		}
	}
	a.onGPU = a.onGPU && target.Engine["backend"] != engine.BackendCPU
	a.facts.count("sm_mhz", a.lockMHz)
	a.heatChecked = a.lockMHz > 0 || cell.Warmup != nil && cell.Warmup.CoolBelowC > 0 ||
		slices.ContainsFunc(c.writtenGates(cell), func(gate plan.Gate) bool {
			return len(c.reads(gate.Condition, named(all, metric.GPUConditions), "trial", "cell")) > 0
		})
}

func (c *cells) addRetries(a *arm, measure *plan.Measure, cell *plan.Cell, all []plan.Column) {
	for _, gate := range c.writtenGates(cell) {
		// The client gate weighs the generator's lag against latency, and judges the generator.
		if gate.OnFail != plan.OnRetry || gate.Name == clientGate {
			continue
		}
		// A metric block passes on whatever it is made from.
		read := c.reads(gate.Condition, all, "trial")
		for _, user := range slices.Backward(measure.Metrics) {
			if slices.Contains(namesOf(read), user.Name) {
				read = append(read, c.reads(user.Value, all, "trial")...)
			}
		}
		r := retry{gate: gate.Name}
		for _, column := range read {
			if isResult, isOfSpeed := outcome(column, cell.Load); isResult && !slices.Contains(r.reads, column.Name) {
				r.reads, r.onSpeed = append(r.reads, column.Name), r.onSpeed || isOfSpeed
			}
		}
		if len(r.reads) > 0 {
			a.retries = append(a.retries, r)
		}
	}
}

// outcome tells a result from a condition.
// A metric with no direction is one too, where the load leaves it to the server:
// the requests that fit in a duration are a throughput, and so is the time that a count of them takes.
func outcome(column plan.Column, load plan.Load) (isResult, isOfSpeed bool) {
	if column.Better != "" {
		return true, isSpeed(column)
	}
	paced := load.Kind == plan.LoadOpen || load.ReplaysTrace()
	timed := load.Duration > 0
	switch strings.TrimSuffix(column.Name, metric.Untrimmed("")) {
	case metric.RequestsOK, metric.InputTokensTotal, metric.OutputTokensTotal:
		return true, timed && !paced || load.External()
	case metric.OutputTokensMean, metric.OutputLengthGap:
		return true, false
	case metric.WindowS, metric.GPUEnergy:
		return !timed, !timed
	case metric.SentPerS:
		return !paced, !paced
	case metric.ConcurrencyMean, metric.ConcurrencyMax:
		return paced, paced
	}
	return false, false
}
