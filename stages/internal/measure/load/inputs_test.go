package load

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/llmtest"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/workload"
	"assay/stages/internal/protocol"
)

func TestColumnsFillARequestOrFailItByName(t *testing.T) {
	m := serve(t, "http", func(x visit) bool {
		seen := fmt.Sprintf("%s|%s|%s", x.RequestURI, x.Header.Get("Tag"), must(io.ReadAll(x.Body)))
		return x.say(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(seen), seen))
	})
	cell := closedCell(1)
	cell.Request.HTTPCall = plan.HTTPCall{
		Method: http.MethodPost, Path: plan.NewText(plan.RowColumn("path") + "?q=" + plan.RowColumnURL("text")),
		Headers: map[string]plan.Text{"Tag": plan.NewText(plan.RowColumn("tag"))},
		Body:    plan.NewText(`"` + plan.RowColumnJSON("text") + `" ${other} ` + plan.InputID),
	}
	rows := []map[string]string{
		{"path": "/a b", "tag": plan.InputID + plan.RowColumn("path"), "text": "é \"&\n"},
		{"path": "/a\r\nHost: x", "tag": "", "text": ""},
		{"path": "a", "tag": "", "text": ""},
		{"path": "/", "tag": "a\nb", "text": ""},
		{"path": "/", "tag": ""},
		{"path": "/", "tag": "", "text": strings.Repeat("é", record.TextLimit)},
	}
	r := newRig(t, Config{Config: protocol.Config{Cell: cell, URLs: []string{m.url}, Compare: true}})
	r.ask(6, inputs(func(n int64) workload.Input { return workload.Input{Row: n, Columns: rows[n]} })).want(tally{
		"ok": 2, "failed: input: a column breaks the request line": 2, "failed: input: a column breaks a header": 1,
		"failed: input: the row lacks a column": 1,
	})
	const body = `"é \"\u0026\n" ${other} 0`
	const seen = `/a%20b?q=%C3%A9+%22%26%0A|${input.id}${row.path}|` + body
	first, last := r.rows[0].Exchange, r.rows[5].Exchange
	equal(t, "first", []string{first.Output, first.OutputSHA256, first.InputSHA256},
		[]string{seen, digest([]byte(seen)), digest([]byte(body))})
	equal(t, "last row and the length kept of its reply", []int{int(last.Row), len(last.Output)},
		[]int{5, record.TextLimit})
	equal(t, "requests that the server saw", m.requests.Load(), 2)
}

func batchCell(clients int) *plan.Cell {
	cell := closedCell(clients)
	cell.Load.Kind = plan.LoadBatch
	return cell
}

// conversations have three turns each.
func conversations(n int64) workload.Input {
	first, second, third := prompt(fmt.Sprint("open ", n), 2), prompt("more", 2), prompt("last", 2)
	first.Next, second.Next = &second, &third
	return first
}

func TestAConversationGoesOnWithItsLiveRepliesBeforeAnotherBegins(t *testing.T) {
	for _, cell := range []*plan.Cell{closedCell(1), batchCell(1), openCell(1000, 1)} {
		server := llmtest.Start(t, llmtest.Config{ReasoningTokens: 1, Fault: func(r *llmtest.Request) llmtest.Fault {
			return llmtest.Fault{Error: r.Number == 4}
		}})
		r := aim(t, asOpenAI(cell, plan.APIChat), server.URL)
		r.run(Phase{Requests: 7, FirstInput: 100, Inputs: inputs(conversations)})
		var got []string
		for _, row := range r.rows {
			got = append(got, fmt.Sprint(row.InputID%record.TurnStride, ".", row.Exchange.Turn, " ", row.Outcome))
		}
		equal(t, cell.Load.Kind, got,
			[]string{"100.0 ok", "101.0 ok", "102.0 ok", "100.1 ok", "101.1 failed", "102.1 ok", "100.2 ok"})
		sent := server.Requests()
		equal(t, "the third turn", sent[2].Messages, []llmtest.Message{
			{Role: "user", Content: "open 0"}, {Role: "assistant", Content: sent[0].Output},
			{Role: "user", Content: "more"}, {Role: "assistant", Content: sent[1].Output},
			{Role: "user", Content: "last"},
		})
	}
}

func TestConcurrentConversationsKeepTheCountAndTheirReplica(t *testing.T) {
	for _, cell := range []*plan.Cell{closedCell(4), batchCell(4), openCell(500, 128)} {
		a, b := llmtest.Start(t, llmtest.Config{}), llmtest.Start(t, llmtest.Config{})
		r := aim(t, asOpenAI(cell, plan.APIChat), a.URL, b.URL).ask(50, inputs(conversations)).want(tally{"ok": 50})
		replicas := map[int64]int32{}
		for _, row := range r.rows {
			if row.Exchange.Turn == 0 {
				replicas[row.InputID] = row.Client % 2
			}
			equal(t, cell.Load.Kind+": replica", row.Client%2, replicas[row.InputID%record.TurnStride])
		}
	}
}

func dues(r *rig) (times []time.Duration) {
	for _, row := range r.rows {
		times = append(times, time.Duration(row.Due))
	}
	return times
}

func TestABatchWaitsForItsSlowestRequest(t *testing.T) {
	for _, phase := range []Phase{{Requests: 7}, {Duration: 2001 * ms}} {
		synctest.Test(t, func(t *testing.T) {
			r := simulate(t, Config{Config: sending(batchCell(3))}, simulated{service: func(id int64) time.Duration {
				return []time.Duration{ms, 1000 * ms, ms}[id%3]
			}})
			r.run(phase)
			want := []time.Duration{0, 0, 0, 1000 * ms, 1000 * ms, 1000 * ms, 2000 * ms}
			if phase.Duration > 0 {
				want = append(want, 2000*ms, 2000*ms)
			}
			equal(t, "due", dues(r), want)
		})
	}
}

// offsets is a trace.
type offsets []time.Duration

func (o offsets) Input(n int64) workload.Input { return workload.Input{Row: n} }
func (o offsets) Len() int64                   { return int64(len(o)) }
func (o offsets) Offset(n int64) int64         { return int64(o[n]) }

func TestATraceIsPlayedOnTimeAndNoFurtherThanItGoes(t *testing.T) {
	trace := offsets{0, 0, 5 * ms, 900 * ms}
	for _, c := range []struct {
		phase  Phase
		played int
		window time.Duration
	}{
		{Phase{}, 4, 950 * ms}, {Phase{Requests: 3}, 3, 55 * ms}, {Phase{Requests: 9}, 4, 950 * ms},
		{Phase{Duration: 900 * ms}, 3, 900 * ms}, {Phase{Duration: time.Hour}, 4, 950 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			cell := openCell(0, 8)
			cell.Load.Kind, c.phase.Inputs = plan.LoadTrace, trace
			r := simulate(t, Config{Config: sending(cell)}, simulated{service: always(50 * ms)})
			equal(t, "window", r.run(c.phase), record.Window{End: int64(c.window)})
			equal(t, "due", dues(r), trace[:c.played])
		})
	}
}

func TestHeavyRowsWaitingForTheSinkHoldBackNewRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		rows := newRecorder(func([]record.Request) error { <-stuck; return nil }, func(error) {})
		heavy := record.Request{Exchange: &record.Exchange{Output: strings.Repeat("x", record.TextLimit)}}
		const allowed = maxBacklogBytes / record.TextLimit
		recorded := 0
		go func() {
			for ; recorded < 3*allowed; recorded++ {
				rows.awaitRoom()
				row, place := rows.reserve(&heavy)
				rows.weigh(row)
				place.Done()
			}
		}()
		synctest.Wait()
		if recorded > allowed {
			t.Errorf("%d rows are waiting", recorded)
		}
		close(stuck)
		synctest.Wait()
		equal(t, "rows", recorded, 3*allowed)
		equal(t, "error", rows.close(), nil)
	})
}
