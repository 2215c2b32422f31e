package dataset

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestEveryLayoutOfADataFrameGivesItsRows(t *testing.T) {
	for layout, content := range map[string]string{
		"columns":           `{"prompt":{"0":"a\/b","7":"c"},"max_tokens":{"0":3.0,"7":null}}`,
		"columns, labelled": `{"prompt":{"x":"a\/b","y":"c"},"max_tokens":{"x":3.0,"y":null}}`,
		"index":             `{"0":{"prompt":"a\/b","max_tokens":3.0},"1":{"prompt":"c","max_tokens":null}}`,
		"index, labelled":   `{"x":{"prompt":"a\/b","max_tokens":3.0},"y":{"prompt":"c","max_tokens":null}}`,
		"split":             `{"columns":["prompt","max_tokens"],"index":[0,1],"data":[["a\/b",3.0],["c",null]]}`,
		"split, no index":   `{"columns":["prompt","max_tokens"],"data":[["a\/b",3.0],["c",null]]}`,
		"records":           `[{"prompt":"a\/b","max_tokens":3.0},{"prompt":"c","max_tokens":null}]`,
		"table": `{"schema":{"fields":[]},"data":[{"index":0,"prompt":"a\/b","max_tokens":3.0},` +
			`{"index":1,"prompt":"c"}]}`,
		"csv":             ",prompt,max_tokens\n0,a/b,3.0\n1,c,\n",
		"series":          `{"0":"a\/b","1":"c"}`,
		"series, split":   `{"name":"prompt","index":[0,1],"data":["a\/b","c"]}`,
		"series, no name": `{"name":null,"index":[0,1],"data":["a\/b","c"]}`,
		"series, values":  `[["a\/b"],["c"]]`,
		"series, csv":     ",prompt\n0,a/b\n1,c\n",
	} {
		name, length := "a.json", 3
		if strings.HasSuffix(layout, "csv") {
			name = "a.csv"
		}
		if strings.HasPrefix(layout, "series") {
			length = 0
		}
		set, err := Prompts(save(t, name, content), chat)
		if err != nil {
			t.Errorf("%s: %v", layout, err)
			continue
		}
		var got []string
		for _, item := range set.Items {
			got = append(got, fmt.Sprint(sketch(item.Turns), " ", item.OutputTokens))
		}
		if want := []string{fmt.Sprint("u:a/b ", length), "u:c 0"}; !cmp.Equal(got, want) {
			t.Errorf("%s: %q", layout, got)
		}
	}
}

func TestBareValuesAreNamedByTheirPlaces(t *testing.T) {
	path := save(t, "a.json", `[["a",3],["b",4]]`)
	if got, err := pick(path, "0", "1"); err != nil || !cmp.Equal(got, [][]string{{"a", "3"}, {"b", "4"}}) {
		t.Errorf("%q, %v", got, err)
	}
	_, err := Prompts(path, chat)
	refused(t, err, `its columns are ["0" "1"]`)
	_, err = pick(save(t, "a.json", `{"columns":["a","b"],"data":[[1,2],[3]]}`))
	refused(t, err, `row 2 of "data" has 1 values for 2 columns`)
}

func TestAFrameMayBeLargerThanARow(t *testing.T) {
	half := strings.Repeat("x", maxRowBytes/2)
	if got, err := pick(save(t, "a.json", `{"a":{"0":"`+half+`","1":"`+half+`"}}`), "a"); err != nil || len(got) != 2 {
		t.Errorf("%d rows, %v", len(got), err)
	}
}

func TestAnyTableSurvivesEachLayout(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(rapid.String(), 2, 2), 1, 9).Draw(r, "rows")
		byColumn, byIndex := map[string]map[int]string{"a": {}, "b": {}}, map[int]map[string]string{}
		for i, row := range rows {
			byColumn["a"][i], byColumn["b"][i] = row[0], row[1]
			byIndex[i] = map[string]string{"a": row[0], "b": row[1]}
		}
		for _, frame := range []any{byColumn, byIndex, map[string]any{"columns": []string{"a", "b"}, "data": rows}} {
			if got, err := pick(save(t, "a.json", string(encode(frame))), "a", "b"); err != nil ||
				!cmp.Equal(got, rows) {
				r.Fatalf("%s gives %q, %v", encode(frame), got, err)
			}
		}
	})
}

func TestACellIsReadAsPythonPrintedIt(t *testing.T) {
	for cell, want := range map[string]string{
		`[{'a': 'it\'s "x"\n\xe9', 'b': None, 'c': [True, -1.5e-3]}]`: `[{"a":"it's ` +
			`\"x\"\né","b":null,"c":[true,-1.5e-3]}]`,
		"[{'a': 'f(x)'}\n {'a': array(['x', 'y'], dtype=object)}]": `[{"a":"f(x)"},{"a":["x","y"]}]`,
		`[INST] Hello [/INST]`: "",
		`['a' ... 'z']`:        "",
		`[1] See the note [2]`: "",
		`[1) Yes, 2) No]`:      "",
		`[1) 2)]`:              "",
	} {
		if got := structureIn(cell).Raw; got != want {
			t.Errorf("%s gives %s", cell, got)
		}
	}
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.String().Draw(r, "text")
		quoted := strconv.QuoteToASCII(text) // Go's escapes are among Python's
		if got := structureIn("{'a': " + quoted + "}").Get("a"); !got.Exists() || got.Str != text {
			r.Fatalf("%s gives %q", quoted, got.Str)
		}
	})
}
