package load

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/protocol/http1"
)

type statuses = func(id int64, sent time.Duration) int16

// after succeeds for the first requests, and then gives one status.
func after(good int64, status int16) statuses {
	return func(id int64, _ time.Duration) int16 { return map[bool]int16{true: 200, false: status}[id < good] }
}

func retryAfter(value string) http1.Refusal {
	return http1.Refusal{Headers: map[string]string{"retry-after": value}}
}

func TestWhatStopsALoad(t *testing.T) {
	minute, thousand := Phase{Duration: time.Minute}, Phase{Requests: 1000}
	// One request in four is served, and slowly, so that the refusals all end first.
	slowFew := func(status int16) simulated {
		return simulated{
			service: func(id int64) time.Duration { return ms + map[int64]time.Duration{0: 20 * time.Second}[id%4] },
			status: func(id int64, _ time.Duration) int16 {
				return map[bool]int16{true: 200, false: status}[id%4 == 0]
			},
		}
	}
	inPeriods := func(period time.Duration) statuses { // the second half of each is refused
		return func(_ int64, sent time.Duration) int16 {
			return map[bool]int16{true: 200, false: 429}[sent%period < period/2]
		}
	}
	for name, c := range map[string]struct {
		cell      *plan.Cell
		tolerance Tolerance
		phase     Phase
		server    simulated
		hopeless  string // a part of it, or nothing if the phase must run to its end
		most      int    // requests
	}{
		"closed, refused": {closedCell(2), ToleratesNone, minute, simulated{status: after(0, 400)},
			"first 16 requests got status 400", 20},
		"open, refused": {openCell(100, 9), ToleratesNone, minute, simulated{status: after(0, 404)},
			"got status 404", 20},
		"batch, refused": {batchCell(5), ToleratesNone, thousand, simulated{status: after(0, 422)},
			"got status 422", 20},
		"some allowed, refused": {closedCell(2), ToleratesSome, minute, simulated{status: after(0, 400)},
			"first 256", 260},
		"all allowed, refused":    {closedCell(2), ToleratesAll, thousand, simulated{status: after(0, 400)}, "", 1000},
		"refused after a success": {closedCell(2), ToleratesNone, thousand, simulated{status: after(1, 400)}, "", 1000},
		"server errors":           {closedCell(2), ToleratesNone, thousand, simulated{status: after(0, 500)}, "", 1000},
		"quick refusals":          {closedCell(64), ToleratesNone, thousand, slowFew(400), "", 1000},
		"unlike refusals": {closedCell(2), ToleratesNone, thousand,
			simulated{status: func(id int64, _ time.Duration) int16 { return 400 + int16(id%2) }}, "", 1000},

		"closed, never let in": {closedCell(2), ToleratesNone, thousand, simulated{status: after(0, 429)},
			"limited the rate", 10},
		"closed, quota used up": {closedCell(2), ToleratesNone, thousand, simulated{status: after(5, 429)},
			"limited the rate", 45},
		"closed, gone for a day": {closedCell(1), ToleratesNone, minute,
			simulated{status: after(5, 429), refusal: retryAfter("86400")}, "24h", 6},
		"closed, a minute's limit": {closedCell(2), ToleratesNone, Phase{Requests: 20_000},
			simulated{status: inPeriods(2 * time.Minute)}, "", 20_000},
		"closed, few let in": {closedCell(64), ToleratesNone, thousand, slowFew(429), "", 1000},
		"open, never let in": {openCell(1000, 99), ToleratesNone, minute, simulated{status: after(0, 429)},
			"limited the rate", 30},
		"open, quota used up": {openCell(100, 9), ToleratesNone, minute, simulated{status: after(500, 429)},
			"limited the rate", 720},
		"open, half let in": {openCell(100, 9), ToleratesNone, minute,
			simulated{status: inPeriods(time.Second)}, "", 6000},
		"open, few let in": {openCell(100, 999), ToleratesNone, thousand, slowFew(429), "", 1000},
		"open, some allowed": {openCell(100, 9), ToleratesSome, thousand,
			simulated{status: after(500, 429)}, "", 1000},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if c.server.service == nil {
					c.server.service = always(10 * ms)
				}
				r := simulate(t, Config{Config: sending(c.cell), Tolerance: c.tolerance}, c.server)
				_, err := r.try(t.Context(), c.phase)
				hopeless, stopped := errors.AsType[Hopeless](err)
				if stopped != (c.hopeless != "") || !strings.Contains(string(hopeless), c.hopeless) ||
					hopeless != r.Trouble().Hopeless {
					t.Errorf("error %v, trouble %+v", err, r.Trouble())
				}
				if len(r.rows) > c.most || (!stopped && len(r.rows) != c.most) {
					t.Errorf("%d requests", len(r.rows))
				}
			})
		})
	}
}

func TestAClosedLoadWaits(t *testing.T) {
	for name, c := range map[string]struct {
		cell   *plan.Cell
		server simulated
		sent   string
	}{
		"as asked":    {closedCell(1), simulated{status: after(1, 429), refusal: retryAfter("2")}, "0s 0s 2s 4s"},
		"when busy":   {closedCell(1), simulated{status: after(1, 503), refusal: retryAfter("3")}, "0s 0s 3s"},
		"ever longer": {closedCell(1), simulated{status: after(1, 429)}, "0s 0s 125ms 375ms 875ms 1.875s 3.875s"},
		"as a whole":  {batchCell(2), simulated{status: after(1, 429), refusal: retryAfter("3")}, "0s 0s 3s 3s"},
		"an open one no": {openCell(1, 1), simulated{status: after(1, 429), refusal: retryAfter("9")},
			"0s 1s 2s 3s 4s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.server.service = always(time.Microsecond)
				r := simulate(t, Config{Config: sending(c.cell), Tolerance: ToleratesNone}, c.server)
				r.run(Phase{Duration: 5 * time.Second})
				var sent []string
				for _, row := range r.rows {
					sent = append(sent, time.Duration(row.Sent).Round(ms).String())
				}
				equal(t, "sent", strings.Join(sent, " "), c.sent)
				equal(t, "the phase's end", between(0, r.config.Clock.Now()), 5*time.Second)
				equal(t, "limited", r.Trouble().RateLimited, true)
				equal(t, "the wait outlasts the phase", r.NotBefore() > r.config.Clock.Now(), true)
			})
		})
	}
}

func TestAWaitEndsWhenNoRequestIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := func(id int64, _ time.Duration) int16 { return map[bool]int16{true: 429, false: 200}[id == 0] }
		r := simulate(t, Config{Config: sending(closedCell(2))},
			simulated{service: always(ms), status: first, refusal: retryAfter("60")})
		r.send(11).want(tally{"ok": 10, "failed: status 429": 1})
		equal(t, "the phase's end", between(0, r.config.Clock.Now()), 10*ms)
	})
}

func TestASilentTargetIsGivenUp(t *testing.T) {
	second := Phase{Phase: record.PhaseMeasure, Duration: time.Second}
	for name, c := range map[string]struct {
		cell    *plan.Cell
		phase   Phase
		service func(int64) time.Duration
		took    time.Duration
		stopped bool
	}{
		"closed": {closedCell(2), second, always(time.Hour), 31 * time.Second, true},
		"open":   {openCell(10, 2), second, always(time.Hour), 31 * time.Second, true},
		"by count": {closedCell(1), Phase{Phase: record.PhaseMeasure, Requests: 99}, always(time.Hour),
			631 * time.Second, true},
		"warming": {closedCell(1), Phase{Duration: time.Second}, always(100 * time.Second), 100 * time.Second, false},
		"only slow": {closedCell(1), Phase{Phase: record.PhaseMeasure, Duration: time.Minute}, always(9 * time.Minute),
			9 * time.Minute, false},
		"a straggler": {closedCell(1), second,
			func(id int64) time.Duration { return time.Duration(id) * time.Minute }, time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.cell.Request.Timeout = plan.Duration(10 * time.Minute)
				var told []string
				tell := func(format string, args ...any) { told = append(told, fmt.Sprintf(format, args...)) }
				r := simulate(t, Config{Config: sending(c.cell), Tell: tell}, simulated{service: c.service})
				_, err := r.try(t.Context(), c.phase)
				equal(t, "stopped", errors.As(err, new(Hopeless)), c.stopped)
				equal(t, "took", between(0, r.config.Clock.Now()), c.took)
				equal(t, "told", told, []string{"the target has sent nothing for 10s; a request times out after 10m0s"})
			})
		})
	}
}

func TestARefusalIsQuotedUnlessOKAcceptsIt(t *testing.T) {
	server := serve(t, "http", saying(replyOf(403, `{"error": {"message": "no such key"}}`)))
	cell := closedCell(1)
	config := Config{Config: sending(cell, server.url), Tolerance: ToleratesNone}
	want := Trouble{
		Hopeless: "the target refused the requests: every one got status 403", Status: 403, Words: "no such key",
	}
	equal(t, "trouble", newRig(t, config).send(3).Trouble(), want)
	cell.Request.OK = &plan.Expr{Source: "reply.status == 403"}
	equal(t, "trouble", newRig(t, config).send(40).want(tally{"ok": 40}).Trouble(), Trouble{})
}

func TestToleranceFollowsTheErrorsGate(t *testing.T) {
	for _, c := range []struct {
		condition, onFail string
		want              Tolerance
	}{
		{"trial.error_rate == 0", plan.OnFail, ToleratesNone},
		{"trial.error_rate == 0", plan.OnWarn, ToleratesAll},
		{"trial.error_rate == 0", plan.OnRetry, ToleratesAll},
		{"trial.error_rate <= 1", plan.OnFail, ToleratesAll},
		{"trial.error_rate < 0.05", plan.OnFail, ToleratesSome},
		{"trial.requests_failed < 9", plan.OnFail, ToleratesSome},
	} {
		p := &plan.Plan{
			Gates: []plan.Gate{{
				Name: "errors", Cells: []int{0}, Condition: plan.Expr{Source: c.condition}, OnFail: c.onFail,
			}},
		}
		equal(t, c.condition+", "+c.onFail, ToleranceOf(p, &plan.Cell{}), c.want)
	}
}
