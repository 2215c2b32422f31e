package compile

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var searchLoad = loadKind{
	name: plan.LoadSearch,
	settings: slices.Concat([]schema.Setting{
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
	}, arrivalSettings, inFlightSettings, lengthSettings, generatorSettings),
	compile: compileSearch,
}

// compileSearch leaves out the condition, which must wait for the measure's metrics.
func compileSearch(s settings, load *plan.Load) {
	s.oneOf("duration", "requests", true)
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
	if !m.loadModel().Searches() {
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
