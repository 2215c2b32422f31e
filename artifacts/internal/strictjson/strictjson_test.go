package strictjson

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

type inner struct {
	Median *float64   `json:"median"`
	Bulk   [1000]byte `json:"-"`
}

type document struct {
	inner
	Items  []inner          `json:"items"`
	ByName map[string]inner `json:"by_name"`
	Free   any              `json:"free"`
}

func TestADocumentThatReadersWouldTakeDifferentlyOrThatSwellsIsRefused(t *testing.T) {
	for content, cause := range map[string]string{
		`{"median": 1, "median": 2}`:                                            `"median" twice`,
		`{"by_name": {"a": {}, "\u0061": {}}}`:                                  `"a" twice`,
		`{"items": [{"median": 1, "MEDIAN": 2}]}`:                               `spells the key "median" as "MEDIAN"`,
		`{"Median": 2}`:                                                         `spells the key`,
		`{"items": [` + strings.Repeat("{},", 40_000) + `{}]}`:                  "far more values",
		`{"items": [` + strings.Repeat("0,", 40_000) + `0]}`:                    "far more values",
		`{"free": ` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}": "nested too deeply",
		`{"items": [`: "unexpected",
		``:            "unexpected",
		`{} {}`:       "after top-level value",
	} {
		if err := Decode([]byte(content), &document{}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.50s: got %v, want %q", content, err, cause)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"median": 1.5, "items": [{"median": null}], "by_name": {"a": {}, "A": {}}, "free": [{"x": ` +
		`true}], "later": 1}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		var ours, theirs document
		if Decode(content, &ours) == nil &&
			(json.Unmarshal(content, &theirs) != nil || !reflect.DeepEqual(ours, theirs)) {
			t.Errorf("%+v, and encoding/json gives %+v", ours, theirs)
		}
	})
}
