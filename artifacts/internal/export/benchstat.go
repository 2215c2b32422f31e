package export

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

// To benchstat a space ends a name, a slash starts a key, and a final dash and number give GOMAXPROCS.
var unsafeInName = regexp.MustCompile(`[^\w.,:+-]|-\d*$`)

func benchmarkWord(s string) string {
	return unsafeInName.ReplaceAllStringFunc(s, func(unsafe string) (escaped string) {
		if digits, ok := strings.CutPrefix(unsafe, "-"); ok {
			return "%2D" + digits
		}
		for _, b := range []byte(unsafe) {
			escaped += fmt.Sprintf("%%%02X", b)
		}
		return escaped
	})
}

// WriteBenchstat writes Go's benchmark format: a line for each valid trial, with the metrics that the run is judged on.
// What computed the answers is configuration, so benchstat keeps different devices in different tables.
func (r Results) WriteBenchstat(w io.Writer) error {
	out := bufio.NewWriter(w)
	p, all := r.Lock.Plan, r.conditions()
	configure := func(key, value string) {
		fmt.Fprintf(out, "%s: %s\n", key, strings.Join(strings.Fields(escapeControls(value)), " "))
	}
	// As configuration, a label would put each commit in a table of its own, with nothing to compare.
	for _, label := range r.Lock.Labels.Pairs() {
		configure("# label", label)
	}
	configure("pipeline", p.Name)
	lines, declared := make([][]byte, len(r.Cells)), map[string]bool{}
	for i, cell := range record.ByCell(p, r.Attempts) {
		judged := slices.DeleteFunc(r.metricsOf(i), func(m metric.Metric) bool {
			return !slices.Contains(r.Lock.Judged[cell.Measure], m.Name)
		})
		for _, m := range judged {
			if !declared[m.Name] {
				declared[m.Name] = true
				fmt.Fprintf(out, "Unit %s better=%s\n", benchmarkWord(m.Name), m.Better)
			}
		}
		for _, trial := range cell.Trials {
			var values []byte
			for _, m := range judged {
				if v := number(certain(trial.Metrics[m.Name])); v.Set {
					values = fmt.Appendf(values, " %s %s", appendScalar(nil, Float, v), benchmarkWord(m.Name))
				}
			}
			if values != nil {
				lines[i] = fmt.Appendf(lines[i], "%s 1%s\n", benchmarkName(p, cell.Cell), values)
			}
		}
	}
	for i, c := range all {
		if i == 0 || c != all[i-1] {
			configure("backend", cmp.Or(c.backend, "none"))
			configure("gpu", cmp.Or(c.device, "none"))
			if c.device == "" {
				configure("cpu", r.serverCPUs())
			} else {
				configure("cpu", "") // unsets it
			}
			configure("synthetic", fmt.Sprint(c.synthetic))
		}
		_, _ = out.Write(lines[i]) // Flush gives the error
	}
	return out.Flush()
}

// serverCPUs names the processors of the machines on which the run's servers ran.
func (r Results) serverCPUs() string {
	var models []string
	for _, machine := range r.Lock.Machines {
		if machine.CPU != "" && slices.Contains(machine.Roles, record.RoleServer) {
			models = append(models, machine.CPU)
		}
	}
	slices.Sort(models)
	return cmp.Or(strings.Join(slices.Compact(models), " and "), "unknown")
}

func benchmarkName(p *plan.Plan, cell *plan.Cell) string {
	measure := benchmarkWord(cmp.Or(cell.Measure, "_"))
	name := "Benchmark" + strings.ToUpper(measure[:1]) + measure[1:] + "/target=" + benchmarkWord(cell.Target)
	for _, key := range p.Measure(cell.Measure).SweepKeys {
		if value, ok := cell.Params[key]; ok {
			name += "/" + benchmarkWord(key) + "=" + benchmarkWord(plan.FormatValue(value))
		}
	}
	return name
}
