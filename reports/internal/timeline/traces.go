package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/chart"
	"assay/reports/internal/format"
)

// traceID names a machine only for its CPU: a card is known by its UUID.
type traceID struct{ field, device, machine string }

// The CPU traces, in the order drawn.
var cpuTraces = []struct{ device, name string }{
	{record.DeviceNoHost, "host, all cores"}, {record.DeviceServer, "server"}, {record.DeviceClient, "load generator"},
}

// shortestCPUSpan is ten of the kernel's accounting ticks, in seconds. A share of less is mostly rounding.
const shortestCPUSpan = 0.1

func (b *builder) trace(id traceID) *chart.Trace {
	if b.traces[id] == nil {
		b.traces[id] = chart.NewTrace(id.device, b.Length, 3*max(b.interval(), shortestCPUSpan))
	}
	return b.traces[id]
}

func (b *builder) addCards(samples []record.Sample, s *stretch) {
	for _, sample := range samples {
		time, known := s.place(sample.Time), sample.Missing == ""
		switch sample.Field {
		case record.FieldSMMHz, record.FieldTempC, record.FieldPowerW:
			if trace := b.trace(traceID{field: sample.Field, device: sample.Device}); known {
				trace.Add(time, sample.Value)
			} else {
				trace.Break()
			}
		case record.FieldClockEvents:
			if known && uint64(sample.Value)&record.ThermalBits != 0 {
				b.Shade(chart.Throttled, chart.Span{From: time, To: min(time+b.interval(), s.place(s.last))})
			}
		}
	}
}

// usage is the cumulative CPU time of a process or of all cores, at one moment.
type usage struct {
	time        int64
	busy, total float64
	counted     int // how many readings went into it
}

// addCPU turns cumulative counters into busy shares, between readings of one attempt only.
func (b *builder) addCPU(samples []record.Sample, s *stretch) {
	readings := map[traceID][]usage{}
	cores := map[traceID]float64{}
	for _, sample := range samples {
		id := traceID{record.FieldCPUBusyS, sample.Device, cmp.Or(sample.Host, plan.Local)}
		if strings.HasPrefix(id.device, record.DeviceNoHost) {
			id.device = record.DeviceNoHost
		}
		if sample.Missing != "" {
			continue
		}
		if sample.Field == record.FieldCPUCores {
			cores[id] = max(cores[id], sample.Value)
		}
		if sample.Field != record.FieldCPUBusyS && sample.Field != record.FieldCPUTotalS {
			continue
		}
		if all := readings[id]; len(all) == 0 || all[len(all)-1].time != sample.Time {
			readings[id] = append(all, usage{time: sample.Time})
		}
		last := &readings[id][len(readings[id])-1]
		last.counted++
		if sample.Field == record.FieldCPUBusyS {
			last.busy += sample.Value
		} else {
			last.total += sample.Value
		}
	}
	for id, all := range readings {
		trace, from := b.trace(id), all[0]
		for _, to := range all[1:] {
			elapsed := s.place(to.time) - s.place(from.time)
			if elapsed < max(shortestCPUSpan, b.interval()/2) {
				continue
			}
			available := elapsed * cores[id]
			if id.device == record.DeviceNoHost {
				available = to.total - from.total
			}
			if available > 0 && to.busy >= from.busy && to.counted == from.counted {
				// Whole ticks over a measured time can come out a little above everything.
				trace.Add(s.place(to.time)-elapsed/2, 100*min((to.busy-from.busy)/available, 1))
			} else {
				trace.Break()
			}
			from = to
		}
	}
}

func (b *builder) panels() []chart.Panel {
	locks := format.Map(b.Plan.Provisions, func(p plan.Provision) float64 {
		return float64(cmp.Or(p.GPU, &plan.GPU{}).LockSMMHz)
	})
	targets := format.Map(b.Plan.Cells, func(c plan.Cell) float64 {
		return cmp.Or(c.Warmup, &plan.Warmup{}).CoolBelowC
	})
	limits := format.Map(b.Cards, func(card record.Card) float64 { return card.PowerLimitW })
	return slices.DeleteFunc(append([]chart.Panel{
		{
			Label: "SM clock (MHz)", Traces: b.cardTraces(record.FieldSMMHz), Includes: []float64{0},
			Levels: levels("lock requested: %s", locks), Marked: true,
		},
		{
			Label: "GPU temperature (°C)", Traces: b.cardTraces(record.FieldTempC),
			Levels: levels("cool-down target: %s", targets),
		},
		{
			Label: "GPU power (W)", Traces: b.cardTraces(record.FieldPowerW), Includes: []float64{0},
			Levels: levels("limit: %s", limits),
		},
	}, b.cpuPanels()...), func(panel chart.Panel) bool { return len(panel.Traces) == 0 })
}

// cpuPanels gives a panel to the runner's machine and to each host.
// That of a group has a line for each of its machines.
func (b *builder) cpuPanels() (panels []chart.Panel) {
	for _, host := range append([]string{plan.Local}, format.Map(b.Plan.Hosts, func(h plan.Host) string {
		return h.Name
	})...) {
		panel := chart.Panel{Label: "CPU (% of the cores that each may use)", Includes: []float64{0, 100}}
		add := func(device, machine, name string) {
			if trace := b.traces[traceID{record.FieldCPUBusyS, device, machine}]; trace != nil &&
				len(trace.Runs()) > 0 {
				trace.Name, panel.Traces = name, append(panel.Traces, trace)
			}
		}
		machines := b.Plan.MachinesOf(host)
		switch {
		case len(machines) > 1:
			panel.Label = fmt.Sprintf("CPU of “%s” (%% of all cores), a line for each of %d machines", host,
				len(machines))
			for _, machine := range machines {
				if len(machines) > chart.MostSeries {
					add(record.DeviceNoHost, machine, "")
				} else {
					add(record.DeviceNoHost, machine, machine)
				}
			}
		case len(b.Plan.Hosts) > 0:
			panel.Label = "CPU of “" + host + "” (% of the cores that each may use)"
			fallthrough
		default:
			for _, kind := range cpuTraces {
				add(kind.device, machines[0], kind.name)
			}
		}
		panels = append(panels, panel)
	}
	return panels
}

// cardTraces gives a field's traces, named by their cards if there are several.
func (b *builder) cardTraces(field string) []*chart.Trace {
	var traces []*chart.Trace
	for _, id := range slices.SortedFunc(maps.Keys(b.traces), func(x, y traceID) int {
		return cmp.Compare(x.device, y.device)
	}) {
		if trace := b.traces[id]; id.field == field && len(trace.Runs()) > 0 {
			trace.Name, traces = format.Shorten(id.device, shortUUID), append(traces, trace)
		}
	}
	if len(traces) == 1 && len(b.Cards) < 2 {
		traces[0].Name = ""
	}
	return traces
}

const (
	shortUUID  = 13
	mostLevels = 3
)

func levels(layout string, values []float64) []chart.Level {
	values = slices.DeleteFunc(format.Distinct(values), func(value float64) bool { return !chart.Drawable(value) })
	if len(values) > mostLevels {
		return nil
	}
	return format.Map(values, func(value float64) chart.Level {
		return chart.Level{Label: fmt.Sprintf(layout, format.Number(value)), Value: value}
	})
}
