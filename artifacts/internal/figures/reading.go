package figures

import (
	"slices"

	"assay/internal/record"
)

// reader makes some metrics from the window's requests, which it takes from the last to end to the first.
type reader interface {
	add(row *record.Request, firstPass bool)
	// endPass reports whether it has seen the requests often enough.
	endPass() bool
	// report may read what earlier readers reported.
	report(all values)
}

// onePass is embedded by the readers that need no second look at the rows.
type onePass struct{}

func (onePass) endPass() bool { return true }

// read shows the window's requests to the readers as often as each needs, and then has them report.
func read(rows Rows, readers []reader, all values) error {
	for firstPass, reading := true, slices.Clone(readers); len(reading) > 0; firstPass = false {
		backward := rows.RequestsBackward
		if !firstPass && rows.TimesBackward != nil {
			backward = rows.TimesBackward
		}
		err := backward(func(batch []record.Request) error {
			for _, r := range reading {
				for i := range batch {
					if batch[i].Phase == record.PhaseMeasure {
						r.add(&batch[i], firstPass)
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		reading = slices.DeleteFunc(reading, reader.endPass)
	}
	for _, r := range readers {
		r.report(all)
	}
	return nil
}
