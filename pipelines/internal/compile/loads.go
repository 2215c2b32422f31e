package compile

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

const (
	maxRequests    = 1e12
	maxConnections = 1_000_000
)

// The values that a search may try, by what it varies.
var (
	rateType    = number(0.001, 1e8)
	clientsType = whole(1, maxConnections)
)

var (
	lengthSettings = []schema.Setting{
		{Name: "duration", Type: span, Doc: "the length of the window"},
		{Name: "requests", Type: whole(1, maxRequests), Doc: "or the total number of requests"},
	}
	inFlightSettings = []schema.Setting{
		{
			Name: "max_in_flight", Type: clientsType, Default: int64(plan.DefaultMaxInFlight),
			Doc: "beyond it a request queues, and keeps its due time",
		},
	}
	arrivalSettings = []schema.Setting{
		{
			Name: "arrivals", Type: choice(plan.ArrivalsConstant, plan.ArrivalsPoisson, plan.ArrivalsGamma),
			Default: plan.ArrivalsConstant, Doc: "how the gaps between requests are drawn",
		},
		{
			Name: "burstiness", Type: number(0.01, 1000), Default: 0.5,
			Doc: "the shape of gamma arrivals: 1 is Poisson, less is burstier",
		},
	}
)

func loadSpec(kind string, settings ...[]schema.Setting) *schema.Spec {
	if kind != plan.LoadColdStart {
		settings = append(settings, generatorSettings)
	}
	return &schema.Spec{
		Type: "load", Kind: kind, Single: true, Required: true, Unless: bringsItsLoad,
		Settings: slices.Concat(settings...),
	}
}

// bringsItsLoad reports whether a measure's request is another tool, or may be.
func bringsItsLoad(around *schema.Block) bool {
	block := around.Find("request", "")
	return block != nil && (block.Spec == nil || block.Spec.Kind == plan.RequestCommand)
}

var loadSpecs = []*schema.Spec{
	loadSpec(plan.LoadClosed, []schema.Setting{
		{
			Name: "clients", Type: clientsType, Required: true,
			Doc: "connections, each sending when its last reply has ended",
		},
	}, lengthSettings),
	loadSpec(plan.LoadOpen, []schema.Setting{
		{Name: "rate", Type: rateType, Required: true, Doc: "requests a second, whether or not replies come"},
	}, arrivalSettings, inFlightSettings, lengthSettings),
	loadSpec(plan.LoadBatch, []schema.Setting{
		{Name: "clients", Type: clientsType, Required: true, Doc: "requests that are released together"},
	}, lengthSettings, []schema.Setting{
		{Name: "batches", Type: whole(1, maxRequests/maxConnections), Doc: "or the number of batches"},
	}),
	loadSpec(plan.LoadTrace, []schema.Setting{
		{Name: "file", Type: str, Required: true, Doc: "arrival times, with the lengths of prompts and replies"},
		{Name: "speed", Type: number(1e-6, 1e9), Default: 1.0, Doc: "2 plays it in half the time"},
		{
			Name: "time_unit", Type: choice("s", "ms", "us", "ns"),
			Doc: "the unit of the file's times, where the file does not show it",
		},
	}, inFlightSettings, lengthSettings),
	loadSpec(plan.LoadSearch, []schema.Setting{
		{
			Name: "condition", Type: syntax("condition"), Required: true,
			Doc: "what a probe must meet; it reads what a trial's gate may",
		},
		{Name: "rate", Type: custom("`[min, max]`"), Doc: "search these rates, with an open load"},
		{Name: "clients", Type: custom("`[min, max]`"), Doc: "or these numbers of clients, with a closed load"},
		{
			Name: "over", Type: choice(plan.OverRate, plan.OverClients),
			Doc: "or name what to search here, with `min` and `max`",
		},
		{Name: "min", Type: rateType, Doc: "the lowest value to try"},
		{Name: "max", Type: rateType, Doc: "the highest value to try"},
		{
			Name: "precision", Type: number(0.001, 1), Default: 0.05,
			Doc: "stop once the lowest value that failed is within this share of the highest that held",
		},
	}, arrivalSettings, inFlightSettings, lengthSettings),
	loadSpec(plan.LoadColdStart),
}

var generatorSettings = []schema.Setting{
	{
		Name: "host", Type: oneOrMore(reference("host")), Unset: "this machine",
		Doc: "where the load comes from; several machines share it",
	},
}

// kindOf gives the kind of the measure's load or request, or "" if it has none that is known.
func (m *measure) kindOf(blockType string) string {
	if block := m.settings.block.Find(blockType, ""); block != nil && block.Spec != nil {
		return block.Spec.Kind
	}
	return ""
}

func (c *compiler) compileLoad(m *measure, cl *cell) plan.Load {
	external := m.kindOf("request") == plan.RequestCommand
	if m.kindOf("load") == "" {
		if external {
			return plan.Load{Kind: plan.LoadExternal}
		}
		return plan.Load{}
	}
	s := c.settings(m.settings.block.Find("load", ""), cl.scope)
	load := plan.Load{
		Kind: s.block.Spec.Kind, Requests: get[int64](s, "requests"), Duration: get[plan.Duration](s, "duration"),
		Arrivals: get[string](s, "arrivals"), MaxInFlight: int(get[int64](s, "max_in_flight")),
	}
	if load.Kind != plan.LoadSearch { // where these two are ranges
		load.Clients, load.Rate = int(get[int64](s, "clients")), get[float64](s, "rate")
	}
	if load.Arrivals == plan.ArrivalsGamma {
		load.Burstiness = get[float64](s, "burstiness")
	} else if s.has("burstiness") && s.sure("arrivals") && !c.varies(s, "arrivals") {
		s.fail("burstiness", `has an effect only with arrivals = "gamma"`)
	}
	switch {
	case external:
		load = statedLoad(s, load)
	case load.Kind == plan.LoadColdStart:
		load.Requests = 1
	case load.Kind == plan.LoadTrace:
		s.oneOf("duration", "requests", false)
		load.File, load.Speed = s.dataFile("file"), get[float64](s, "speed")
		load.TimeUnit, cl.trace = get[string](s, "time_unit"), &s
	case s.has("batches"):
		s.oneOf("duration", "batches", false)
		s.oneOf("requests", "batches", false)
		load.Requests = get[int64](s, "batches") * int64(load.Clients)
	case s.sure("batches"):
		s.oneOf("duration", "requests", true)
	}
	if load.Kind == plan.LoadSearch {
		compileSearch(s, &load)
	}
	if load.Duration > 0 && 2*m.Trim >= load.Duration {
		m.settings.fail("trim", "takes %v from each edge, which leaves nothing of a window of %v", m.Trim,
			load.Duration)
	}
	return load
}

// statedLoad keeps what a load block can say of another tool's load.
func statedLoad(s settings, load plan.Load) plan.Load {
	if load.Kind != plan.LoadClosed && load.Kind != plan.LoadOpen {
		s.c.problems.Add(s.block.At, "Wrong kind of load", `With a command request, the tool makes the load. `+
			`Leave this block out, or state the tool's load as "closed" or "open".`)
	} else {
		s.refuse("has no effect with a command request, whose tool makes the load", "arrivals", "burstiness",
			"max_in_flight")
		s.oneOf("duration", "requests", false)
	}
	return plan.Load{
		Kind: plan.LoadExternal, Clients: load.Clients, Rate: load.Rate, Requests: load.Requests,
		Duration: load.Duration,
	}
}

// compileSearch leaves out the condition, which must wait for the measure's metrics.
func compileSearch(s settings, load *plan.Load) {
	search := &plan.Search{Precision: get[float64](s, "precision")}
	load.Search = search
	s.oneOf("rate", "clients", false)
	last := "max"
	switch {
	case s.has("rate") || s.has("clients"):
		search.Over = plan.OverRate
		if !s.has("rate") {
			search.Over = plan.OverClients
		}
		last = search.Over
		s.refuse("cannot stand beside "+search.Over+", which gives the range already", "over", "min", "max")
		search.Min, search.Max = searchRange(s, search.Over)
	case s.has("over") && s.has("min") && s.has("max"):
		search.Over = get[string](s, "over")
		search.Min = searchBound(s, "min", search.Over, cty.NumberFloatVal(get[float64](s, "min")))
		search.Max = searchBound(s, "max", search.Over, cty.NumberFloatVal(get[float64](s, "max")))
	case s.sure("rate", "clients", "over", "min", "max"):
		s.c.problems.Add(s.block.At, "Missing setting",
			"A search needs its range: rate = [MIN, MAX], or clients = [MIN, MAX], or over, min and max together.")
	}
	if search.Min >= search.Max && search.Max > 0 {
		s.fail(last, "leaves nothing to search: the highest value, %v, must be above the lowest, %v",
			search.Max, search.Min)
	}
	if search.Over == plan.OverClients {
		if !s.c.varies(s, "over") && s.block.Attributes["rate"] == nil {
			s.refuse("has an effect only in a search over the rate", "arrivals", "burstiness", "max_in_flight")
		}
		load.Arrivals, load.Burstiness, load.MaxInFlight = "", 0, 0
	}
}

func searchRange(s settings, over string) (lowest, highest float64) {
	value := get[cty.Value](s, over)
	if !expr.IsList(value) || value.LengthInt() != 2 || slices.ContainsFunc(value.AsValueSlice(), cty.Value.IsNull) {
		s.fail(over, "must be the lowest and the highest value to try, such as [1, 64]")
		return 0, 0
	}
	ends := value.AsValueSlice()
	return searchBound(s, over, over, ends[0]), searchBound(s, over, over, ends[1])
}

func searchBound(s settings, name, over string, value cty.Value) float64 {
	if over == plan.OverClients {
		return float64(as[int64](s, name, clientsType, value))
	}
	return as[float64](s, name, rateType, value)
}

func (c *compiler) compileSearchCondition(m *measure) {
	if m.kindOf("load") != plan.LoadSearch {
		return
	}
	attribute := m.settings.block.Find("load", "").Attributes["condition"]
	if attribute == nil {
		return
	}
	roots := m.observed.trialRoots()
	condition := c.deferred(attribute, roots(deferredScope(m.cells[0].scope)))
	c.checkCells(condition, m.cells, roots, cty.Bool)
	for _, read := range condition.reads {
		if name := spell(read); name == "trial."+metric.SearchRate || name == "trial."+metric.SearchClients {
			c.problems.Add(read.SourceRange(), "Not available here",
				"%s is the search's result, so a probe cannot be judged by it.", name)
		}
	}
	if !condition.broken && !condition.readsAny("trial", "extract", "scrape") {
		c.problems.Add(condition.at, "Invalid value",
			"condition must read what a probe observed, as in trial.latency_p99_ms < 200.")
	}
	for _, cl := range m.cells {
		if cl.Load.Search != nil {
			cl.Load.Search.Condition = condition.stored
		}
	}
}

// checkColdStart refuses whatever needs the server before its first request.
func (c *compiler) checkColdStart(m *measure, cl *cell, target *schema.Block) {
	if target != nil && target.Spec != nil && target.Spec.Kind == plan.KindEndpoint {
		c.problems.Add(m.settings.at("targets"), "Invalid value", "A cold start is timed from the server's launch, "+
			"and %q is an endpoint that is already up. Make it a process.", target.Name)
	}
	for _, scrape := range m.settings.block.All("scrape") {
		c.problems.Add(scrape.At, "Not with a cold start",
			"A scrape needs a reading from before the window, when the server is not up yet.")
	}
	switch w := cl.Warmup; {
	case w == nil:
	case w.Duration > 0 || w.Requests > 0 || w.Reset != nil:
		m.settings.fail("warmup", "has traffic or a reset, after which the server would not be cold. "+
			"A cold start's warm-up can only cool the cards and run a command before")
	case w.Before != nil && (w.Before.Command == nil || mentions(w.Before.Command, plan.TargetURL)):
		m.settings.fail("warmup", "calls the target in its before block, when a cold start has not launched it yet")
	}
}

func mentions(texts []plan.Text, placeholder string) bool {
	return slices.ContainsFunc(texts, func(text plan.Text) bool { return strings.Contains(text.Reveal(), placeholder) })
}
