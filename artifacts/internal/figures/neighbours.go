package figures

import (
	"slices"

	"github.com/samber/lo"

	"assay/internal/metric"
	"assay/internal/record"
)

// addNeighbours adds the signs that something else had the target's hosts, each from the worst of them.
func (all machines) addNeighbours(to values, window record.Window) {
	cores, each := all.targetCores(), map[string][]record.Value{}
	for _, m := range all.list {
		if m.Target && len(cores.devices) > 0 {
			for name, value := range m.neighbours(window) {
				each[name] = append(each[name], value)
			}
		}
	}
	for _, name := range metric.HostConditions {
		to[name] = combine(each[name], slices.Max, cores.whyNone)
	}
}

func (m *machine) neighbours(window record.Window) map[string]record.Value {
	host, cores := m.devices[record.DeviceHost], len(m.cores.devices)
	percent := func(spent record.Value, cores int) record.Value {
		switch {
		case spent.Number == nil:
			return spent
		case seconds(window) < shortestCPUWindow:
			return missing(tooShortForCPU)
		}
		return number(100 * min(1, *spent.Number/(float64(cores)*seconds(window))))
	}
	return map[string]record.Value{
		metric.HostOtherCPU:  percent(m.othersTime(window), cores),
		metric.HostStolen:    percent(host[record.FieldStolenS].rise(window), cores),
		metric.HostThrottled: percent(host[record.FieldThrottledS].rise(window), cores),
		metric.HostPressure:  percent(host[record.FieldPressureS].rise(window), 1),
		metric.HostReference: host[record.FieldReferenceS].reduce(func(took []float64) float64 {
			return 1e3 * took[0]
		}),
	}
}

// othersTime is the processor time of all programs, less that of the load generator and the servers.
func (m *machine) othersTime(window record.Window) record.Value {
	host := m.devices[record.DeviceHost]
	times := []record.Value{host[record.FieldProgramsS].rise(window)}
	for _, own := range []series{
		m.devices[record.DeviceClient][record.FieldCPUBusyS], m.devices[record.DeviceServer][record.FieldCPUBusyS],
		host[record.FieldEndpointS],
	} {
		if own != nil {
			times = append(times, own.rise(window))
		}
	}
	// The kernel counts programs by ticks and a process exactly, so the rest can come out below nothing.
	return combine(times, func(times []float64) float64 { return max(0, times[0]-lo.Sum(times[1:])) }, "")
}
