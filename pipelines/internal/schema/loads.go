package schema

import (
	"slices"

	"assay/internal/plan"
)

const (
	maxRequests    = 1e12
	maxConnections = 1_000_000
)

// The values that a search may try, by what it varies.
var (
	Rate    = number(0.001, 1e8)
	Clients = whole(1, maxConnections)
)

var (
	loadLength = []Setting{
		{Name: "duration", Type: span, Doc: "the length of the window"},
		{Name: "requests", Type: whole(1, maxRequests), Doc: "or the number of requests, in all"},
	}
	maxInFlight = []Setting{
		{Name: "max_in_flight", Type: Clients, Default: int64(plan.DefaultMaxInFlight), Doc: "beyond it a request queues, and keeps its due time"},
	}
	arrivals = []Setting{
		{Name: "arrivals", Type: choice(plan.ArrivalsConstant, plan.ArrivalsPoisson, plan.ArrivalsGamma), Default: plan.ArrivalsConstant, Doc: "how the gaps between requests are drawn"},
		{Name: "burstiness", Type: number(0.01, 1000), Default: 0.5, Doc: "the shape of gamma arrivals: 1 is Poisson, less is burstier"},
	}
)

func load(kind string, settings ...[]Setting) *Spec {
	if kind != plan.LoadColdStart {
		settings = append(settings, generators)
	}
	return &Spec{Type: "load", Kind: kind, Single: true, Required: true, Unless: bringsItsLoad, Settings: slices.Concat(settings...)}
}

// bringsItsLoad reports whether a measure's request is another tool, or may be.
func bringsItsLoad(measure *Block) bool {
	request := measure.Find("request", "")
	return request != nil && (request.Spec == nil || request.Spec.Kind == plan.RequestCommand)
}

var loads = []*Spec{
	load(plan.LoadClosed, []Setting{
		{Name: "clients", Type: Clients, Required: true, Doc: "connections, each sending when its last reply has ended"},
	}, loadLength),
	load(plan.LoadOpen, []Setting{
		{Name: "rate", Type: Rate, Required: true, Doc: "requests a second, whether or not replies come"},
	}, arrivals, maxInFlight, loadLength),
	load(plan.LoadBatch, []Setting{
		{Name: "clients", Type: Clients, Required: true, Doc: "requests that are released together"},
	}, loadLength, []Setting{
		{Name: "batches", Type: whole(1, maxRequests/maxConnections), Doc: "or the number of batches"},
	}),
	load(plan.LoadTrace, []Setting{
		{Name: "file", Type: str, Required: true, Doc: "arrival times, with the lengths of prompts and replies"},
		{Name: "speed", Type: number(1e-6, 1e9), Default: 1.0, Doc: "2 plays it in half the time"},
		{Name: "time_unit", Type: choice("s", "ms", "us", "ns"), Doc: "the unit of the file's times, where the file does not show it"},
	}, maxInFlight, loadLength),
	load(plan.LoadSearch, []Setting{
		{Name: "condition", Type: syntax("condition"), Required: true, Doc: "what a probe must meet; it reads what a trial's gate may"},
		{Name: "rate", Type: custom("`[min, max]`"), Doc: "search these rates, with an open load"},
		{Name: "clients", Type: custom("`[min, max]`"), Doc: "or these numbers of clients, with a closed load"},
		{Name: "over", Type: choice(plan.OverRate, plan.OverClients), Doc: "or name what to search here, with `min` and `max`"},
		{Name: "min", Type: Rate, Doc: "the lowest value to try"},
		{Name: "max", Type: Rate, Doc: "the highest value to try"},
		{Name: "precision", Type: number(0.001, 1), Default: 0.05, Doc: "stop once the lowest value that failed is within this share of the highest that held"},
	}, arrivals, maxInFlight, loadLength),
	load(plan.LoadColdStart),
}
