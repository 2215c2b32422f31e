package reports_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
)

func TestAUsersMetricDoesNotChangeCountsOrConditions(t *testing.T) {
	p := newPlan(2, nil, map[string]any{})
	for _, name := range []string{"requests_ok", "error_rate", "gpu_sm_mhz_median"} {
		p.Measures[0].Metrics = append(p.Measures[0].Metrics,
			plan.UserMetric{Name: name, Value: plan.Expr{Source: "7"}})
	}
	c := brief(p, func(*plan.Cell) behaviour { return behaviour{backend: "cuda", mhz: 900, refuseEvery: 2} })
	c.gpu = true
	files := render(t, c.run(t))
	results := tablesOf(t, files["index.html"])[0]
	matches(t, results.at(t, "ours", "Failed"), `^(49\.\d|50(\.0)?)% 1\d\d of 2\d\d$`)
	matches(t, results.at(t, "ours", "SM clock (MHz)"), "^900")
	matches(t, results.at(t, "ours", "gpu_sm_mhz_median"), "^7")
}

func TestAUsersMetricIsNoFailureInTheAudit(t *testing.T) {
	c := oneCell()
	c.plan.Measures[0].Metrics = []plan.UserMetric{{Name: "error_rate", Value: plan.Expr{Source: "7"}}}
	lacks(t, render(t, c.run(t))["report.md"], `errors \(error\)`)
}

func TestAModelThatARerunFetchesIsPinnedAndNotAskedFor(t *testing.T) {
	c := oneCell()
	c.amend = func(lock *record.Lock) {
		lock.Programs = []record.Program{{
			Provision: "ours", Model: "hf:a/b", Commit: "abc",
			Files: []record.HashedFile{{Path: "model.safetensors", SHA256: fakeHash(9)}},
		}}
	}
	page := render(t, c.run(t))["report.md"]
	matches(t, page, `\*\*Programs:\*\* model.safetensors`)
	lacks(t, page, "does not carry")
}

func TestACellWithNoDueRequestIsCalledEmpty(t *testing.T) {
	c := brief(newPlan(2, []string{"k"}, sweep(nil, "k", "busy", "idle")...), func(*plan.Cell) behaviour {
		return behaviour{backend: "cpu"}
	})
	c.plan.Cells[1].Load.Clients = 0
	run := c.run(t)
	files := render(t, run)
	results := tablesOf(t, files["index.html"])[0]
	matches(t, results.at(t, "idle", "n"), `^2\{The cell is empty: no request was due.*\} empty$`)
	matches(t, results.at(t, "idle", "Throughput"), "^—$")
	matches(t, files["serve-requests_per_s.svg"], ">empty<")
	matches(t, files["report.md"], "Passed, with warnings", "Empty: no request was due for k=idle")
	matches(t, showJSON(t, run), `"empty":false.*"empty":true`)
}

func TestACensoredFigureHasNoNumbersInJSON(t *testing.T) {
	data := showJSON(t, brief(newPlan(2, nil, map[string]any{}), func(*plan.Cell) behaviour {
		return behaviour{backend: "cpu", stallEvery: 10}
	}).run(t))
	matches(t, data, `"latency_p99_ms":null`, `"at_least":\{[^}]*"latency_p99_ms":200`, `"latency_p50_ms":\d`,
		`"latency_p99_ms":\{"median":null,"low":null,"high":null,"interval":"range",`+
			`"n":2,"min":null,"max":null,"rel_iqr":null,"spread":null,"unit":"ms","at_least":200,"missing":"requests `+
			`timed out`)
	lacks(t, data, `"metrics":\{[^{}]*"latency_p99_ms":\d`)
}

func TestMethodologySaysWhatWasNotWatchedOrCarried(t *testing.T) {
	c := brief(newPlan(2, nil, map[string]any{}), func(*plan.Cell) behaviour {
		return behaviour{
			backend: "cuda", mhz: 900, events: []record.Event{{
				End: record.Never, Kind: record.EventXIDUnwatched, Subject: cardID, Detail: "not supported",
			}},
		}
	})
	c.gpu = true
	c.plan.Files = append(c.plan.Files,
		plan.File{
			Path: "small.csv", Role: plan.RoleInput, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("a"))), Bytes: 1,
			Content: []byte("a"),
		},
		plan.File{Path: "large.csv", Role: plan.RoleInput, SHA256: fakeHash(5), Bytes: 1 << 30})
	matches(t, render(t, c.run(t))["report.md"], `\*\*Not watched:\*\* XID errors of .`+cardID+
		`. could not be watched.*Not supported`, "The run does not carry `large.csv`\\. ")
}
