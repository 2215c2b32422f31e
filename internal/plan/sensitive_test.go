package plan

import (
	"bytes"
	"reflect"
	"testing"
)

func TestAParcelCarriesEverySecretBesideItsJSON(t *testing.T) {
	secret := func(value string) Text { return NewText("hunter-"+value, "token") }
	p := &Plan{
		Dir: "/here", Secrets: []string{"hunter"}, Commits: map[string]string{"hf:a/b": "c"},
		Provisions: []Provision{{
			Secrets: map[string]Text{"token": secret("0")},
			Process: &Process{
				Command: []Text{NewText("serve"), secret("1")},
				Env:     map[string]Text{"B": secret("2"), "A": secret("3"), "C": NewText("plain")},
			},
		}},
		Cells: []Cell{{
			Request: Request{HTTPCall: HTTPCall{Body: secret("4")}},
			Warmup:  &Warmup{Reset: &Action{Command: []Text{secret("5")}}},
		}},
	}
	parcel, err := p.Pack()
	if err != nil || bytes.Contains(parcel.JSON, []byte("hunter")) {
		t.Fatalf("got %s, %v", parcel.JSON, err)
	}
	if got, err := parcel.Unpack(); err != nil || !reflect.DeepEqual(got, p) {
		t.Errorf("got %+v, %v", got, err)
	}
	parcel.Texts = parcel.Texts[1:]
	if _, err := parcel.Unpack(); err == nil {
		t.Error("a parcel that lacks a secret was unpacked")
	}
}
