package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/diag"
)

// compileClaims looks for the claims' rows only if no mistake may hide one.
func (t *published) compileClaims(rowsKnown bool) {
	s := t.settings
	if !s.has("claims") {
		return
	}
	claims := get[cty.Value](s, "claims")
	if !expr.IsList(claims) || claims.LengthInt() > maxPublishedRows {
		s.fail("claims", `must be a list of up to %d maps, such as [{ metric = "ttft_p50_ms", of = { target = "a" }, `+
			`over = { target = "b" }, ratio = "2.1" }]`, maxPublishedRows)
		return
	}
	for i, value := range claims.AsValueSlice() {
		before, o := s.c.problems.Reports(), s.outline("claims").item(i)
		fields := s.fields("claims", o, value, claimFields)
		if s.c.problems.Reports() > before {
			continue
		}
		if fields["metric"] == nil || fields["of"] == nil || fields["over"] == nil {
			s.c.problems.Add(o.at, "Missing setting", "Claim %d needs metric, of and over.", i+1)
			continue
		}
		claim := plan.Claim{
			Metric: fields["metric"].(string), Of: fields["of"].(map[string]any), Over: fields["over"].(map[string]any),
		}
		if fields["ratio"] != nil {
			ratio, err := parseFigure(expr.FromJSON(fields["ratio"]))
			claim.Ratio = &ratio
			if err != nil {
				s.c.problems.Add(o.entry("ratio").at, "Invalid value", "%s", sentence("ratio %v", err))
			}
		}
		if rowsKnown {
			t.resolve(&claim, o)
		}
		t.Claims = append(t.Claims, claim)
	}
}

func (t *published) resolve(claim *plan.Claim, o outline) {
	problems := t.settings.c.problems
	claim.OfRow, claim.OverRow = t.findRow(claim.Of, o.entry("of").at), t.findRow(claim.Over, o.entry("over").at)
	metrics := metricNames(t.Metrics)
	switch {
	case !slices.Contains(metrics, claim.Metric):
		problems.Add(o.entry("metric").at, "Unknown metric", "The table has no metric %.70q.%s", claim.Metric,
			diag.Suggest(claim.Metric, metrics))
	case claim.OfRow < 0 || claim.OverRow < 0:
	case claim.OfRow == claim.OverRow:
		problems.Add(o.at, "Invalid claim", "It compares %s with itself.", t.places[claim.OfRow].name)
	default:
		for _, row := range []int{claim.OfRow, claim.OverRow} {
			if _, has := t.Rows[row].Figures[claim.Metric]; !has {
				problems.Add(o.at, "Invalid claim", "It needs %s of %s, which has none.", claim.Metric,
					t.places[row].name)
			}
		}
	}
}

func metricNames(columns []plan.Column) []string {
	names := make([]string, len(columns))
	for i, col := range columns {
		names[i] = col.Name
	}
	return names
}

// findRow gives the one row that a selector picks, whose own values the selector then has, or else -1.
func (t *published) findRow(selector plan.Selector, at hcl.Range) int {
	problems := t.settings.c.problems
	var picked []int
	for i, row := range t.Rows {
		if picks(selector, row) {
			picked = append(picked, i)
		}
	}
	if len(picked) == 1 {
		for key := range selector {
			selector[key] = valueIn(t.Rows[picked[0]], key)
		}
		return picked[0]
	}
	if len(picked) > 1 {
		problems.Add(at, "Several rows", "This picks both %s and %s. The rows differ in %s.", t.places[picked[0]].name,
			t.places[picked[1]].name, strings.Join(t.Keys, ", "))
		return -1
	}
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		var spelled []string
		for _, row := range t.Rows {
			if value := valueIn(row, key); value != nil {
				spelled = append(spelled, plan.FormatValue(value))
			}
		}
		if wanted := plan.FormatValue(selector[key]); spelled == nil {
			problems.Add(at, "Unknown key", "No row has the key %.70q.%s", key,
				suggestAmong(key, t.Keys, slices.Sorted(maps.Keys(t.Rows[0].Method))))
		} else if !slices.Contains(spelled, wanted) {
			problems.Add(at, "Unknown value", "No row has %s = %s.%s", key, wanted,
				diag.Suggest(wanted, sortedSet(spelled)))
		}
	}
	problems.Add(at, "No such row", "No row has all these values.") // dropped if a closer cause is known
	return -1
}

func picks(selector plan.Selector, row plan.PublishedRow) bool {
	for key, wanted := range selector {
		if plan.FormatValue(valueIn(row, key)) == plan.FormatValue(wanted) {
			continue
		}
		// A duration has several spellings.
		kind, isMethod := methodFields[key]
		if !isMethod {
			return false
		}
		if converted, err := kind.Convert(expr.FromJSON(wanted)); err != nil || stated(converted) != row.Method[key] {
			return false
		}
	}
	return true
}

func valueIn(row plan.PublishedRow, key string) any {
	if value, has := row.Keys[key]; has {
		return value
	}
	return row.Method[key]
}
