package plan

import "slices"

// Variable is the value that a variable block took.
type Variable struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Value       any    `json:"value"`              // nil if Sensitive
	Argument    string `json:"argument,omitempty"` // Value as --var spells it; empty if Sensitive
	Given       bool   `json:"given,omitempty"`    // false if it is the block's default
	Sensitive   bool   `json:"sensitive,omitempty"`
	Site        bool   `json:"site,omitempty"`
}

// Variable finds a variable by name, or gives nil.
func (p *Plan) Variable(name string) *Variable {
	if i := slices.IndexFunc(p.Variables, func(v Variable) bool { return v.Name == name }); i >= 0 {
		return &p.Variables[i]
	}
	return nil
}

// MethodVariablesChanged names the variables, neither site nor sensitive,
// whose values are not those of the pinned plan.
func (p *Plan) MethodVariablesChanged(pinned *Plan) (names []string) {
	for _, v := range p.Variables {
		if was := pinned.Variable(v.Name); was != nil && !v.Site && !v.Sensitive && was.Argument != v.Argument {
			names = append(names, v.Name)
		}
	}
	return names
}
