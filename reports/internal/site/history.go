package site

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/internal/record"
	"assay/reports/internal/chart"
	"assay/reports/internal/compare"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
	"assay/reports/internal/history"
	"assay/reports/internal/page"
)

const (
	// PlotsFolder holds the campaigns' plots.
	PlotsFolder = "plots"
	mostPlots   = 12 // of one line
)

// traceHistory finds the changes in the campaign's verified runs.
func (c *Campaign) traceHistory() {
	var runs []*history.Run
	for _, r := range c.runs {
		if r.Unverified == "" {
			runs = append(runs, &history.Run{Run: r.Run, Name: r.title(), Baseline: r.Baseline})
		}
	}
	if len(runs) > 1 {
		c.history = history.Of(runs)
	}
}

func (c *Campaign) standsWorse() bool { return c.history != nil && c.history.Verdict == history.Worse }

func (r *Run) title() string { return fmt.Sprint("run ", r.number) }

func (s *Site) history(c *Campaign) *doc.Page {
	p := &doc.Page{Title: c.Name, Trail: doc.Line(link(s.title, "index.html"), " › ", c.Name)}
	p.Add(c.latest()...)
	var marks map[history.Place]history.Mark
	if c.history != nil {
		marks = c.history.Marks()
		banner := c.history.Banner()
		if !c.standsWorse() { // or it is there already
			p.Add(banner)
		} else if len(banner.Items) > 0 {
			p.Add(doc.Caption{Text: doc.Join(" ", banner.Items...)})
		}
	}
	p.Add(doc.Heading{Level: 2, Text: "Over time"}, doc.Caption{Text: doc.Line(
		"A line joins only verified runs of one method on the same hardware and back end. " +
			"Its intervals cover variation within each run, not between runs.")})
	files := doc.FileNames{}
	for _, l := range slices.Backward(c.lines) {
		line := l.runs
		numbers := format.List("and", format.Map(line, func(r *Run) string { return fmt.Sprint(r.number) }))
		if len(line) == 1 {
			p.Add(doc.Paragraph{Text: doc.Line("Run ", numbers, " stands alone: it fits no line of other runs.")})
			continue
		}
		p.Add(doc.Heading{Level: 3, Text: "Runs " + numbers + ": " + line[0].Hardware})
		plots := plotsOf(line, marks)
		figures := format.Map(plots[:min(len(plots), mostPlots)], func(data chart.Data) doc.Figure {
			file := PlotsFolder + "/" + strings.TrimSuffix(c.File, ".html") + "/" + files.Claim(data.Title) + ".svg"
			return doc.Figure{File: file, Alt: data.Title, Picture: chart.Line(data)}
		})
		p.Add(doc.Figures(figures))
		if len(plots) > mostPlots {
			p.Add(doc.Caption{
				Text: doc.Line(format.Count(len(plots)-mostPlots, "more plot"),
					" would follow. Each verdict below lists every figure."),
			})
		}
	}
	p.Add(doc.Heading{Level: 2, Text: "Runs"}, c.table(), doc.Caption{Text: doc.Line(
		"A rerun is held against the run that it repeats, a run with two arms against its own baseline, " +
			"and any other run against the one before it on its line above.")})
	if c.history != nil {
		p.Add(c.history.Sections()...)
	}
	return p
}

func (c *Campaign) table() doc.Table {
	var table doc.Table
	for _, heading := range []string{"Run", "Labels", "Status", "Hardware", "Verdict", "Files"} {
		table.Columns = append(table.Columns,
			doc.Column{Cell: doc.Cell{Main: doc.Line(heading)}, Unwrapped: heading == "Run" || heading == "Files"})
	}
	for _, r := range slices.Backward(c.runs) {
		status, marks := r.labels()
		if r.verdict != nil && r.verdict.Verdict != compare.Reproduced && r.Unverified == "" {
			status = doc.Line(compare.OnlyMeasured(r.Status))
		}
		detail := doc.Line("audit: ", r.Audit)
		if r.Unverified != "" {
			detail = doc.Line(r.Unverified)
		}
		table.Rows = append(table.Rows, []doc.Cell{
			{Main: r.link(fmt.Sprint("Run ", r.number)), Detail: doc.Line(r.date(), " UTC")},
			{Main: format.Labels(r.Lock.Labels)},
			{Main: status, Detail: detail},
			{Main: doc.Line(r.Hardware), Detail: marks},
			r.verdictCell(),
			{Main: r.download(""), Detail: doc.Line(doc.Code(format.ID(r.ID)))},
		})
	}
	if !slices.ContainsFunc(c.runs, func(r *Run) bool { return len(r.Lock.Labels) > 0 }) {
		table.Columns = slices.Delete(table.Columns, 1, 2)
		table.Rows = format.Map(table.Rows, func(row []doc.Cell) []doc.Cell { return slices.Delete(row, 1, 2) })
	}
	return table
}

func (r *Run) isRerun() bool { return r.against != nil && r.against.ID == r.RerunOf }

// purpose names the comparison that the run was made for, if the site has its verdict.
func (r *Run) purpose() string {
	switch {
	case r.against == r:
		return "candidate"
	case r.isRerun():
		return "rerun"
	}
	return ""
}

func (r *Run) verdictCell() doc.Cell {
	cell := doc.Cell{Main: doc.Line("—")}
	if r.verdict != nil {
		word, old := compare.Word(r.verdict.Verdict), fmt.Sprint("run ", r.against.number)
		if r.against.Campaign != r.Campaign {
			old += " of " + r.against.Campaign.Name
		}
		word.URL = r.verdictFile()
		cell = (doc.Cell{Main: doc.Line(word), Detail: doc.Line("against ", old)})
		if r.isRerun() {
			cell.Detail = doc.Line("rerun of ", old)
		} else if r.against == r {
			cell.Detail = doc.Line("against its own baseline")
		}
		if r.verdict.NoWorse {
			cell.Detail = doc.Line(cell.Detail, "; only worse counts")
		}
	}
	if r.RerunOf != "" && r.purpose() == "" && r.Unverified == "" {
		cell.Detail = doc.Join("; ", cell.Detail,
			doc.Line("it repeats ", doc.Code(format.ID(r.RerunOf)), ", which is not among the verified runs here"))
	}
	return cell
}

// plotsOf gives a plot of each judged metric, with a series for each cell.
func plotsOf(line []*Run, marks map[history.Place]history.Mark) (plots []chart.Data) {
	type metricID struct{ measure, metric string }
	var metrics []metricID
	var measures []string
	first, cells, points := map[metricID]page.Judged{}, map[metricID][]string{}, map[[3]string][]chart.Point{}
	ticks := dates(line)
	for i, r := range line {
		for _, f := range r.Figures {
			id, series := metricID{f.Measure, f.Metric}, [3]string{f.Measure, f.Metric, f.Cell}
			if cells[id] == nil {
				metrics, measures, first[id] = append(metrics, id), append(measures, f.Measure), f
			}
			if points[series] == nil {
				cells[id], points[series] = append(cells[id], f.Cell), slices.Clone(ticks)
			}
			if f.Axis == first[id].Axis {
				f.X, f.Category, f.Trials, f.Failures = ticks[i].X, ticks[i].Category, nil, f.Failures ||
					r.Results.Status != record.StatusPassed
				if mark, has := marks[history.Place{Run: r.title(), Metric: f.Metric, Cell: f.CellID}]; has {
					f.Level, f.Change = new(mark.Level*f.Scale), mark.Change
				}
				points[series][i] = f.Point
			}
		}
	}
	for _, id := range metrics {
		for part := range slices.Chunk(cells[id], chart.MostSeries) {
			data := chart.Data{
				XLabel: "Runs, in order of time (UTC)", YLabel: first[id].Axis,
				Ringed: "requests failed, or the run did not pass",
			}
			data.Heading = chart.Heading{
				Title: first[id].Label,
				Subtitle: format.Distinct([]string{
					line[0].Hardware, "Median and 95% CI (range, below n = 6)", first[id].Reported,
				}),
			}
			if len(format.Distinct(measures)) > 1 {
				data.Title = id.measure + ": " + data.Title
			}
			for _, cell := range part {
				data.Series = append(data.Series,
					chart.Series{Name: cell, Points: points[[3]string{id.measure, id.metric, cell}]})
			}
			plots = append(plots, data)
		}
	}
	return plots
}

// dates gives each run's place along a plot, with nothing to draw there yet.
func dates(line []*Run) (places []chart.Point) {
	layout := "2 Jan 2006"
	if span := line[len(line)-1].Lock.Created.Sub(line[0].Lock.Created); span < 7*24*time.Hour {
		layout = "2 Jan 15:04"
	}
	for i, r := range line {
		places = append(places, chart.Point{
			X: float64(i), Category: fmt.Sprintf("%s (#%d)", r.Lock.Created.UTC().Format(layout), r.number),
		})
	}
	return places
}
