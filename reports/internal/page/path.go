package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/chart"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// isLocal reports whether one machine both sends and serves the cell's requests. Of an endpoint, that is not known.
func (c *cell) isLocal() bool {
	return !c.TargetSpec.AlreadyUp() &&
		len(format.Distinct(slices.Concat(c.placed.Generators, c.placed.Target))) == 1
}

func (c *cell) protocol() string {
	overTLS := func(url string) bool { return strings.HasPrefix(url, "https:") }
	switch {
	case c.isLocal():
		return "HTTP/1.1 over loopback"
	case slices.ContainsFunc(c.TargetSpec.Access().URLs, overTLS):
		return "HTTP/1.1 over TLS"
	}
	return "HTTP/1.1"
}

func (c *cell) sender() string {
	if c.isExternal() {
		return cmp.Or(toolName(c.Request.Tool), "the command of measure "+c.Measure)
	}
	return "assay’s load generator"
}

func (r *run) requestPaths() []doc.Text {
	targets := map[string][]string{}
	for _, c := range r.cells {
		link := c.sender()
		if !c.isExternal() {
			link += " → " + c.protocol()
		}
		targets[link] = append(targets[link], c.Target)
	}
	lines := format.Map(slices.Sorted(maps.Keys(targets)), func(link string) doc.Text {
		return doc.Line(link, " → ", format.List("or", targets[link]))
	})
	timing := "Every request is timed at the load generator"
	if slices.ContainsFunc(r.cells, (*cell).isExternal) {
		timing = "Another tool times its own requests, and assay any others at its load generator"
		if len(only(r.cells, (*cell).isExternal)) == len(r.cells) {
			timing = "Requests are timed by the tool"
		}
	}
	if slices.ContainsFunc(r.Lock.Machines, func(m record.Machine) bool {
		return slices.Contains(m.Roles, record.RoleGenerator) && slices.Contains(m.Roles, record.RoleServer)
	}) {
		timing += ", which shares its machine with the server"
	}
	return append(lines, doc.Line(timing, "."))
}

// roundTrips has a line for each pair of hosts, however many machines they have.
func (r *run) roundTrips() []doc.Text {
	way := func(trip record.RoundTrip) string { return r.hostOf(trip.From) + " → " + r.hostOf(trip.To) }
	lines := describe.Each(format.Distinct(format.Map(r.Lock.RoundTrips, way)), func(name string) doc.Text {
		trips := slices.DeleteFunc(slices.Clone(r.Lock.RoundTrips), func(trip record.RoundTrip) bool {
			return way(trip) != name
		})
		text := doc.Line(name, ": ", doc.Styled(doc.Strong, medianTrips(trips)))
		if len(trips) > 1 {
			text = doc.Line(text, " over ", format.Whole(len(trips)), " pairs of machines")
		}
		return text
	})
	if len(lines) == 0 {
		return nil
	}
	return append(lines, doc.Line("Each is the median of ", format.Count(r.Lock.RoundTrips[0].Samples, "TCP handshake"),
		", timed once, outside any window. Every latency includes at least one round trip."))
}

func medianTrips(trips []record.RoundTrip) string {
	medians := format.Map(trips, func(trip record.RoundTrip) float64 { return float64(trip.Median) / 1e6 })
	low, high := format.Number(slices.Min(medians)), format.Number(slices.Max(medians))
	if low != high {
		low = format.Interval(low, high)
	}
	return low + " ms"
}

const mostPaths = 6

// addPathDiagram draws the ways of requests, unless each is one step on one machine, which a line says as well.
func (w *writer) addPathDiagram() {
	var paths [][]chart.Hop
	seen, plain := map[string]bool{}, len(w.plan.Hosts) == 0
	for _, c := range w.cells {
		path := w.pathOf(c)
		if drawn := fmt.Sprint(path); !seen[drawn] {
			paths, seen[drawn], plain = append(paths, path), true, plain && len(path) == 2
		}
	}
	if plain {
		return
	}
	const title = "The path of a request"
	figure := doc.Figure{
		File: w.pictures.Claim("path") + ".svg", Alt: title, Wide: true,
		Picture: chart.Paths(chart.Heading{Title: title}, paths[:min(len(paths), mostPaths)]),
	}
	if len(paths) > mostPaths {
		figure.Caption = doc.Line("Not drawn: ", format.Count(len(paths)-mostPaths, "more path"), ".")
	}
	w.Add(doc.Figures{figure})
}

// pathOf leads from the generators to the target, and on to the servers that it uses.
func (r *run) pathOf(c *cell) []chart.Hop {
	path := []chart.Hop{{Name: c.sender(), Lines: []string{"times each request", r.onMachines(c.placed.Generators)}}}
	for tier := c.Provisions[len(c.Provisions)-1:]; len(tier) > 0 && len(path) < chart.MostHops; {
		var names, kinds, machines []string
		var next []int
		for _, i := range tier {
			p := &r.plan.Provisions[i]
			names, kinds = append(names, p.Name), append(kinds, kindOf(p))
			if !p.Unplaced() {
				machines = append(machines, c.placed.Machines[i]...)
			}
			next = append(next, slices.DeleteFunc(slices.Clone(p.Needs), func(i int) bool {
				return !r.plan.Provisions[i].Serves()
			})...)
		}
		hop := chart.Hop{
			Name: format.List("and", names), Lines: []string{format.List("and", kinds), r.onMachines(machines)},
			Over: "uses",
		}
		path, tier = append(path, hop), slices.Compact(slices.Sorted(slices.Values(next)))
	}
	path[1].Over = c.protocol()
	if c.isExternal() {
		path[1].Over = ""
	}
	if trips := slices.DeleteFunc(slices.Clone(r.Lock.RoundTrips), func(trip record.RoundTrip) bool {
		return !slices.Contains(c.placed.Generators, trip.From) || !slices.Contains(c.placed.Target, trip.To)
	}); len(trips) > 0 {
		path[1].Under = "RTT " + medianTrips(trips)
	}
	return path
}

func kindOf(p *plan.Provision) string {
	kind := p.Kind
	if p.BuiltIn() {
		kind = "built-in " + kind
	}
	if p.Replicas > 1 {
		kind += ", " + format.Count(p.Replicas, "replica")
	}
	return kind
}

// onMachines names machines by their hosts, as in: on 12 machines of “workers”.
func (r *run) onMachines(machines []string) string {
	machines = format.Distinct(machines)
	switch {
	case len(machines) == 0:
		return "not started by the run"
	case slices.Equal(machines, []string{plan.Local}):
		return "on the runner’s machine"
	case len(machines) == 1:
		return "on the machine " + quoted(machines[0])
	}
	return "on " + format.Count(len(machines), "machine") + " of " +
		format.List("and", format.Map(format.Map(machines, r.hostOf), quoted))
}
