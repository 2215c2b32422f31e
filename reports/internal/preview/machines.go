package preview

import (
	"slices"

	"assay/internal/plan"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

type machine struct {
	Name       string      `json:"name"`
	Host       string      `json:"host,omitempty"`
	SSH        string      `json:"ssh,omitempty"`
	Slurm      *plan.Slurm `json:"slurm,omitempty"`
	Provisions []string    `json:"provisions"`
	Generates  []string    `json:"generates"` // measures
}

// machines lists the runner's machine, and the others that any cell uses.
func machines(p *plan.Plan) []machine {
	all := []machine{{Name: plan.Local}}
	for _, host := range p.Hosts {
		for i, name := range host.Machines() {
			m := machine{Name: name, Host: host.Name, Slurm: host.Slurm}
			if i < len(host.SSH) {
				m.SSH = host.SSH[i]
			}
			all = append(all, m)
		}
	}
	placements := p.Placements()
	for i := range all {
		m := &all[i]
		m.Provisions, m.Generates = []string{}, []string{}
		for id, placement := range placements {
			cell := &p.Cells[id]
			if slices.Contains(placement.Generators, m.Name) && !slices.Contains(m.Generates, cell.Measure) {
				m.Generates = append(m.Generates, cell.Measure)
			}
			for _, index := range cell.Provisions {
				provision := &p.Provisions[index]
				if !provision.Unplaced() && slices.Contains(placement.Machines[index], m.Name) &&
					!slices.Contains(m.Provisions, provision.Name) {
					m.Provisions = append(m.Provisions, provision.Name)
				}
			}
		}
	}
	return slices.DeleteFunc(all, func(m machine) bool {
		return m.Host != "" && len(m.Provisions)+len(m.Generates) == 0
	})
}

func (m machine) fact() doc.Fact {
	parts := []doc.Text{doc.Line("The runner.")}
	if m.Slurm != nil {
		parts[0] = doc.Line("A Slurm node, which gets a copy of assay.")
	} else if m.SSH != "" {
		parts[0] = doc.Line(doc.Code(m.SSH), " by SSH, which gets a copy of assay.")
	}
	if len(m.Provisions) > 0 {
		parts = append(parts, doc.Line("Has ", describe.Codes(m.Provisions), "."))
	}
	if len(m.Generates) > 0 {
		parts = append(parts, doc.Line("Sends the load of ", format.List("and", m.Generates), "."))
	}
	return describe.Fact(m.Name, doc.Join(" ", parts...))
}
