package write

import (
	"maps"
	"slices"

	"assay/pipelines/internal/adopt/value"
)

// listedPoints spells a sweep that is no product. lists has the values of each key.
func (w *writer) listedPoints(m *Measure, lists map[string][]value.Value) string {
	served := value.Object()
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		if !slices.Contains(m.loadKeys, key) {
			served = served.With(key, value.Raw(asServed))
		}
	}
	if servers := serverPoints(m, lists); servers != nil {
		key, points := m.loadKeys[0], w.declarePoints(servers)
		small := value.List(withoutLoops(m.Points[0].Member(key), true))
		loop := "[for n in var." + w.declare(key, value.List(lists[key]...), small).name + " : "
		return "(var.url == null\n? flatten([for p in " + points + " : " + loop + "merge(p, { " + key + " = n })]])" +
			"\n: " + loop + w.scope.Any(served.With(key, value.Raw("n"))) + "])"
	}
	points := w.declarePoints(m.Points)
	if len(served.Keys()) == 0 {
		return points
	}
	return "var.url == null ? " + points + " : distinct([for p in " + points + " : merge(p, " +
		w.scope.Any(served) + ")])"
}

// serverPoints gives many points without the load's one key, if each server gets all its values. Else it gives nil.
func serverPoints(m *Measure, lists map[string][]value.Value) (servers []value.Value) {
	const few = 12
	if len(m.Points) <= few || len(m.loadKeys) != 1 {
		return nil
	}
	for _, point := range m.Points {
		server := value.Object()
		for _, key := range point.Keys() {
			if key != m.loadKeys[0] {
				server = server.With(key, point.Member(key))
			}
		}
		if !slices.ContainsFunc(servers, func(known value.Value) bool { return samePoint(known, server) }) {
			servers = append(servers, server)
		}
	}
	if len(servers)*len(lists[m.loadKeys[0]]) != len(m.Points) {
		return nil
	}
	return servers
}

func (w *writer) declarePoints(points []value.Value) string {
	spell := func(point value.Value, small bool) string {
		fixed := value.Object()
		for _, key := range point.Keys() {
			fixed = fixed.With(key, withoutLoops(point.Member(key), small))
		}
		return w.scope.Any(fixed) + ",\n"
	}
	all := "[\n"
	for _, point := range points {
		all += spell(point, false)
	}
	return "var." + w.declare("points", value.Raw(all+"]"), value.Raw("[\n"+spell(points[0], true)+"]")).name
}
