package export

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/engine"
	"assay/internal/plan"
	"assay/internal/record"
)

func written(t rapid.TB, write func(io.Writer) error) string {
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAnyValueSurvivesJSONAndNoTextIsAFormulaOrAnEscape(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.OneOf(rapid.String(), rapid.StringMatching(`[ \t\r]?[=+@-][\x1b\x{9b}\x{202e}",\na]{0,4}`)).Draw(t,
			"text")
		x, n := rapid.Float64().Draw(t, "x"), rapid.Int64().Draw(t, "n")
		sheet := sheetOf([]Column{
			{"s", Text}, {"x", Float}, {"n", Int}, {"none", Float},
		}, [][]Value{{{Set: true, Text: s}, number(&x), {Set: true, Int: n}, {}}})
		asJSON := written(t, func(w io.Writer) error { return WriteJSON(w, sheet) })
		asCSV := written(t, func(w io.Writer) error { return WriteCSV(w, sheet) })
		if strings.ContainsAny(asJSON+asCSV, "\x1b\u009b\u202e\r\x00") {
			t.Fatalf("a control character got through: %q", asJSON+asCSV)
		}
		var rows []struct {
			S    string
			X    float64
			N    int64
			None *float64
		}
		if err := json.Unmarshal([]byte(asJSON), &rows); err != nil || rows[0].S != s || rows[0].X != x ||
			rows[0].N != n || rows[0].None != nil {
			t.Fatalf("%s: %v", asJSON, err)
		}
		fields, err := csv.NewReader(strings.NewReader(asCSV)).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		back, _ := strconv.ParseFloat(fields[1][1], 64)
		if back != x || fields[1][3] != "" || strings.IndexAny(strings.TrimLeft(fields[1][0], " \t\n"), "=+-@") == 0 {
			t.Fatalf("%q", fields[1])
		}
	})
}

type fullDisk struct{}

var errFull = errors.New("full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestEveryFormatReportsAFullDisk(t *testing.T) {
	r := example()
	for i, err := range []error{
		WriteCSV(fullDisk{}, r.Figures()), WriteJSON(fullDisk{}, r.Figures()), WriteParquet(fullDisk{}, r.Figures()),
		r.WriteBenchstat(fullDisk{}), r.WriteJUnit(fullDisk{}),
	} {
		if !errors.Is(err, errFull) {
			t.Errorf("format %d: %v", i, err)
		}
	}
}

// example has a good trial, one that was set aside, and one whose latency time-outs hide.
func example() Results {
	attempt := func(id int, valid bool, rate float64, latency record.Value) record.Attempt {
		return record.Attempt{
			ID: id, Repeat: id, Valid: valid,
			Metrics: map[string]record.Value{"requests_per_s": {Number: &rate}, "latency_p99_ms": latency},
			Servers: []record.Server{{
				GPUs: []string{"GPU-1"}, About: map[string]string{engine.AboutSynthetic: "true"},
			}},
		}
	}
	p := &plan.Plan{
		Name: "a <b>", Provisions: []plan.Provision{{Name: "it"}},
		Measures: []plan.Measure{{Name: "m", SweepKeys: []string{"model"}}},
		Cells: []plan.Cell{{
			Measure: "m", Target: "it", Params: map[string]any{"model": "a/b gpt-2"}, Provisions: []int{0},
			Load: plan.Load{Kind: plan.LoadClosed}, Request: plan.Request{Kind: plan.RequestHTTP},
		}},
	}
	return Results{
		Lock: &record.Lock{
			Plan: p, Judged: map[string][]string{"m": {"requests_per_s", "latency_p99_ms"}},
			Machines: []record.Machine{{
				CPU: "EPYC", Roles: []string{record.RoleServer}, GPUs: []record.Card{{UUID: "GPU-1", Name: "L4"}},
			}},
		},
		Results: &record.Results{
			Status: record.StatusIncomplete, Problems: []string{"interrupted"},
			Attempts: []record.Attempt{
				attempt(1, true, 10, record.Value{Number: new(1.5)}),
				attempt(2, false, 99, record.Value{Number: new(9.0)}),
				attempt(3, true, 20, record.Value{Number: new(2.0), AtLeast: new(50.0)}),
			},
			Cells: []record.CellResult{{
				Backend: engine.BackendCPU,
				Metrics: map[string]record.Figure{"requests_per_s": {Median: new(15.0), N: 2}},
			}},
			Gates: []record.GateResult{
				{Name: "a", Verdict: record.NoData, Fails: true, Message: "<none>"},
				{Name: "b", Verdict: record.Warn, Message: "hot"},
			},
		},
	}
}

func TestBenchstatGetsOnlyTheValuesThatCountAndNoGPUForACPURun(t *testing.T) {
	const want = `pipeline: a <b>
Unit requests_per_s better=higher
Unit latency_p99_ms better=lower
backend: cpu
gpu: none
cpu: EPYC
synthetic: true
BenchmarkM/target=it/model=a%2Fb%20gpt%2D2 1 10 requests_per_s 1.5 latency_p99_ms
BenchmarkM/target=it/model=a%2Fb%20gpt%2D2 1 20 requests_per_s
`
	if got := written(t, example().WriteBenchstat); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestJUnitFailsWhatFailsTheRunAndNeverPassesAnIncompleteOne(t *testing.T) {
	var got struct {
		Suite suite `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(written(t, example().WriteJUnit)), &got); err != nil {
		t.Fatal(err)
	}
	s := got.Suite
	if s.Name != "a <b>" || s.Tests != 3 || s.Errors != 1 || s.Failures != 1 ||
		s.Cases[0].Error.Message != "interrupted" || s.Cases[1].Failure.Message != "<none>" ||
		s.Cases[2].Failure != nil || s.Cases[2].Output != "warn: hot" {
		t.Errorf("%+v", s)
	}
}
