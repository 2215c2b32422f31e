package load

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/protocol"
)

func replyOf(status int, body string, headers ...string) string {
	head := strings.Join(append(headers, "X-Cache: hit", "X-Cache: again"), "\r\n")
	return fmt.Sprintf("HTTP/1.1 %d X\r\n%s\r\nContent-Length: %d\r\n\r\n%s", status, head, len(body), body)
}

func TestTheServerGetsWhatThePlanSays(t *testing.T) {
	type seen struct {
		Line, Host, Body string
		Header           http.Header
	}
	got := make(chan seen, 2)
	server := serve(t, "http", func(x visit) bool {
		got <- seen{x.Method + " " + x.RequestURI, x.Host, string(must(io.ReadAll(x.Body))), x.Header}
		return x.say(okReply)
	})
	cell := closedCell(1)
	cell.Request.HTTPCall = plan.HTTPCall{
		Method: "PUT", Path: plan.NewText("/é x/%2F?id=" + plan.InputID),
		Headers: map[string]plan.Text{
			"x-key": plan.NewText("own-"+plan.InputID, "key"), "host": plan.NewText("site.invalid"),
		},
		Body: plan.NewText(plan.InputID + " ${peer} " + plan.InputID),
	}
	newRig(t, Config{Config: protocol.Config{
		Cell: cell, URLs: []string{strings.Replace(server.url, "//", "//u:p@", 1) + "/v1/"},
		Headers: map[string]string{"X-Key": "the endpoint's", "X-Peer": "${peer}"},
		Expand:  strings.NewReplacer("${peer}", "there").Replace,
	}}).run(Phase{Requests: 2, FirstInput: 9})
	for _, id := range []string{"9", "10"} {
		body := id + " there " + id
		equal(t, "request", <-got, seen{"PUT /v1/%C3%A9%20x/%2F?id=" + id, "site.invalid", body, http.Header{
			"X-Key": {"own-" + id}, "X-Peer": {"there"}, "User-Agent": {"assay"},
			"Authorization": {"Basic dTpw"}, "Content-Length": {fmt.Sprint(len(body))},
		}})
	}
}

func TestAReplyToHEADHasNoBody(t *testing.T) {
	cell := closedCell(1)
	cell.Request.Method = http.MethodHead
	r := serve(t, "http", saying(strings.TrimSuffix(okReply, "ok"))).aim(t, cell).send(3).want(tally{"ok": 3})
	equal(t, "dials", r.dials(), 1)
}

func TestBadInputIsRefusedWithoutQuotingASecret(t *testing.T) {
	const injection = "secret\r\nX-Evil: 1"
	for name, spoil := range map[string]func(*Config){
		"header value": func(c *Config) {
			c.Cell.Request.Headers = map[string]plan.Text{"A": plan.NewText(injection)}
		},
		"endpoint header": func(c *Config) { c.Headers = map[string]string{"A": "secret\n"} },
		"header name":     func(c *Config) { c.Headers = map[string]string{"A: b\r\nC": "secret"} },
		"own length":      func(c *Config) { c.Headers = map[string]string{"Content-Length": "1"} },
		"own encoding":    func(c *Config) { c.Headers = map[string]string{"transfer-encoding": "chunked"} },
		"path":            func(c *Config) { c.Cell.Request.Path = plan.NewText("/" + injection) },
		"relative path":   func(c *Config) { c.Cell.Request.Path = plan.NewText("secret") },
		"expansion":       func(c *Config) { c.Expand = func(string) string { return "/" + injection } },
		"method":          func(c *Config) { c.Cell.Request.Method = "GET / HTTP/1.1\r\n" },
		"prefix":          func(c *Config) { c.URLs[0] += "/" + injection },
		"query":           func(c *Config) { c.URLs[0] += "?secret" },
		"scheme":          func(c *Config) { c.URLs[0] = "ftp://user:secret@a.invalid" },
		"condition":       func(c *Config) { c.Cell.Request.OK = &plan.Expr{Source: "1 +"} },
		"timeout":         func(c *Config) { c.Cell.Request.Timeout = 0 },
		"request kind":    func(c *Config) { c.Cell.Request.Kind = "smtp" },
		"load kind":       func(c *Config) { c.Cell.Load.Kind = "ajar" },
		"no clients":      func(c *Config) { c.Cell = closedCell(0) },
		"no rate":         func(c *Config) { c.Cell = openCell(0, 1) },
		"no slots":        func(c *Config) { c.Cell = openCell(1, 0) },
	} {
		config := Config{Config: sending(closedCell(1), "http://a.invalid"), Sink: func([]record.Request) error {
			return nil
		}}
		spoil(&config)
		if _, err := New(config); !fault.IsBadInput(err) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

func TestAPhaseNeedsExactlyOneBound(t *testing.T) {
	r := serve(t, "http", nil).aim(t, closedCell(1))
	for _, phase := range []Phase{{}, {Requests: 1, Duration: 1}, {Requests: -1}, {Requests: 1, Duration: -1}} {
		if _, err := r.Run(t.Context(), phase); !fault.IsBadInput(err) {
			t.Errorf("%+v: error %v", phase, err)
		}
	}
}

func TestTheConditionDecidesSuccess(t *testing.T) {
	const notOK, undecided, notJSON = "ok is false", "ok is neither true nor false", "reply: not JSON"
	replies := []string{
		replyOf(200, `{"done": true}`), replyOf(200, `{"done": false}`), replyOf(200, `{}`), replyOf(200, "secret"),
		replyOf(404, "secret"),
	}
	server := serve(t, "http", func(x visit) bool { return x.say(replies[x.id()]) })
	for condition, want := range map[string][]string{
		`reply.status == 404`:                           {notOK, notOK, notOK, notOK, ""},
		`reply.json.done`:                               {"", notOK, undecided, notJSON, "status 404"},
		`reply["body"] == sweep.word`:                   {notOK, notOK, notOK, "", ""},
		`reply.headers["x-cache"] == "hit, again"`:      {"", "", "", "", ""},
		`[for r in [reply] : r.body][0] == target.name`: {notOK, notOK, "", notOK, "status 404"},
	} {
		cell := closedCell(1)
		cell.Target, cell.Params, cell.Request.OK = "{}", map[string]any{"word": "secret"}, &plan.Expr{
			Source: condition,
		}
		var got []string
		for _, row := range server.aim(t, cell).send(5).rows {
			got = append(got, row.Error)
		}
		equal(t, condition, got, want)
	}
}

func TestExtractTakesOnlyFiniteNumbersFromJSON(t *testing.T) {
	bodies := []string{
		`{"a": 1.5, "b": {"c": [1, 2]}}`, "\ufeff" + `{"a": "7"}`, `{"a": "NaN", "b": {"c": [0, 1e999]}}`,
		`{"a": true}`, `oops {"a": 1}`, `{"a": 1, "b":` + strings.Repeat("[", 1<<20), "",
	}
	want := [][]record.Named{
		{{Name: "a", Value: 1.5}, {Name: "second", Value: 2}}, {{Name: "a", Value: 7}}, nil, nil, nil, nil, nil,
	}
	cell := closedCell(1)
	cell.Request.Extract = []plan.Extract{{Name: "a", Path: "a"}, {Name: "second", Path: "b.c.1"}}
	r := serve(t, "http", func(x visit) bool { return x.say(replyOf(200, bodies[x.id()])) }).aim(t, cell)
	for i, row := range r.send(7).want(tally{"ok": 7}).rows {
		equal(t, "extracted", row.Extracted, want[i])
	}
}

func TestReusedRowsCarryNothingOver(t *testing.T) {
	cell := closedCell(8)
	cell.Request.Extract = []plan.Extract{{Name: "id", Path: "id"}}
	r := serve(t, "http", func(x visit) bool {
		return x.say(replyOf(200+x.id()%3*150, fmt.Sprintf(`{"id": %d}`, x.id())))
	}).aim(t, cell).send(3 * batchRows)
	for i, row := range r.rows {
		if i%3 == 0 && (len(row.Extracted) != 1 || row.Extracted[0].Value != float64(i)) ||
			i%3 != 0 && len(row.Extracted) != 0 {
			t.Fatalf("%+v", row)
		}
	}
}

func TestOnlyAKeptBodyHasALimit(t *testing.T) {
	const maxBody = 64 << 20
	server := serve(t, "http", func(x visit) bool {
		x.say(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", maxBody+1))
		for piece, left := strings.Repeat("x", 1<<20), maxBody; left > 0 && x.say(piece); {
			left -= len(piece)
		}
		return x.say("x")
	})
	cell := closedCell(1)
	cell.Request.OK = &plan.Expr{Source: "reply.status == 200"}
	equal(t, "body bytes", server.aim(t, cell).send(1).want(tally{"ok": 1}).rows[0].ReplyBytes, maxBody+1)

	cell.Request.Extract = []plan.Extract{{Name: "a", Path: "a"}}
	r := server.aim(t, cell)
	if _, err := r.try(t.Context(), Phase{Requests: 5}); !fault.IsBadInput(err) ||
		!strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("error %v", err)
	}
	r.want(tally{"failed: reply: too large to keep": 1})
}

func TestDecodedJSONHasALimitOnValues(t *testing.T) {
	const maxValues = 1_000_000
	bodies := []string{
		`{"done": true, "text": "\"` + strings.Repeat(",", 2*maxValues) + `"}`,
		"[" + strings.Repeat("0,", maxValues) + "0]",
	}
	cell := closedCell(1)
	cell.Request.OK = &plan.Expr{Source: "reply.json.done"}
	r := serve(t, "http", func(x visit) bool { return x.say(replyOf(200, bodies[x.id()])) }).aim(t, cell)
	if _, err := r.try(t.Context(), Phase{Requests: 2}); !fault.IsBadInput(err) {
		t.Errorf("error %v", err)
	}
	r.want(tally{"ok": 1, "failed: reply: too large to keep": 1})
}

func TestTooLowAFileLimitIsRefused(t *testing.T) {
	// A hard limit cannot be raised again, so it is lowered in a child.
	const marker = "LOAD_TEST_LIMITED"
	if os.Getenv(marker) == "" {
		child := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -n 128 && exec "$0" "$1"`, os.Args[0],
			"-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), marker+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	equal(t, "connections that fit", must(Connections(plan.Load{Clients: 64}, 64)), 64)
	server := serve(t, "http", saying(okReply))
	byDefault := server.aim(t, openCell(1e6, plan.DefaultMaxInFlight))
	equal(t, "connections by default", len(byDefault.slots), 64)
	byDefault.send(2).want(tally{"ok": 2})
	_, err := Connections(plan.Load{MaxInFlight: 300}, 300)
	if !fault.IsBadInput(err) ||
		!strings.Contains(err.Error(), "is 128, but 300 connections need 364; raise it (ulimit -n 364)") {
		t.Errorf("error %v", err)
	}
}
