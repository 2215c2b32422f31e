package page

import (
	"slices"
	"strconv"

	"assay/internal/metric"
	"assay/internal/record"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const (
	mostMismatches       = 12
	mostMismatchesOfCell = 2
	// An excerpt has so many characters before the first difference, and from it on.
	excerptBefore, excerptAfter = 24, 40
)

// mismatch is a reply that differs from its counterpart.
type mismatch struct {
	record.Mismatch
	cell    *cell
	attempt *record.Attempt
}

func hasMismatch(trial *record.Attempt) bool {
	share := trial.Builtin(metric.OutputMatchShare).Number
	return share != nil && *share < 1
}

// mismatches gives the first few of each cell's first trial that has any.
func (r *run) mismatches() ([]mismatch, error) {
	var all []mismatch
	for _, c := range r.cells {
		i := slices.IndexFunc(c.Trials, hasMismatch)
		if i < 0 || len(all) == mostMismatches {
			continue
		}
		found, err := r.Mismatches(c.Trials[i].ID, min(mostMismatchesOfCell, mostMismatches-len(all)))
		if err != nil {
			return nil, err
		}
		for _, m := range found {
			all = append(all, mismatch{m, c, c.Trials[i]})
		}
	}
	return all, nil
}

func (w *writer) addMismatches() error {
	all, err := w.mismatches()
	if len(all) == 0 {
		return err
	}
	cells := format.Map(all, func(m mismatch) *cell { return m.cell })
	w.Add(doc.Heading{Level: 2, Text: "Replies that differ"},
		doc.Caption{
			Text: doc.Line("The first few, each around its first difference. ", doc.Code("assay show --json"),
				" has their whole texts."),
		})
	w.addTable(append(keyColumns(w.runKeys(cells), cells),
		numberColumn("Attempt", "", all, func(m mismatch) entry {
			e := entry{main: doc.Line(m.attempt.ID), detail: doc.Line("input ", m.InputID)}
			if m.Row != record.Unknown {
				e.detail = doc.Line("row ", format.Whole(m.Row+1))
			}
			return e
		}),
		numberColumn("From character", "", all, func(m mismatch) entry {
			if m.Got == m.Want {
				return missing("the texts differ only after the part that the run keeps")
			}
			return plain(format.Whole(m.agreed() + 1))
		}),
		textColumn("Reply", all, func(m mismatch) entry { return plain(excerpt(m.Got, m.agreed())) }),
		textColumn("Expected", all, func(m mismatch) entry {
			e := plain(excerpt(m.Want, m.agreed()))
			if m.attempt.Reference > 0 {
				e.detail = doc.Line("from attempt ", m.attempt.Reference)
			}
			return e
		}),
	))
	return nil
}

func (m mismatch) agreed() int { return format.SharedStart([]rune(m.Got), []rune(m.Want)) }

// excerpt quotes the text around a character, so that a difference in white space shows.
func excerpt(text string, at int) doc.Span {
	runes := []rune(text)
	from, to := max(at-excerptBefore, 0), min(at+excerptAfter, len(runes))
	quoted := strconv.Quote(string(runes[from:to]))
	if from > 0 {
		quoted = "…" + quoted
	}
	if to < len(runes) {
		quoted += "…"
	}
	return doc.Code(quoted)
}
