package artifacts

import (
	"fmt"

	"assay/internal/plan"
	"assay/internal/record"
)

// contradiction is a way in which a request's row cannot be true.
type contradiction int

const (
	consistent contradiction = iota
	okWithBadStatus
	okWithError
	outcomeAgainstSent
	timesOutOfOrder
	unknownClass
	contradictions
)

var contradictionTexts = [contradictions]string{
	okWithBadStatus:    "the outcome is ok and the status is not 2xx, though the plan has no other rule",
	okWithError:        "the outcome is ok and there is an error",
	outcomeAgainstSent: "the outcome and sent_ns disagree on whether the request was sent",
	unknownClass:       "the class is none of the cell's",
	timesOutOfOrder:    "due_ns, sent_ns and end_ns are not in that order",
}

// rowCheck counts the rows that contradict themselves, from which every figure may still follow.
type rowCheck struct {
	only2xx map[string]bool // by class
	found   [contradictions]struct{ rows, input int64 }
}

func newRowCheck(cell *plan.Cell) *rowCheck {
	return &rowCheck{only2xx: plan.ByClass(cell, func(part *plan.Cell) bool { return part.Request.OK == nil })}
}

func (c *rowCheck) inspect(rows []record.Request) {
	var only2xx, known bool
	for i := range rows {
		if i == 0 || rows[i].Class != rows[i-1].Class {
			only2xx, known = c.only2xx[rows[i].Class]
		}
		kind := unknownClass
		if known {
			kind = contradictionOf(&rows[i], only2xx)
		}
		if kind != consistent {
			c.found[kind].rows++
			c.found[kind].input = rows[i].InputID
		}
	}
}

func contradictionOf(row *record.Request, only2xx bool) contradiction {
	sent := row.Sent != record.Never
	switch {
	case sent == (row.Outcome == record.NeverSent) && row.Outcome != record.Cancelled:
		return outcomeAgainstSent
	case sent && (row.Due == record.Never || row.Due > row.Sent || row.Sent > row.End):
		return timesOutOfOrder
	case row.Outcome != record.OK:
		return consistent
	case only2xx && (row.Status < 200 || row.Status > 299):
		return okWithBadStatus
	case row.Error != "":
		return okWithError
	}
	return consistent
}

func (c *rowCheck) report(v *Verification, file string) {
	for kind, found := range c.found {
		if found.rows > 0 {
			v.Differ(file, fmt.Sprintf("%d of its rows, such as that of input %d", found.rows, found.input), "%s",
				contradictionTexts[kind])
		}
	}
}
