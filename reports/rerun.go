package reports

import (
	"io"

	"assay/internal/plan"
	"assay/reports/internal/compare"
)

// PlanRerun prints all that p will execute, read and contact, and how it differs from the pinned plan. It reports
// whether the lock misstates that: with the same variables, p executes or sends something that pinned does not show.
func PlanRerun(w io.Writer, pinned, p *plan.Plan) (misstated bool, err error) {
	concealed := pinned.Concealed()
	review := compare.NewReview(concealed, p)
	page, err := review.Page()
	if err != nil {
		return false, err
	}
	// A key that has become sensitive since may hide more of the plan than the texts that held it.
	return concealed == pinned && review.Misstated(), writeText(w, page)
}
