package compile

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

const (
	defaultRepeats = 6
	maxRepeats     = 1000
	// The ends of a range that leaves them out.
	defaultFewest, defaultMost = 4, 48
)

// compileRepeats gives a measure its stopping rule, and the order that the rule needs.
func (c *compiler) compileRepeats(m *measure) {
	s := m.settings
	switch value := get[cty.Value](s, "repeats"); {
	case !s.has("repeats") && c.Paired:
		m.Repeats, m.Sequential = defaultMost, &plan.Sequential{Min: defaultFewest}
	case !s.has("repeats"):
		m.Repeats = defaultRepeats
	case expr.IsMap(value):
		m.Repeats, m.Sequential = compileRange(s, value.AsValueMap())
	default:
		m.Repeats = max(int(as[int64](s, "repeats", whole(1, maxRepeats), value)), 1)
		if c.Paired && m.Repeats == 1 && s.sure("repeats") {
			s.fail("repeats",
				"is 1, and one round cannot tell a change from noise. With --baseline, raise it or leave it out")
		}
	}
	if c.Paired {
		m.Order = plan.OrderInterleaved
	}
	if m.Sequential != nil && m.Order == plan.OrderGrouped {
		s.fail("order", `cannot be "grouped" with a range of repeats, which goes round by round`)
	}
}

func compileRange(s settings, written map[string]cty.Value) (most int, sequential *plan.Sequential) {
	types := map[string]schema.Type{
		"min": whole(2, maxRepeats), "max": whole(2, maxRepeats), "within": number(0.0001, 1),
	}
	values := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		kind, known := types[key]
		if !known {
			s.fail("repeats", "has the key %q, and takes min, max and within.%s", key,
				diag.Suggest(key, slices.Sorted(maps.Keys(types))))
			continue
		}
		value, err := kind.Convert(written[key])
		if err != nil {
			s.fail("repeats", "has a %s that %v", key, err)
			continue
		}
		values[key] = value
	}
	fewest, most := int(orZero[int64](values["min"])), int(orZero[int64](values["max"]))
	if most == 0 {
		most = max(defaultMost, fewest)
	}
	if fewest == 0 {
		fewest = min(defaultFewest, most)
	}
	if fewest > most {
		s.fail("repeats", "has a min of %d, above its max of %d", fewest, most)
	}
	return most, &plan.Sequential{Min: fewest, Within: orZero[float64](values["within"])}
}
