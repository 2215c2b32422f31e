package plan

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAnEarlierReleasesKeysAreFoundAndConcealed(t *testing.T) {
	const given, typed = "made-up" + "-1", "made-up" + "-2"
	p := &Plan{
		Variables: []Variable{{Name: "api_key", Value: given, Argument: given, Given: true}},
		Provisions: []Provision{{
			Process: &Process{Command: []Text{NewText("serve"), NewText("--api-key"), NewText(typed)}},
		}},
	}
	if found := p.Exposed(); len(found) != 2 {
		t.Errorf("exposed: %v", found)
	}
	encoded, _ := json.Marshal(p.Concealed())
	if strings.Contains(string(encoded), "made-up") || !strings.Contains(string(encoded), "--api-key") ||
		p.Variables[0].Value != given {
		t.Errorf("concealed: %s", encoded)
	}
	p.Public = []string{given, typed}
	if p.Concealed() != p {
		t.Error("public values were concealed")
	}
}
