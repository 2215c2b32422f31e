package scrape

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/internal/fault"
	"assay/internal/record"
)

func TestJSONValues(t *testing.T) {
	got, err := parseJSON(
		[]byte("\uFEFF" +
			`{"a": {"b": [1, {"c": "2.5"}]}, "name": "L4", "nan": "NaN", "on": true, "power": null, "vast": 1e999}` +
			"\r\n"))
	want := []record.Counter{
		{Series: "a.b.0", Value: 1}, {Series: "a.b.1.c", Value: 2.5}, {Series: "on", Value: 1},
		{Series: "power", Missing: "the server gave null"}, {Series: "vast", Missing: "the number is out of range"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestRepliesWithNothingToRead(t *testing.T) {
	for document, want := range map[string]string{
		"": "not JSON", "<html>": "not JSON", `{"a": 1} {}`: "not JSON", "7": "no named number",
		"{}": "no named number",
	} {
		if _, err := parseJSON([]byte(document)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", document, err)
		}
	}
	for _, document := range []string{
		"[" + strings.Repeat("0,", seriesLimit) + "0]", strings.Repeat("[", 2000) + strings.Repeat("]", 2000),
	} {
		if _, err := parseJSON([]byte(document)); !fault.IsBadInput(err) {
			t.Errorf("past a limit: %v", err)
		}
	}
}

func TestEveryNumberOfARandomDocumentIsFoundByItsPath(t *testing.T) {
	for seed := range uint64(300) {
		random, want := rand.New(rand.NewPCG(seed, 0)), map[string]float64{}
		var grow func(path string, depth int) any
		grow = func(path string, depth int) any {
			list, object := []any{}, map[string]any{}
			for i := range random.IntN(depth + 1) {
				list = append(list, grow(fmt.Sprint(path, ".", i), depth-1))
				object[fmt.Sprint(i)] = list[i]
			}
			if len(list) > 0 {
				return []any{list, object}[random.IntN(2)]
			}
			want[path] = random.NormFloat64() * 1e12
			return want[path]
		}
		document, _ := json.Marshal(map[string]any{"root": grow("root", 4)})
		rows, err := parseJSON(document)
		got := map[string]float64{}
		for _, row := range rows {
			got[row.Series] = row.Value
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("seed %d: %v\n%s", seed, err, diff)
		}
	}
}
