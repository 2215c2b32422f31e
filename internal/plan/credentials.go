package plan

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"assay/internal/credential"
)

// NoVariable stands for a variable's name in a Text whose secret an earlier release took from the pipeline's own files.
const NoVariable = "a key"

// Exposed finds the credentials that the plan's JSON shows, as that of an earlier release may.
func (p *Plan) Exposed() []credential.Found {
	var decoded any
	encoded, _ := json.Marshal(p)         // a plan is plain data
	_ = json.Unmarshal(encoded, &decoded) // and so this is JSON
	found := credential.InValue("", decoded, credential.Once())
	for _, v := range p.Variables {
		found = append(found, credential.InValue(v.Name, v.Value, credential.InText)...)
	}
	return slices.DeleteFunc(found, p.IsPublic)
}

// IsPublic reports whether the pipeline has said, with nonsensitive, that what was found is no secret.
// A page may have cut the value short.
func (p *Plan) IsPublic(found credential.Found) bool {
	return slices.ContainsFunc(p.Public, func(public string) bool { return strings.Contains(public, found.Value) })
}

// Concealed gives a stored plan as it would be stored today, with its exposed credentials sensitive.
func (p *Plan) Concealed() *Plan {
	exposed := p.Exposed()
	if len(exposed) == 0 {
		return p
	}
	exposes := func(text string) bool {
		return slices.ContainsFunc(exposed, func(f credential.Found) bool { return strings.Contains(text, f.Value) })
	}
	concealed := &Plan{}
	encoded, _ := json.Marshal(p)          // a plan is plain data
	_ = json.Unmarshal(encoded, concealed) // and so this is a plan
	eachText(reflect.ValueOf(concealed), func(text Text, set func(Text)) {
		if exposes(text.value) {
			set(NewText("", NoVariable))
		}
	})
	for i, v := range concealed.Variables {
		if exposes(v.Argument) {
			concealed.Variables[i] = Variable{Name: v.Name, Given: true, Sensitive: true, Site: v.Site}
		}
	}
	return concealed
}
