package plan

import (
	"encoding/json"

	"assay/internal/credential"
)

// Exposed finds the credentials that the plan's JSON shows, as that of an earlier release may.
func (p *Plan) Exposed() []credential.Found {
	var decoded any
	encoded, _ := json.Marshal(p)         // a plan is plain data
	_ = json.Unmarshal(encoded, &decoded) // and so this is JSON
	found := credential.InValue("", decoded, credential.Once())
	for _, v := range p.Variables {
		found = append(found, credential.InValue(v.Name, v.Value, credential.InText)...)
	}
	return found
}
