package figures

import (
	"cmp"
	"fmt"
	"strings"

	"assay/internal/expr"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

// onePass is embedded by the readers that need no second look at the rows.
type onePass struct{}

func (onePass) endPass() bool { return true }

// goodput counts the requests that met an SLO.
type goodput struct {
	onePass
	version  int
	streamed bool
	replayed string // as in streams
	slo      *expr.Program
	scope    expr.Scope
	window   record.Window

	met, metInWindow int64
	undecided        error
}

func newGoodput(version int, cell *plan.Cell, attempt *record.Attempt) *goodput {
	g := &goodput{
		version: version, streamed: cell.Request.Traits().Streams, scope: expr.CellScope(cell), window: *attempt.Window,
	}
	g.replayed = whyNoPace(attempt)
	g.slo, g.undecided = expr.Compile(*cell.SLO)
	return g
}

func (g *goodput) add(row *record.Request, _ bool) {
	if row.Outcome != record.OK || g.slo == nil {
		return
	}
	s := streamOf(row, g.version)
	if g.streamed && g.version >= tokensWithoutText && s.isEmpty() {
		return
	}
	fields := requestFields(row, s)
	if g.replayed != "" {
		fields["tpot_ms"], fields["chunk_gap_max_ms"] = expr.Null{Reason: g.replayed}, expr.Null{Reason: g.replayed}
	}
	g.scope["request"] = fields
	met, err := g.slo.Bool(g.scope)
	g.undecided = cmp.Or(g.undecided, err)
	if met {
		g.met++
	}
	if met && row.End <= g.window.End {
		g.metInWindow++
	}
}

// requestFields gives plan.RequestFields.
func requestFields(row *record.Request, s *stream) map[string]any {
	fields := map[string]any{
		"latency_ms": milliseconds(row.End - row.Due), "service_ms": milliseconds(row.End - row.Sent),
	}
	set := func(name string, value float64, known bool) {
		fields[name] = value
		if !known {
			fields[name] = expr.Null{Reason: "the reply held no text, or its tokens were not counted"}
		}
	}
	if e := row.Exchange; e != nil {
		set("ttft_ms", milliseconds(s.token.first-row.Due), s.token.events > 0)
		// A reply that came in one piece kept nobody waiting after it, so it meets any limit on those waits.
		fields["tpot_ms"], fields["chunk_gap_max_ms"] = 0.0, milliseconds(s.longestGap)
		if pace := s.tpot(); pace.known {
			fields["tpot_ms"] = pace.ms
		}
		set("input_tokens", float64(e.InputTokens), e.InputTokens >= 0)
		set("output_tokens", float64(e.OutputTokens), e.OutputTokens >= 0)
	}
	return fields
}

func (g *goodput) report(all values) {
	caveat := ""
	if g.undecided != nil {
		caveat = fmt.Sprintf("Requests for which the SLO has no answer count as missing it (%v).", g.undecided)
	}
	due := *all[metric.RequestsOK].Number + *all[metric.RequestsFailed].Number
	all[metric.GoodputPerS] = with(share(float64(g.metInWindow), seconds(g.window), noLength,
		all[metric.RequestsPerS].Caveats...), caveat)
	all[metric.SLOShare] = with(share(float64(g.met), due, noRequests), caveat)
}

// Reference is the replies that an attempt's are compared with.
type Reference struct {
	// Digests holds each successful reply's, by input. It is nil if there is no reference.
	Digests map[int64]Digest
	// Itself is set if they are the attempt's own.
	Itself bool
}

// IsReference is why an attempt has no share of matching replies: it would prove nothing.
const IsReference = "the first trial is what the others are compared with"

// Digest is the first half of a reply's SHA-256, as stored.
type Digest [32]byte

// DigestOf gives the digest of a row that can be compared.
func DigestOf(row *record.Request) (digest Digest, ok bool) {
	if row.Phase != record.PhaseMeasure || row.Outcome != record.OK || row.Exchange == nil ||
		row.Exchange.OutputSHA256 == "" {
		return digest, false
	}
	copy(digest[:], row.Exchange.OutputSHA256)
	return digest, true
}

// Compare reports whether a row has a counterpart, and whether it equals it.
// White space around an expected answer does not count.
func (r Reference) Compare(match *plan.Match, row *record.Request) (compared, equal bool) {
	digest, ok := DigestOf(row)
	if !ok {
		return false, false
	}
	if match.Expected {
		return row.Exchange.Expected != "",
			strings.TrimSpace(row.Exchange.Output) == strings.TrimSpace(row.Exchange.Expected)
	}
	counterpart, compared := r.Digests[row.InputID]
	return compared, digest == counterpart
}

// matches counts the replies that equal their counterparts.
type matches struct {
	onePass
	match           *plan.Match
	reference       Reference
	compared, equal float64
}

func (m *matches) add(row *record.Request, _ bool) {
	if compared, equal := m.reference.Compare(m.match, row); compared {
		m.compared++
		if equal {
			m.equal++
		}
	}
}

func (m *matches) report(all values) {
	whyEmpty := "no successful reply has a counterpart"
	if !m.match.Expected && m.reference.Digests == nil {
		whyEmpty = "the cell to match has no valid trial"
	}
	all[metric.OutputMatchShare] = with(share(m.equal, m.compared, whyEmpty),
		when(m.compared < *all[metric.RequestsOK].Number, "Some replies had no counterpart, and are left out."))
	if m.reference.Itself {
		all[metric.OutputMatchShare] = missing(IsReference)
	}
}

// coldStart times the one good reply of a window that began with its server's launch.
type coldStart struct {
	onePass
	version  int
	launched int64
	took     record.Value
}

func (c *coldStart) add(row *record.Request, _ bool) {
	if row.Outcome != record.OK {
		return
	}
	arrived := row.End
	if s := streamOf(row, c.version); s.token.events > 0 {
		arrived = s.token.first
	}
	c.took = number(milliseconds(arrived - c.launched))
}

func (c *coldStart) report(all values) { all[metric.ColdStartMs] = c.took }

// addSearch gives a probe's value as the search's result. Trial.Withdraw takes it back if the condition did not hold.
func addSearch(all values, search *plan.Search, probe *record.Probe) {
	if search != nil && probe != nil {
		all[metric.SearchRate] = with(number(probe.Value), when(probe.Value >= search.Max,
			"The condition held at the top of the search's range, so the true limit may be higher."))
		all[metric.SearchClients] = all[metric.SearchRate]
	}
}

// addReported adds the figures that another tool gave.
func addReported(all values, rows []record.Reported) {
	for _, row := range rows {
		value := with(number(row.Value), row.Caveat)
		if row.Missing != "" {
			value = missing(row.Missing)
		}
		value.ReportedBy = row.Tool
		all[row.Metric] = value
	}
}
