package describe

import (
	"cmp"
	"fmt"
	"slices"

	"assay/internal/plan"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// byKind gives the lines that describe each kind of thing among the cells.
func byKind(
	cells []*plan.Cell, kind func(*plan.Cell) string, describe func([]*plan.Cell) []doc.Text,
) (lines []doc.Text) {
	for _, one := range format.Distinct(format.Map(cells, kind)) {
		lines = append(lines,
			describe(slices.DeleteFunc(slices.Clone(cells), func(c *plan.Cell) bool { return kind(c) != one }))...)
	}
	return lines
}

func loads(cells []*plan.Cell) []doc.Text {
	return byKind(cells, func(c *plan.Cell) string { return c.Load.Kind + " " + c.Load.Heaviest().Kind }, load)
}

// load describes cells that all have the same kind of it.
func load(cells []*plan.Cell) []doc.Text {
	number := func(of func(plan.Load) float64) string {
		return either(cells, func(c *plan.Cell) string { return plan.FormatValue(of(c.Load)) })
	}
	length := either(cells, func(c *plan.Cell) string { return extent(c.Load.Duration, c.Load.Requests) })
	clients := number(func(l plan.Load) float64 { return float64(l.Clients) })
	inFlight := "at most " + number(func(l plan.Load) float64 { return float64(l.MaxInFlight) }) + " in flight"
	var text doc.Text
	switch cells[0].Load.Kind {
	case plan.LoadClosed:
		text = doc.Line("Closed loop with ", counted(clients, "client"), ", for ", length)
	case plan.LoadOpen:
		text = doc.Line("Open loop at ", number(func(l plan.Load) float64 {
			return l.Rate
		}), " req/s, with ", either(cells, arrivals), " arrivals and ", inFlight, ", for ", length)
	case plan.LoadBatch:
		text = doc.Line("Batches of ", counted(clients, "request"),
			" released together, each once the last has ended, for ", length)
	case plan.LoadTrace:
		files := format.TextList("or", format.Map(cells, func(c *plan.Cell) doc.Text {
			return doc.Line(doc.Code(c.Load.File))
		}))
		text = doc.Line("Open loop at the arrival times of ", files, ", at ", number(func(l plan.Load) float64 {
			return l.Speed
		}), " times its speed, with ", inFlight, ", for ", length)
	case plan.LoadSearch:
		return search(cells, inFlight, length)
	case plan.LoadColdStart:
		text = doc.Line("Cold start: a fresh process is launched, and one request is tried until it succeeds")
	case plan.LoadExternal:
		return Each(cells, external)
	default:
		text = doc.Line(cells[0].Load.Kind, ", for ", length)
	}
	return []doc.Text{doc.Line(text, ".")}
}

func counted(numbers, noun string) string {
	if numbers == "1" {
		return "1 " + noun
	}
	return numbers + " " + noun + "s"
}

func search(cells []*plan.Cell, inFlight, length string) []doc.Text {
	probe := "a closed loop"
	if cells[0].Load.Paced() {
		probe = "an open loop with " + either(cells, arrivals) + " arrivals and " + inFlight
	}
	lines := Each(cells, func(c *plan.Cell) doc.Text {
		s, what := c.Load.Search, "the most clients from %s to %s with which "
		if s.Over == plan.OverRate {
			what = "the highest rate from %s to %s req/s at which "
		}
		return doc.Line("A search for ", fmt.Sprintf(what, plan.FormatValue(s.Min), plan.FormatValue(s.Max)),
			Expr(s.Condition),
			" holds twice, to within ", format.Percent(s.Precision), ".")
	})
	return append(lines, doc.Line("Each probe is ", probe, ", for ", length, "."))
}

func external(cell *plan.Cell) doc.Text {
	var stated []string
	l := cell.Load
	if l.Clients > 0 {
		stated = append(stated, format.Count(l.Clients, "client"))
	}
	if l.Rate > 0 {
		stated = append(stated, plan.FormatValue(l.Rate)+" req/s")
	}
	if l.Duration > 0 || l.Requests > 0 {
		stated = append(stated, extent(l.Duration, l.Requests))
	}
	return doc.Line(doc.Join("; the author states ", doc.Line("Made by ", cmp.Or(cell.Request.Tool, "another tool")),
		doc.Line(format.List("and", stated))), ".")
}

func arrivals(cell *plan.Cell) string {
	switch cell.Load.Arrivals {
	case plan.ArrivalsGamma:
		return "gamma (shape " + plan.FormatValue(cell.Load.Burstiness) + ")"
	case plan.ArrivalsPoisson:
		return "Poisson"
	}
	return cell.Load.Arrivals
}

func extent(d plan.Duration, requests int64) string {
	switch {
	case requests > 0:
		return format.Count(requests, "request")
	case d > 0:
		return duration(d)
	}
	return "its whole length"
}

func generators(cell *plan.Cell) doc.Text {
	if len(cell.Generators) == 0 {
		return nil
	}
	return doc.Line("A load generator on each machine of ", Codes(cell.Generators), ".")
}
