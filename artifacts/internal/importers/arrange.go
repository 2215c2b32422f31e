package importers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"assay/internal/metric"
	"assay/internal/plan"
)

// unstated is a cell's value of a key that only other cells' files state.
const unstated = "unstated"

// keyVariant numbers the cells that differ only in what is not stored, or not stated.
const keyVariant = "variant"

// setup is a cell in the making.
type setup struct {
	repeats []*Result
	params  map[string]any
}

// Arrange makes the plan that the results amount to: a measure for each tool, and a cell for each
// setup. It gives each cell's results, which are its repeats.
func Arrange(results []*Result) (*plan.Plan, [][]*Result) {
	p := &plan.Plan{Name: "import", Tolerance: map[string]float64{"default": 0.10}, Gates: []plan.Gate{}}
	var cells [][]*Result
	for _, ofTool := range groupBy(results, func(a, b *Result) bool { return a.Tool == b.Tool }) {
		stateMetadata(ofTool)
		stateLengths(ofTool)
		var setups []setup
		for _, repeats := range groupBy(ofTool, (*Result).repeats) {
			setups = append(setups, setup{repeats: repeats})
		}
		cells = append(cells, addMeasures(p, setups)...)
	}
	gate := plan.Gate{
		Name: "errors", Scope: plan.ScopeTrial, Condition: plan.Expr{Source: "trial." + metric.ErrorRate + " == 0"},
		Message: "the tool counted failed requests", OnFail: plan.OnWarn, OnNoData: plan.OnWarn, Implied: true,
	}
	for cell, repeats := range cells {
		if tool := repeats[0].Tool; tool != LlamaBench && tool != NvidiaSMI {
			gate.Cells = append(gate.Cells, cell)
		}
		if slices.ContainsFunc(repeats, func(r *Result) bool { return r.File != repeats[0].File }) &&
			repeats[0].Target == "" {
			for _, result := range repeats {
				result.Notes = append(result.Notes, "Results of several files count as repeats because they state "+
					"the same setup; the files cannot show that the server was the same.")
			}
		}
	}
	if len(gate.Cells) > 0 {
		p.Gates = append(p.Gates, gate)
	}
	return p, cells
}

// groupBy puts each item with the first that it is like, keeping their order.
func groupBy[T any](items []T, alike func(a, b T) bool) (groups [][]T) {
	for _, item := range items {
		if i := slices.IndexFunc(groups, func(group []T) bool { return alike(group[0], item) }); i >= 0 {
			groups[i] = append(groups[i], item)
		} else {
			groups = append(groups, []T{item})
		}
	}
	return groups
}

// addMeasures adds the cells of one tool. All cells of a measure have as many repeats, so unequal ones need several.
func addMeasures(p *plan.Plan, setups []setup) (cells [][]*Result) {
	keys := differingKeys(setups)
	slices.SortStableFunc(setups, func(a, b setup) int { return compareSetups(a.repeats[0], b.repeats[0], keys) })
	for i := range setups {
		setups[i].params = map[string]any{}
		for _, key := range keys {
			setups[i].params[key] = cmp.Or(setups[i].repeats[0].Setup[key], any(unstated))
		}
	}
	if numberVariants(setups) {
		keys = append(keys, keyVariant)
	}
	byRepeats := groupBy(setups, func(a, b setup) bool { return len(a.repeats) == len(b.repeats) })
	for _, group := range byRepeats {
		measure := plan.Measure{
			Name: strings.ReplaceAll(group[0].repeats[0].Tool, "-", "_"), SweepKeys: keys,
			Repeats: len(group[0].repeats),
			Order:   plan.OrderGrouped, Restart: plan.RestartOnChange,
		}
		if len(byRepeats) > 1 {
			measure.Name += fmt.Sprintf("_n%d", measure.Repeats)
		}
		p.Measures = append(p.Measures, measure)
		for _, s := range group {
			addCell(p, measure.Name, s)
			cells = append(cells, s.repeats)
		}
	}
	return cells
}

// numberVariants gives all setups one more key if any two have the same target and params.
func numberVariants(setups []setup) bool {
	twins := groupBy(setups, func(a, b setup) bool {
		return a.repeats[0].Target == b.repeats[0].Target && maps.Equal(a.params, b.params)
	})
	if len(twins) == len(setups) {
		return false
	}
	for _, group := range twins {
		for i, s := range group {
			s.params[keyVariant] = float64(i + 1)
			if first := s.repeats[0]; len(group) > 1 {
				first.Notes = append(first.Notes,
					fmt.Sprintf("Variant %d is that of %s, line %d: "+
						"a setting that is not stored, or the lengths or rate reached, set it apart.", i+1,
						first.File, first.Line))
			}
		}
	}
	return true
}

func addCell(p *plan.Plan, measure string, s setup) {
	first := s.repeats[0]
	target := plan.Provision{
		Kind: plan.KindImported, Name: cmp.Or(first.Target, plan.KindImported), Facts: map[string]string{},
	}
	for key, value := range first.Setup {
		target.Facts[key] = plan.FormatValue(value)
	}
	p.Cells = append(p.Cells, plan.Cell{
		ID: len(p.Cells), Measure: measure, Target: target.Name, Params: s.params, Provisions: []int{len(p.Provisions)},
		Load: first.load(), Request: plan.Request{Kind: plan.RequestImported, Tool: first.Tool},
	})
	p.Provisions = append(p.Provisions, target)
}

// compareSetups puts numbers in order, since a shell lists c16.json before c2.json.
func compareSetups(a, b *Result, keys []string) int {
	for _, key := range keys {
		x, _ := a.Setup[key].(float64)
		y, _ := b.Setup[key].(float64)
		if x != y {
			return cmp.Compare(x, y)
		}
	}
	return 0
}

func differingKeys(setups []setup) []string {
	keys := map[string]bool{}
	first := setups[0].repeats[0].Setup
	for _, s := range setups {
		other := s.repeats[0].Setup
		for _, stated := range []map[string]any{first, other} {
			for key := range stated {
				if first[key] != other[key] {
					keys[key] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

func (r *Result) load() plan.Load {
	number := func(key string) float64 {
		value, _ := r.Setup[key].(float64)
		return value
	}
	text, _ := r.Setup["duration"].(string)
	duration, _ := time.ParseDuration(text)
	return plan.Load{
		Kind: plan.LoadExternal, Clients: int(number("clients")), Rate: number("rate"),
		Requests: int64(number("requests")), Duration: plan.Duration(duration),
	}
}
