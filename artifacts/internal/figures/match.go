package figures

import (
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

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
