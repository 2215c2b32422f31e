package metric

import "slices"

// Version names today's definitions. It rises in each release that adds a metric or corrects one.
const Version = 2

// superseded keeps the words of each definition that was corrected, oldest first. The runs that followed it are still
// checked against it, so its arithmetic stays too, in the figures package.
var superseded = []struct {
	// in is the Version that corrected them.
	in          int
	definitions []Metric
}{}

// Version gives the version of the metrics in which this one got its present definition.
func (m Metric) Version() int {
	version := max(m.Since, 1)
	for _, correction := range superseded {
		if slices.ContainsFunc(correction.definitions, m.is) {
			version = correction.in
		}
	}
	return version
}

// is reports whether a metric is the catalogue's of another's name, and not a user's that took the name.
func (m Metric) is(other Metric) bool { return m.catalogued == other.Name }

// AsOf gives metrics as a run of that version has them: without those that came later, and as they were defined then.
func AsOf(version int, metrics []Metric) []Metric {
	if version >= Version {
		return metrics
	}
	metrics = slices.DeleteFunc(slices.Clone(metrics), func(m Metric) bool { return m.Since > max(version, 1) })
	for _, correction := range slices.Backward(superseded) {
		for i, m := range metrics {
			if was := slices.IndexFunc(correction.definitions, m.is); was >= 0 && version < correction.in {
				metrics[i].Definition = correction.definitions[was].Definition
			}
		}
	}
	return metrics
}

// catalogued marks metrics as the catalogue's own.
func catalogued(lists ...[]Metric) []Metric {
	metrics := slices.Concat(lists...)
	for i := range metrics {
		metrics[i].catalogued = metrics[i].Name
	}
	return metrics
}
