package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/internal/record"
	"assay/reports/internal/audit"
	"assay/reports/internal/chart"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
	"assay/reports/internal/timeline"
)

// These bound the time that a report of many cells takes.
const (
	mostCellsOverTime = 24
	mostOnMainPage    = 2
)

const overTimeTitle = "Over time"

// followed lists the cell's trials that have a course. Those of an older release have none, nor has another tool's.
func (c *cell) followed() []*record.Attempt {
	return lo.Filter(c.Trials, func(a *record.Attempt, _ int) bool { return a.Course != nil && a.Window != nil })
}

func (c *cell) isFollowed() bool { return len(c.followed()) > 0 }
func (c *cell) isUnsteady() bool { return len(c.Drifts())+len(c.Stalls()) > 0 }

// telling picks the trial to draw: the first that shows most of what the audit found in the cell.
func (c *cell) telling() *record.Attempt {
	drifted := len(c.Drifts()) > 0
	shows := func(a *record.Attempt) int {
		return lo.Count([]bool{drifted && len(a.Course.Drifts) > 0, a.Course.Stalls != nil}, true)
	}
	return slices.MaxFunc(c.followed(), func(a, b *record.Attempt) int { return shows(a) - shows(b) })
}

// unsteadyFirst gives the cells that have a course, with those that drifted or stalled before the others.
func unsteadyFirst(cells []*cell) []*cell {
	unsteady, others := lo.FilterReject(only(cells, (*cell).isFollowed), func(c *cell, _ int) bool {
		return c.isUnsteady()
	})
	return append(unsteady, others...)
}

// unsteadiness gives the audit's warnings of drifts and stalls, for the top of a page.
func (r *run) unsteadiness() (items []doc.Text) {
	const mostEvidence = 2
	for _, f := range r.Audit.Findings {
		if f.Rule != audit.NotSteady && f.Rule != audit.Stalls || f.Waived != "" || f.Severity == audit.Note {
			continue
		}
		label := lo.Ternary(f.Rule == audit.Stalls, "Stalls", "Not steady")
		for _, line := range f.Evidence[:min(len(f.Evidence), mostEvidence)] {
			items = append(items, doc.Line(doc.Span{Text: label, Link: r.overTimePage}, " in ", line))
		}
		if more := len(f.Evidence) - mostEvidence; more > 0 {
			items[len(items)-1] = doc.Line(items[len(items)-1], " The audit lists ", more, " more.")
		}
	}
	return items
}

// windowOf draws one trial of a cell. It gives no picture if there is nothing to draw.
func (r *run) windowOf(c *cell, title string) (doc.Picture, error) {
	trial := timeline.Trial{Attempt: c.telling()}
	var err error
	trial.Gauges, err = r.Gauges(trial.ID)
	if err == nil && r.onGPU(c) {
		trial.Samples, err = r.Samples(trial.ID)
	}
	drawing := timeline.OfWindow(trial)
	if err != nil || drawing == nil {
		return doc.Picture{}, err
	}
	drawing.Heading = chart.Heading{Title: title, Subtitle: []string{
		r.hardware([]*cell{c}),
		fmt.Sprintf("Attempt %d, in slices of %s s. A request’s time is drawn where it was due", trial.ID,
			format.Number(drawing.Length/float64(max(len(trial.Course.PerS), 1)))),
	}}
	return drawing.Draw(), nil
}

// windowsOf draws the first few of some cells.
func (w *writer) windowsOf(cells []*cell, most int, name, title string) (figures doc.Figures, err error) {
	keys := namingKeys(w.cells)
	for _, c := range cells[:min(len(cells), most)] {
		figure := doc.Figure{Alt: title + ": " + c.name(keys), Caption: c.steadiness()}
		figure.Picture, err = w.windowOf(c, figure.Alt)
		if err != nil {
			return nil, err
		}
		if figure.SVG != "" {
			figure.File = w.pictures.Claim(name) + ".svg"
			figures = append(figures, figure)
		}
	}
	return figures, nil
}

func (c *cell) steadiness() doc.Text {
	findings := format.Distinct([]string{audit.DriftOf(c.CellRun), audit.StallsOf(c.CellRun)})
	return doc.Join(" ", format.Map(findings, func(finding string) doc.Text { return doc.Line(sentence(finding)) })...)
}

// windows draws a plot block of the kind over_time.
func (p *plotter) windows() (doc.Figures, error) {
	cells := unsteadyFirst(p.cells)
	figures, err := p.windowsOf(cells, mostCharts, p.block.Name, cmp.Or(p.block.Title, overTimeTitle))
	if more := len(cells) - mostCharts; more > 0 && len(figures) > 0 {
		last := &figures[len(figures)-1]
		last.Caption = doc.Join(" ", last.Caption, doc.Line("Not drawn: ", format.Count(more, "more cell"), "."))
	}
	return figures, err
}

// addUnsteady shows the first cells that drifted or stalled, and leads to the page of all.
func (w *writer) addUnsteady() error {
	cells := only(w.cells, (*cell).isFollowed)
	if len(cells) == 0 {
		return nil
	}
	w.Add(doc.Heading{Level: 2, Text: overTimeTitle}, doc.Paragraph{Text: doc.Line(
		doc.Span{Text: "Each cell over time, and its slowest requests", Link: w.overTimePage}, ".")})
	figures, err := w.windowsOf(only(cells, (*cell).isUnsteady), mostOnMainPage, "unsteady", overTimeTitle)
	if len(figures) > 0 {
		w.Add(figures)
	}
	return err
}

// cellsOverTime makes the page that shows each cell's window and its slowest requests.
func (r *run) cellsOverTime(mainPage doc.Span, pictures doc.FileNames) (*doc.Page, error) {
	w, cells, keys := r.newWriter(overTimeTitle, pictures), unsteadyFirst(r.cells), namingKeys(r.cells)
	w.Add(doc.Lead{Text: doc.Line("How the windows of ", mainPage, " went.")}, r.origin(), doc.Paragraph{Text: doc.Line(
		"Each cell has one trial over time, and the slowest requests of all its trials. ",
		doc.Code("assay export RUN --format trace"), " gives every request, for Perfetto.")})
	if len(cells) > mostCellsOverTime {
		w.Add(doc.Caption{Text: doc.Line("These are ", mostCellsOverTime, " of ", format.Count(len(cells), "cell"),
			", with any that drifted or stalled first. ", doc.Code(`plot "over_time"`), " draws others, and ",
			doc.Code("assay show --json"), " has them all.")})
	}
	for _, c := range cells[:min(len(cells), mostCellsOverTime)] {
		figures, err := w.windowsOf([]*cell{c}, 1, "over-time-"+anchorOf(c), overTimeTitle)
		if err != nil {
			return nil, err
		}
		w.Add(doc.Heading{Level: 3, Text: c.name(keys), Anchor: anchorOf(c)})
		if len(figures) > 0 {
			figures[0].PNG = nil // drawing one takes far longer than the SVG
			w.Add(figures)
		}
		w.addSlowest(c)
	}
	return w.Page, nil
}
