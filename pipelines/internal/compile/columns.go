package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/dataset"
	"assay/internal/expr"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/printout"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

// column is one of a published table.
type column struct {
	name string
	role role
	// shift is how many places the point of its figures moves, to suit the unit of the metric.
	shift int
}

type role int

const (
	isUnknown role = iota // a mistake hides it
	isKey
	isMethod
	isMetric
)

func (t *published) classify(written grid) {
	s := t.settings
	own, known := t.ownMetrics(), t.knownMetrics()
	maps.Copy(known, own)
	if !s.has("columns") {
		t.respell(written.columns, slices.Sorted(maps.Keys(known)))
	}
	isNamed := func(name string) bool {
		_, isMetric := known[name]
		return isMetric || slices.Contains(methodKeys, name) ||
			t.measure != nil && slices.Contains(t.measure.keys(), name)
	}
	inOwnWords := slices.ContainsFunc(written.columns, func(name string) bool {
		return !isNamed(name) && !schema.ValidName(name) && printout.ReadHeading(name).Role != printout.IsUnknown
	})
	for i, name := range written.columns {
		col, at := column{name: name}, written.header.item(i).at
		if inOwnWords && !isNamed(name) {
			col = t.readHeading(name, known, at)
			name, written.columns[i] = col.name, col.name
		}
		_, isOwn := own[name]
		_, isKnown := known[name]
		switch {
		case slices.Contains(written.columns[:i], name):
			s.c.problems.Add(at, "Duplicate column", "The table has the column %.70q twice.", name)
		case isOwn:
			col.role = isMetric
		case slices.Contains(methodKeys, name):
			col.role = isMethod
		case name == plan.KeyTarget || t.measure != nil && slices.Contains(t.measure.keys(), name):
			col.role = isKey
		case isKnown:
			col.role = isMetric
		case t.mayBeKey(name, at, slices.Sorted(maps.Keys(known))):
			col.role = isKey
		}
		t.columns = append(t.columns, col)
		if col.role == isMetric {
			t.Metrics = append(t.Metrics, known[name])
		}
	}
	if t.columns == nil || slices.ContainsFunc(t.columns, func(col column) bool { return col.role == isUnknown }) {
		s.unknown["metrics"] = true
		return
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if !slices.Contains(written.columns, name) && !s.c.varies(s, "metrics") {
			s.failAt("metrics", s.outline("metrics").entry(name).at, "Unused metric", "The table has no column %q.%s",
				name, diag.Suggest(name, written.columns))
		}
	}
	if t.Metrics == nil && s.sure("metrics") {
		s.failAt("metrics", written.header.at, "No figures", "No column is a metric. %s", declareAdvice)
	}
}

// readHeading gives a column that is headed as people write, such as "Median TTFT (ms)", the name that it means.
// A metric that the catalogue lacks, such as an ITL, joins the known ones.
func (t *published) readHeading(heading string, known map[string]plan.Column, at hcl.Range) column {
	h := printout.ReadHeading(heading)
	meant, shift, ok := h.In("")
	switch {
	case h.Role == printout.IsSetting:
		return column{name: h.Name}
	case h.Role == printout.IsUnknown || !ok:
		return column{name: heading}
	case h.Or != "" && t.Metrics == nil:
		t.settings.c.problems.Add(at, "Ambiguous column",
			`%.70q may be offered or achieved. Call it "Request rate" or "Request throughput".`, heading)
	case h.NeedsUnit():
		t.settings.c.problems.Add(at, "Missing unit", "%.70q is a time with no unit. Add (ms) or (s).", heading)
	}
	if _, isKnown := known[meant.Name]; !isKnown {
		known[meant.Name] = meant
	}
	return column{name: meant.Name, shift: shift}
}

// respell gives a file's headings the known names that they spell, in whatever case and spacing.
func (t *published) respell(headings, metrics []string) {
	known := []string{plan.KeyTarget}
	if t.measure != nil {
		known = t.measure.keys()
	}
	known = slices.Concat(known, methodKeys, metrics)
	for i, heading := range headings {
		if found := dataset.Find(known, heading); found >= 0 {
			headings[i] = known[found]
		}
	}
}

const declareAdvice = `Declare a metric that assay does not know as metrics = { NAME = { unit = "ms", ` +
	`better = "lower" } }.`

// mayBeKey reports a column that is more likely a mistake than a cell key, which any name could be.
func (t *published) mayBeKey(name string, at hcl.Range, metrics []string) bool {
	s := t.settings
	if !s.sure("metrics", "measure") || s.c.doubtful("measure") ||
		t.measure != nil && t.measure.sweepShape == anyShape {
		return false
	}
	switch meant := slipFor(name, metrics); {
	case meant != "":
		s.c.problems.Add(at, "Unknown column",
			"%q is no metric or method key. Did you mean %q? A cell key needs a name that is less like it.", name,
			meant)
	case t.measure != nil:
		s.c.problems.Add(at, "Unknown column",
			"%.70q is no metric, no method key and no cell key of the measure %q.%s %s",
			name, t.Measure, suggestAmong(name, t.measure.keys(), methodKeys, metrics), declareAdvice)
	case !schema.ValidName(name):
		s.c.problems.Add(at, "Invalid name", "A column cannot be called %.70q. %s", name, schema.NameRule)
	default:
		return true
	}
	return false
}

// slipFor gives the method key or the metric that a name is too like, or "".
func slipFor(name string, metrics []string) string {
	meant := diag.Slip(name, slices.Concat(methodKeys, metrics))
	if i := slices.IndexFunc(metrics, func(known string) bool { return lacksPart(name, known) }); meant == "" &&
		i >= 0 {
		return metrics[i]
	}
	return meant
}

// SuitsKey reports whether a published table's column of that name is a cell key.
func SuitsKey(name string) bool {
	var metrics []string
	for _, builtin := range metric.Builtin() {
		metrics = append(metrics, builtin.Name)
	}
	return !slices.Contains(metrics, name) && name != plan.KeyMeasure && slipFor(name, metrics) == ""
}

// lacksPart reports whether a name is a metric's without its statistic or its unit, as ttft_ms and ttft_p50 are.
func lacksPart(name, known string) bool {
	parts := strings.Split(known, "_")
	for i := 1; i < len(parts) && len(parts) > 2; i++ {
		if strings.EqualFold(name, strings.Join(slices.Concat(parts[:i], parts[i+1:]), "_")) {
			return true
		}
	}
	return false
}

// suggestAmong names the nearest of all the names, or else lists the first kind.
func suggestAmong(name string, kinds ...[]string) string {
	if nearest := diag.Nearest(name, slices.Concat(kinds...)); nearest != "" {
		return diag.Suggest(name, []string{nearest})
	}
	return diag.Suggest(name, kinds[0])
}

// knownMetrics are the catalogue's and the pipeline's. Those of the table's own measure come first.
func (t *published) knownMetrics() map[string]plan.Column {
	known := map[string]plan.Column{}
	add := func(m *measure) {
		for _, measured := range metric.Of(&m.Measure, &m.cells[0].Cell) {
			known[measured.Name] = plan.Column{Name: measured.Name, Unit: measured.Unit, Better: measured.Better}
		}
	}
	for _, m := range slices.Backward(t.settings.c.measures) {
		add(m)
	}
	for _, builtin := range metric.Builtin() {
		known[builtin.Name] = plan.Column{Name: builtin.Name, Unit: builtin.Unit, Better: builtin.Better}
	}
	if t.measure != nil {
		add(t.measure)
	}
	return known
}

func (t *published) ownMetrics() map[string]plan.Column {
	s := t.settings
	if !s.has("metrics") {
		return nil
	}
	value := get[cty.Value](s, "metrics")
	if !expr.IsMap(value) {
		s.fail("metrics", "must be a map, and names only metrics of the table's own. %s", declareAdvice)
		return nil
	}
	own := map[string]plan.Column{}
	for key, element := range value.Elements() {
		name := key.AsString()
		entry := s.outline("metrics").entry(name)
		if !schema.ValidName(name) {
			s.failAt("metrics", entry.at, "Invalid name", schema.NameRule)
		}
		fields := s.fields("metrics", entry, element, columnFields)
		unit, _ := fields["unit"].(string)
		better, _ := fields["better"].(string)
		own[name] = plan.Column{Name: name, Unit: unit, Better: better}
	}
	return own
}
