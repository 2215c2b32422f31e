//go:build peers || servers

package main

import (
	"math"
	"strings"

	"github.com/samber/lo"

	"assay/artifacts"
	"assay/internal/record"
)

// summaryAgrees holds the import of what a real client printed against that of the JSON that it saved.
func (l *lab) summaryAgrees(printed, saved string) {
	l.Helper()
	rounded, err := artifacts.ReadResult([]byte(printed))
	if err != nil {
		l.Fatalf("%v in\n%s", err, printed)
	}
	exact, err := artifacts.ReadResult([]byte(l.read(saved)))
	l.check(err)
	byName := lo.KeyBy(exact, func(f record.Reported) string { return f.Metric })
	// SGLang prints a longest ITL that it does not save.
	rounded = lo.Filter(rounded, func(f record.Reported, _ int) bool {
		return f.Missing == "" && f.Metric != "sglang_itl_max_ms"
	})
	for _, f := range rounded {
		rounding := 0.051
		if strings.HasPrefix(f.Metric, "guidellm_e2e") { // it is printed in tenths of a second
			rounding *= 1000
		}
		if want, has := byName[f.Metric]; !has || math.Abs(f.Value-want.Value) > rounding {
			l.Errorf("%s is %v in the summary, and %+v in %s", f.Metric, f.Value, want, saved)
		}
	}
	if len(rounded) < 10 {
		l.Errorf("only %v were read from\n%s", rounded, printed)
	}
}
