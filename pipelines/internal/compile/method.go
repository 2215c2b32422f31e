package compile

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

// The keys of the maps in a published block.
var (
	columnFields = map[string]schema.Type{"unit": str, "better": choice(metric.Higher, metric.Lower)}
	claimFields  = map[string]schema.Type{
		"metric": str, "of": selectorType, "over": selectorType, "ratio": {Form: schema.Data},
	}
	methodFields = methodTypes()
)

func methodTypes() map[string]schema.Type {
	const most = 1e15
	count := whole(1, most)
	narrower := map[string]schema.Type{
		"n": count, "best_of_trials": count, "clients": count, "threads": count, "requests": count,
		"gpus": whole(0, most), "errors": whole(0, most), "thermal_share": number(0, 1),
	}
	byType := map[string]schema.Type{"string": str, "number": number(0, most), "bool": boolean, "duration": duration(0)}
	fields := map[string]schema.Type{}
	for _, key := range plan.MethodKeys {
		t, narrowed := narrower[key.Name]
		if !narrowed {
			t = byType[key.Type]
		}
		t.Choices = key.Choices
		fields[key.Name] = t
	}
	return fields
}

var methodKeys = slices.Sorted(maps.Keys(methodFields))

func compileMethod(s settings) plan.Method {
	method := plan.Method{}
	if s.has("method") {
		for key, value := range s.fields("method", s.outline("method"), get[cty.Value](s, "method"), methodFields) {
			method[key] = stated(value)
		}
	}
	return method
}

// stated gives a method key's value as a lock gives it back.
func stated(converted any) any {
	switch value := converted.(type) {
	case int64:
		return float64(value)
	case plan.Duration:
		return value.String()
	}
	return converted
}

// compileFacts takes any key, but not a slip for one that the audit reads: that would count as unstated.
func compileFacts(s settings) map[string]string {
	facts := getMap[string](s, "facts")
	for _, key := range slices.Sorted(maps.Keys(facts)) {
		at := s.outline("facts").entry(key).at
		if t, known := methodFields[key]; known {
			if _, err := t.Convert(cty.StringVal(facts[key])); err != nil {
				s.failAt("facts", at, "Invalid value", "%s", sentence("%s %v", key, err))
			}
		} else if meant := diag.Slip(key, methodKeys); meant != "" {
			s.failAt("facts", at, "Misspelt fact",
				"The audit does not read %q. Did you mean %q? If not, choose a name that is less like it.", key, meant)
		}
	}
	return facts
}
