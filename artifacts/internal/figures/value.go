package figures

import (
	"math"
	"slices"

	"assay/internal/plan"
	"assay/internal/record"
)

// Reasons that several metrics share.
const (
	noRequests = "no request was due in the window"
	noSuccess  = "no request succeeded"
	noLength   = "the window has no length"
)

func number(value float64, caveats ...string) record.Value {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return missing("the result is not a finite number")
	}
	return record.Value{Number: &value, Caveats: caveats}
}

func missing(reason string) record.Value { return record.Value{Missing: reason} }

func share(part, whole float64, whyEmpty string, caveats ...string) record.Value {
	if whole <= 0 {
		return missing(whyEmpty)
	}
	return number(part/whole, caveats...)
}

// quotient has the caveats of both values, or the reason of the first that is missing.
func quotient(part, whole record.Value, whyEmpty string) record.Value {
	for _, value := range []record.Value{part, whole} {
		if value.Number == nil {
			return missing(value.Missing)
		}
	}
	return with(share(*part.Number, *whole.Number, whyEmpty), slices.Concat(part.Caveats, whole.Caveats)...)
}

// with adds those caveats that are not empty to a value that is not missing.
func with(value record.Value, caveats ...string) record.Value {
	for _, caveat := range caveats {
		if caveat != "" && value.Number != nil {
			value.Caveats = plan.Merge(slices.Clip(value.Caveats), caveat)
		}
	}
	return value
}

func when(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}
