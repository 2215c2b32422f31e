package reports_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports"
)

// night stores a labelled run by a server that takes so many milliseconds for a request.
func night(t *testing.T, day int, ms float64, change func(*campaign)) string {
	c := brief(newPlan(3, nil, map[string]any{}), nil)
	c.plan.Name, c.plan.Files = "lab", nil
	c.behave = func(*plan.Cell, int, int) (behaviour, bool) {
		return behaviour{backend: "cpu", service: time.Duration(ms * 1e6)}, true
	}
	c.amend = func(lock *record.Lock) {
		lock.Created, lock.Labels = lock.Created.AddDate(0, 0, day), record.Labels{"commit": fmt.Sprint("<c", day, ">")}
	}
	if change != nil {
		change(c)
	}
	return c.run(t).Dir
}

func nights(t *testing.T, ms ...float64) (runs []string) {
	for day, each := range ms {
		runs = append(runs, night(t, day, each, nil))
	}
	return runs
}

// historyOf checks the verdict, and gives what is printed.
func historyOf(t *testing.T, verdict, baseline string, runs ...string) (text, data string) {
	t.Helper()
	history, err := reports.ReadHistory(runs, baseline)
	check(t, err)
	var shown, encoded strings.Builder
	check(t, history.Show(&shown))
	check(t, history.ShowJSON(&encoded))
	if history.String() != verdict || history.Passes() != strings.HasPrefix(verdict, "no_") {
		t.Errorf("the verdict is not %s:\n%s", verdict, &shown)
	}
	lacks(t, shown.String(), `NaN|<nil>|%!`)
	return shown.String(), encoded.String()
}

func TestACreepStandsWorseThoughEachNightReproducesTheLast(t *testing.T) {
	t.Parallel()
	runs := nights(t, 10, 10.5, 10.9, 11.5, 12, 12.5, 13.1, 13.7)
	text, _ := historyOf(t, "worse", "", runs...)
	matches(t, text, `stands 3\d\.\d% higher than at .*commit=<c0>.*it crept there`)
	historyOf(t, "no_worse", runs[6], runs...)
	historyOf(t, "worse", runs[0], runs[7])
	historyOf(t, "no_history", "", runs[0], runs[0])

	folder := t.TempDir()
	files, _ := site(t, folder, runs...)
	matches(t, files["index.html"], "Worse than the baseline", "Regressed", "commit=&lt;c7&gt;")
	lacks(t, files["index.html"], "Passed")
	matches(t, files["lab.html"], `creep \+3\d`, "fitted level")
	_, err := reports.Site(folder, runs[7:], reports.SiteOptions{Baselines: runs[7:]})
	check(t, err)
	index, err := os.ReadFile(filepath.Join(folder, "index.html"))
	check(t, err)
	matches(t, string(index), "Passed")
}

func TestAHistoryNamesTheFirstRunAfterAStep(t *testing.T) {
	t.Parallel()
	runs := nights(t, 10, 10.1, 9.9, 10, 12.5, 12.4, 12.6)
	_, data := historyOf(t, "worse", "", append(runs[3:], runs[:3]...)...)
	var found struct {
		Changes []struct {
			Kind, Metric, Measure, Target, Run, Path string
			Params                                   map[string]any
			Labels                                   map[string]string
			Ratio                                    float64
			Worse                                    bool
		}
	}
	check(t, json.Unmarshal([]byte(data), &found))
	for _, c := range found.Changes {
		if c.Kind != "step" || c.Path != runs[4] || c.Labels["commit"] != "<c4>" || len(c.Run) != 64 || !c.Worse ||
			c.Params == nil || c.Metric == "latency_p50_ms" && (c.Ratio < 1.23 || c.Ratio > 1.27) {
			t.Errorf("got %+v", c)
		}
	}
	matches(t, data, `"kind": "step",\s+"pipeline": "lab",\s+"metric": "latency_p50_ms"`)
	historyOf(t, "no_worse", "", append(runs, night(t, 7, 10, nil), night(t, 8, 10, nil))...)
}

func TestAHistoryKeepsMethodsApartAndSaysSo(t *testing.T) {
	t.Parallel()
	otherLoad := func(c *campaign) { c.plan.Cells[0].Load.Clients++ }
	runs := append(nights(t, 10, 10), night(t, 2, 20, otherLoad))
	text, data := historyOf(t, "no_history", "", runs...)
	matches(t, text, "A new series starts with .*The method differs: load.clients")
	matches(t, data, `"changes": \[\]`)
	text, _ = historyOf(t, "inconclusive", runs[0], runs...)
	matches(t, text, "no value of the same method")
	historyOf(t, "no_worse", "", append(runs, night(t, 3, 20, otherLoad))...)
	historyOf(t, "worse", "", append(runs, night(t, 3, 20, nil))...)

	other := night(t, 4, 30, func(c *campaign) { c.plan.Name = "other" })
	text, _ = historyOf(t, "no_worse", "", runs[0], runs[1], other)
	matches(t, text, "2 pipelines")
	historyOf(t, "inconclusive", other, runs[0], runs[1])
}

func TestAHistoryDoesNotPassALatestRunThatHasNoFigures(t *testing.T) {
	t.Parallel()
	runs := append(nights(t, 10, 10), night(t, 2, 10, func(c *campaign) {
		c.behave = func(*plan.Cell, int, int) (behaviour, bool) {
			return behaviour{backend: "cpu", service: 1e7, refuseEvery: 1}, true
		}
	}))
	text, _ := historyOf(t, "inconclusive", "", runs...)
	matches(t, text, "no request succeeded")
	text, _ = historyOf(t, "no_worse", "", append(runs, night(t, 3, 10, nil))...)
	matches(t, text, "is left out")
}
