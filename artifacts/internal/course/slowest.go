package course

import (
	"math"
	"slices"
	"sort"
	"strings"

	"assay/internal/record"
)

const mostSlowest = 10

// slowest keeps the requests that took longest, failed ones too, with the slowest first.
type slowest []record.SlowRequest

func (s *slowest) add(r *Request) {
	latency, kept := r.ended()-r.Due, *s
	if len(kept) == mostSlowest && latency <= kept[mostSlowest-1].Latency ||
		r.Sent == record.Never || r.Outcome == record.Cancelled {
		return
	}
	at := sort.Search(len(kept), func(i int) bool { return kept[i].Latency < latency })
	kept = slices.Insert(kept, at, describe(r))
	*s = kept[:min(len(kept), mostSlowest)]
}

func describe(r *Request) record.SlowRequest {
	slow := record.SlowRequest{
		InputID: r.InputID, Due: r.Due, Latency: r.ended() - r.Due, Unsent: r.Sent - r.Due, Error: own(r.Error),
	}
	x := r.Exchange
	if len(r.Tokens) > 0 {
		slow.First = new(r.Tokens[0] - r.Sent)
	} else if r.FirstByte != record.Never && (x == nil || len(x.Chunks) == 0) {
		slow.First = new(r.FirstByte - r.Sent)
	}
	for i := 1; i < len(r.Tokens); i++ {
		slow.LongestGap = max(slow.LongestGap, r.Tokens[i]-r.Tokens[i-1])
	}
	if x != nil {
		slow.InputTokens, slow.OutputTokens, slow.RequestID = known(x.InputTokens), known(x.OutputTokens),
			own(x.RequestID)
	}
	return slow
}

// own copies a text out of its batch of rows, as JSON will hold it.
func own(text string) string { return strings.Clone(strings.ToValidUTF8(text, "\uFFFD")) }

func known(count int64) *int64 {
	if count == record.Unknown {
		return nil
	}
	return &count
}

// countBeside counts a request among the load that each of the slowest met.
// It gives the time around the request in which none of them was due, or no time if one was.
func (s slowest) countBeside(r *Request) (quiet record.Window) {
	from, to := r.Due, r.ended()
	quiet = record.Window{Start: math.MinInt64, End: math.MaxInt64}
	for i := range s {
		switch due := s[i].Due; {
		case due < from:
			quiet.Start = max(quiet.Start, due)
		case due >= to:
			quiet.End = min(quiet.End, due)
		default:
			s[i].InFlight++
			quiet.Start = math.MaxInt64
		}
	}
	return quiet
}

func (s slowest) since(start int64) []record.SlowRequest {
	moved := slices.Clone(s)
	for i := range moved {
		moved[i].Due -= start
	}
	return moved
}
