package describe

import (
	"assay/internal/plan"
	"assay/reports/internal/doc"
)

// Adoption names the source that a pipeline was made from, and lists what it leaves out of that.
func Adoption(p *plan.Plan) []doc.Block {
	if p.AdoptedFrom == "" && len(p.LeftOut) == 0 {
		return nil
	}
	origin := doc.Line("Adopted from ", p.AdoptedFrom, ".")
	if p.AdoptedFrom == "" {
		origin = doc.Line("Adopted.")
	}
	if len(p.LeftOut) == 0 {
		return []doc.Block{doc.Caption{Text: doc.Line(origin, " Nothing of it was left out.")}}
	}
	return []doc.Block{
		doc.Paragraph{Text: doc.Line(origin, " ", doc.Styled(doc.Warn, "Left out of it:"))}, LeftOut(p.LeftOut),
	}
}

// LeftOut lists the parts of a source that are not followed.
func LeftOut(items []plan.LeftOut) doc.List {
	list := doc.List{}
	for _, item := range items {
		text := doc.Line(item.Where, ", ", doc.Code(item.Text), ": ", item.Why, ".")
		list.Items = append(list.Items, []doc.Block{doc.Paragraph{Text: text}})
	}
	return list
}
