package page

import "assay/reports/internal/format"

// choiceData is one contest. With no winner, its cell, measure, target, params and value are null.
type choiceData struct {
	Name   string         `json:"name"`
	Report string         `json:"report"`
	Metric string         `json:"metric"`
	Among  map[string]any `json:"among"`

	Cell    *int           `json:"cell"`
	Measure *string        `json:"measure"`
	Target  *string        `json:"target"`
	Params  map[string]any `json:"params"`
	Value   *float64       `json:"value"`

	Margin   *ratioData      `json:"margin"`
	Ties     []cellName      `json:"ties"`
	RuledOut []exclusionData `json:"ruled_out"`
}

type exclusionData struct {
	cellName
	Reason string `json:"reason"`
	Ahead  bool   `json:"ahead"`
}

func (r *run) choiceData() []choiceData {
	all := []choiceData{}
	for _, report := range r.plan.Reports {
		for _, choice := range report.Choices {
			for _, k := range r.decide(choice) {
				all = append(all, r.contestData(report.Name, k))
			}
		}
	}
	return all
}

func (r *run) contestData(report string, k *contest) choiceData {
	data := choiceData{
		Name: k.Name, Report: report, Metric: k.Metric, Among: map[string]any{},
		Ties: format.Map(k.ties, (*cell).cellName),
		RuledOut: format.Map(k.out, func(e exclusion) exclusionData {
			return exclusionData{e.cellName(), e.why, e.ahead}
		}),
	}
	for _, key := range k.among {
		data.Among[key] = k.cells[0].Keys()[key]
	}
	if c := k.winner(); c != nil {
		data.Cell, data.Measure, data.Target, data.Params = &c.ID, &c.Measure, &c.Target, object(c.Params)
		data.Value = c.figures[k.Metric].Median
	}
	if next := k.next(); next != nil {
		data.Margin = new(r.ratioOf(comparison{k.winner(), next}, k.Metric))
	}
	return data
}
