package page

import (
	"fmt"
	"slices"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/chart"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
	"assay/reports/internal/timeline"
)

// addTelemetry adds the timeline and, unless a table has shown it already, how busy each part was.
func (w *writer) addTelemetry() error {
	drawing, unread, err := w.overTime(w.cells)
	if err != nil {
		return err
	}
	usage, apart := w.usageMetrics(), w.machineUses()
	if drawing == nil && len(unread)+len(usage)+len(apart) == 0 {
		return nil
	}
	w.Add(doc.Heading{Level: 2, Text: "Telemetry"})
	if drawing != nil {
		w.Add(doc.Figures{w.timelineFigure(drawing, "telemetry", "The run over time", w.cells)})
	}
	if len(unread) > 0 {
		w.Add(doc.Caption{
			Text: doc.Line("The telemetry of attempt ", format.List("and", format.Map(unread, func(id int) string {
				return fmt.Sprint(id)
			})), " could not be read."),
		})
	}
	if len(apart) > 0 {
		w.addMachineUses(apart)
	}
	if len(usage) > 0 &&
		slices.ContainsFunc(w.steady(), func(c *cell) bool { return len(c.Trials) > 0 && c.Trials[0].Hosts == nil }) {
		w.Add(doc.Heading{Level: 3, Text: "How busy each part was"})
		w.addResults(plan.Table{
			Measures: format.Map(w.steady(), func(c *cell) string { return c.Measure }), Metrics: usage,
		})
	}
	return nil
}

// overTime lays out the attempts of some cells, and lists those that it could not read.
func (r *run) overTime(cells []*cell) (drawing *chart.Timeline, unread []int, err error) {
	recording := timeline.Recording{
		Plan: r.plan, Cards: r.cards(), Rows: r.Rows, WithGPU: slices.ContainsFunc(cells, func(c *cell) bool {
			return !c.onCPU()
		}),
	}
	for _, c := range cells {
		for _, attempt := range c.Attempts {
			recording.Attempts = append(recording.Attempts, *attempt)
		}
	}
	slices.SortFunc(recording.Attempts, func(a, b record.Attempt) int { return a.ID - b.ID })
	drawing, unread, err = timeline.Build(recording)
	// A crash may leave an unfinished run's last file damaged. In a whole run, that is an error.
	if r.Results.Status == record.StatusIncomplete {
		err = nil
	}
	return drawing, unread, err
}

func (w *writer) timelineFigure(drawing *chart.Timeline, name, title string, cells []*cell) doc.Figure {
	drawing.Heading = chart.Heading{Title: title, Subtitle: []string{w.hardware(cells)}}
	return doc.Figure{File: w.pictures.Claim(name) + ".svg", Alt: title, Picture: drawing.Draw(), Wide: true}
}

// steady leaves out cold starts, whose windows hold no load to be busy with.
func (r *run) steady() []*cell {
	return only(r.cells, func(c *cell) bool { return !c.Load.TimesStartup() })
}

// usageMetrics are those that tell which part was the limit.
func (w *writer) usageMetrics() []string {
	names := []string{metric.ServerCPU, metric.ClientCPU, metric.HostCPUMean}
	if slices.ContainsFunc(w.cells, w.onGPU) {
		names = []string{metric.GPUPower, metric.ServerCPU, metric.ClientCPU}
	}
	if slices.ContainsFunc(w.defined, func(s shown) bool { return s.Name == metric.ClientCPU }) {
		return nil
	}
	// A name that a user's metric has taken in only some measures would mix two things in one column.
	for i, name := range names {
		if slices.ContainsFunc(w.cells, func(c *cell) bool { return c.builtin(name) != name }) {
			names[i] = record.Shadowed(name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(w.defined, func(s shown) bool { return s.Name == name }) ||
			!anyValue(w.steady(), name)
	})
}
