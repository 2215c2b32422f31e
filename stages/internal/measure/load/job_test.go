package load

import (
	"fmt"
	"net/http"
	"path"
	"strconv"
	"sync"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/clock"
	"assay/stages/internal/protocol"
)

func jobCell(clients int) *plan.Cell {
	cell := closedCell(clients)
	r := &cell.Request
	r.Kind, r.Method, r.OK = plan.RequestJob, http.MethodPost, &plan.Expr{
		Source: `reply.json.state == "done" && !reply.json.degraded`,
	}
	r.Poll = &plan.Poll{
		Path: plan.Expr{Source: `"/jobs/${reply.json.id}"`}, Until: plan.Expr{Source: `reply.json.state != "running"`},
	}
	return cell
}

func TestEachJobIsPolledToItsOwnEndOnOneConnection(t *testing.T) {
	const firstID = 1 << 60 // beyond what a float holds exactly
	var mutex sync.Mutex
	polls := map[string]int{}
	m := serve(t, "http", func(x visit) bool {
		if x.Header.Get("Authorization") != "Bearer it" {
			return x.say(replyOf(401, ""))
		}
		if x.Method == http.MethodPost {
			return x.say(replyOf(202, fmt.Sprintf(`{"id": %d}`, firstID+x.id())))
		}
		mutex.Lock()
		defer mutex.Unlock()
		id := path.Base(x.URL.Path)
		polls[id]++
		if polls[id] < 3 {
			return x.say(replyOf(200, `{"state": "running", "n": -1}`))
		}
		return x.say(replyOf(200,
			fmt.Sprintf(`{"state": "done", "degraded": false, "n": %d}`, must(strconv.Atoi(id))-firstID)))
	})
	cell := jobCell(8)
	cell.Request.Headers = map[string]plan.Text{"Authorization": plan.NewText("Bearer it")}
	cell.Request.Extract, cell.Request.Poll.Interval = []plan.Extract{{Name: "n", Path: "n"}}, plan.Duration(ms)
	for _, row := range m.aim(t, cell).connect().send(64).want(tally{"ok": 64}).rows {
		equal(t, "the answer", row.Extracted, []record.Named{{Name: "n", Value: float64(row.InputID)}})
		equal(t, "latency covers both pauses", row.End-row.Sent >= int64(2*ms), true)
	}
	equal(t, "exchanges and connections", []int64{m.requests.Load(), m.connections.Load()}, []int64{4 * 64, 8})
}

func TestAJobFailsByItsCause(t *testing.T) {
	accepted := replyOf(202, `{"id": "a"}`)
	for _, c := range []struct{ submission, poll, want string }{
		{accepted, replyOf(200, `{"state": "done", "degraded": true}`), "failed: ok is false"},
		{accepted, replyOf(200, `{"state": "failed"}`), "failed: ok is false"},
		{accepted, replyOf(200, `{"state": "done"}`), "failed: ok is neither true nor false"},
		{accepted, replyOf(200, `{}`), "failed: until is neither true nor false"},
		{accepted, replyOf(200, `{"state": "do`), "failed: reply: not JSON"},
		{accepted, replyOf(404, `{"error": "forgotten"}`), "failed: status 404"},
		{accepted, replyOf(500, `{"state": "running"}`), "failed: status 500"},
		{replyOf(503, `{"id": "a"}`), "", "failed: status 503"},
		{replyOf(202, `{}`), "", "failed: poll: the submission's reply gives no path"},
		{replyOf(202, `<html>`), "", "failed: poll: the submission's reply gives no path"},
		{replyOf(202, `{"id": "a\r\nHost: b"}`), "", "failed: poll: the submission's reply gives no path"},
	} {
		m := serve(t, "http", func(x visit) bool {
			return x.say(map[string]string{http.MethodPost: c.submission, http.MethodGet: c.poll}[x.Method])
		})
		m.aim(t, jobCell(1)).send(2).want(tally{c.want: 2})
	}
}

func TestTheTimeoutCoversAJobThatNeverEnds(t *testing.T) {
	for name, poll := range map[string]func(visit) bool{
		"running": saying(replyOf(200, `{"state": "running"}`)), "silent": visit.hang,
	} {
		m := serve(t, "http", func(x visit) bool {
			if x.Method == http.MethodPost {
				return x.say(replyOf(202, `{"id": "a"}`))
			}
			return poll(x)
		})
		cell := jobCell(1)
		cell.Request.Timeout, cell.Request.Poll.Interval = plan.Duration(50*ms), patient
		row := m.aim(t, cell).send(1).rows[0]
		equal(t, name, []any{row.Outcome, row.End-row.Sent >= int64(50*ms)}, []any{record.TimedOut, true})
	}
}

func TestALocationIsFollowedOnlyOnTheSameServer(t *testing.T) {
	other := serve(t, "http", saying(okReply))
	m := serve(t, "http", func(x visit) bool {
		if x.Method == http.MethodGet {
			return x.say(replyOf(200, `{"state": "done", "degraded": false}`))
		}
		return x.say(replyOf(202, "", "Location: "+[]string{"", "http://" + x.Host, other.url}[x.id()]+"/jobs/1"))
	})
	cell := jobCell(1)
	cell.Request.Poll.Path.Source = `reply.headers["location"]`
	m.aim(t, cell).send(3).want(tally{"ok": 2, "failed: poll: the path is not on this server": 1})
	equal(t, "connections to the other server", other.connections.Load(), 0)
}

func TestAProbeAsksEachReplicaWithOrWithoutCredentials(t *testing.T) {
	guarded := serve(t, "http", func(x visit) bool {
		return x.say(replyOf(map[bool]int{true: 401, false: 200}[x.Header.Get("Authorization") == ""], ""))
	})
	open, dying := serve(t, "http", saying(okReply)), serve(t, "http", func(visit) bool { return false })
	cell := closedCell(9)
	refusal := cell.Request
	refusal.OK = &plan.Expr{Source: "reply.status == 401"}
	cell.Probes = []plan.Probe{
		{Name: "canary", Request: cell.Request}, {Name: "anonymous", Request: refusal, Anonymous: true},
	}
	config := protocol.Config{
		Cell: cell, Clock: clock.Start(), URLs: []string{guarded.url, open.url, dying.url},
		Headers: map[string]string{"Authorization": "Bearer it"},
	}
	var got []string
	err := Probe(t.Context(), config, func(rows []record.Counter) error {
		var values []any
		for _, row := range rows {
			values = append(values, map[bool]any{true: row.Value, false: nil}[row.Missing == ""])
		}
		got = append(got, fmt.Sprint(values...))
		return nil
	})
	equal(t, "error", err, nil)
	equal(t, "ok and status of each replica", got, []string{"1 200 1 200 0 <nil>", "1 401 0 200 0 <nil>"})
}
