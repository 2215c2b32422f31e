package page

import (
	"slices"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/chart"
	"assay/reports/internal/doc"
)

// Digest is what a list of many runs says of one.
type Digest struct {
	Title    string
	Finding  doc.Text // the start of its headline
	Hardware string
	Status   doc.Span
	Audit    doc.Span
	// Marks say what its numbers are not: a GPU's, a trained model's, or measured by assay.
	Marks   []string
	Figures []Judged
}

// Judged is a figure that a rerun is judged on.
type Judged struct {
	Measure, Metric, Cell string
	CellID                int
	// Scale is what its value was multiplied by, as a share is to be a percentage.
	Scale       float64
	Label, Axis string // of its metric
	Reported    string // names the tool that gave it, if assay did not compute it
	chart.Point
}

// NewDigest sums up a run. Its links lead into the folder that holds the run's pages.
func NewDigest(source Source, folder string) Digest {
	r := newRun(source)
	report := r.reports()[0]
	w := r.newWriter(titleOf(report), nil)
	banner := w.banner()
	d := Digest{
		Title: w.Title, Hardware: r.hardware(r.cells), Marks: r.marks(),
		Status: doc.Styled(banner.Style, banner.Verdict[:len(banner.Verdict)-1]),
		Audit:  doc.Styled(r.Audit.Style(), r.Audit.Summary()),
	}
	for _, block := range w.finding(report) {
		if paragraph, ok := block.(doc.Paragraph); ok && d.Finding == nil {
			d.Finding = seenFrom(folder, paragraph.Text)
		}
	}
	judged := r.Lock.Judged
	if judged == nil {
		judged = metric.Judged(r.Lock.Plan)
	}
	for _, measure := range r.plan.Measures {
		cells := r.byMeasure[measure.Name]
		keys := slices.DeleteFunc(allKeys(cells), func(key string) bool { return key == plan.KeyMeasure })
		for _, name := range judged[measure.Name] {
			for _, c := range cells {
				p := plotter{writer: w, block: plan.Plot{Y: name}, cells: cells, y: c.show(name)}
				d.Figures = append(d.Figures, Judged{
					measure.Name, name, c.name(keys), c.ID, p.y.scaled(1), p.y.label, p.y.axis(),
					reportedBy([]*cell{c}, name), p.point(c),
				})
			}
		}
	}
	return d
}

// seenFrom has one link to the page in place of the text's footnotes.
func seenFrom(folder string, text doc.Text) doc.Text {
	whole := len(text)
	text = slices.DeleteFunc(text, func(span doc.Span) bool { return span.Note > 0 })
	for i, span := range text {
		if span.Link != "" {
			text[i].Link = folder + "/" + span.Link
		}
	}
	if len(text) < whole {
		text = doc.Line(text, " ", doc.Span{Text: "With caveats.", Style: doc.Warn, URL: folder + "/index.html"})
	}
	return text
}

func (r *run) marks() (marks []string) {
	mark := func(label string, test func(*cell) bool) {
		if count := len(only(r.cells, test)); count > 0 && count < len(r.cells) {
			marks = append(marks, "partly "+label)
		} else if count > 0 {
			marks = append(marks, label)
		}
	}
	mark("CPU only", func(c *cell) bool {
		usersOwn := c.TargetSpec.Started() && !c.TargetSpec.BuiltIn()
		return c.onCPU() || !r.Lock.Imported && !c.hasBackend() && usersOwn && !r.onGPU(c)
	})
	mark(syntheticLabel, func(c *cell) bool { return c.synthetic })
	if r.Lock.Imported {
		marks = append(marks, "imported")
	} else {
		mark("reported by another tool", (*cell).isExternal)
	}
	if r.Revised != nil {
		marks = append(marks, "page revised")
	}
	return marks
}
