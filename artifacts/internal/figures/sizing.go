package figures

import (
	"cmp"
	"slices"

	"assay/internal/engine"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

const gpusUnknown = "how many GPUs served is not known; state it with the measure's gpus"

// CountGPUs gives how many cards served an attempt. One that was only watched, for want of a gpu block, is no
// evidence of that.
func CountGPUs(p *plan.Plan, cell *plan.Cell, attempt *record.Attempt) record.Value {
	var cards []string
	onCPU, uncertain := false, false
	for _, index := range cell.Provisions {
		provision := &p.Provisions[index]
		for _, server := range attempt.Servers {
			if server.Provision != provision.Name || !provision.Serves() {
				continue
			}
			switch backend := server.About["backend"]; {
			case provision.BuiltIn() && backend == engine.BackendCPU:
				onCPU = true
			case provision.BuiltIn() && backend == engine.BackendCUDA, isGivenCards(p, provision):
				cards = plan.Merge(cards, server.GPUs...)
			case provision.AlreadyUp():
				uncertain = true
			}
		}
	}
	switch {
	case onCPU && len(cards) == 0:
		return missing("the engine ran on the CPU")
	case cell.GPUs > 0:
		return number(cell.GPUs)
	case uncertain || len(cards) == 0:
		return missing(gpusUnknown)
	}
	return number(float64(len(cards)))
}

// isGivenCards reports whether a server's gpu block says all the cards that it can use.
func isGivenCards(p *plan.Plan, server *plan.Provision) bool {
	return slices.ContainsFunc(server.Needs, func(index int) bool {
		gpu := p.Provisions[index].GPU
		return gpu != nil && (server.Started() || len(gpu.Devices) > 0)
	})
}

// addPerGPU divides the rates by the cards that gave them.
func addPerGPU(all values, gpus record.Value) {
	if gpus.Number == nil {
		gpus = missing(cmp.Or(gpus.Missing, gpusUnknown))
	}
	all[metric.GPUCount] = gpus
	for _, name := range metric.RatesPerGPU {
		if rate, measured := all[name]; measured {
			all[metric.PerGPU(name)] = quotient(rate, gpus, gpusUnknown)
		}
	}
}

func costOfMillion(pricePerHour float64, tokensPerS record.Value, whyNone string) record.Value {
	return quotient(number(pricePerHour/3600*1e6), tokensPerS, whyNone)
}
