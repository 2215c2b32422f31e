//go:build linux

package agent

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"time"

	"assay/internal/record"
	"assay/stages/internal/provision"
	"assay/stages/internal/warmup"
)

// Learn replaces what the machine knows of the servers that are up, by their indices in the plan.
var Learn = order("learn", func(s *Agent, _ context.Context, known map[int]record.Server) error {
	s.pool.Known = known
	return nil
})

// Provide brings up this machine's part of a provision.
var Provide = define("provide", func(s *Agent, ctx context.Context, order provision.Order) (record.Server, error) {
	server, err := s.pool.Provide(ctx, order)
	return server.Describe(), err
})

// Restart replaces one replica.
var Restart = define("restart", func(s *Agent, ctx context.Context, order provision.Order) (record.Server, error) {
	server, err := s.pool.Restart(ctx, order)
	return server.Describe(), err
})

// TakeDown stops this machine's part of the provision with that index.
var TakeDown = order("take down", func(s *Agent, _ context.Context, index int) error { return s.pool.TakeDown(index) })

// Exits gives an event for each server that has ended unasked.
var Exits = define("exits", func(s *Agent, _ context.Context, _ None) ([]record.Event, error) {
	return s.pool.Exits(), nil
})

// Identity is what an OpenAI-style server said of itself, if anything.
type Identity struct {
	Said  *record.ServerVersion
	About map[string]string
}

// Identify asks the attempt's target, which is up on this machine.
var Identify = define("identify", func(s *Agent, ctx context.Context, _ None) (Identity, error) {
	target := s.pool.Here(s.attempt.target())
	said, err := s.pool.Identify(ctx, target, cmp.Or(s.attempt.cell.Prompted(), s.attempt.cell).Request)
	return Identity{said, target.Describe().About}, err
})

// AskWeights gives what is known of the attempt's target, once that has been asked on behalf of plain requests.
var AskWeights = define("ask weights", func(s *Agent, ctx context.Context, _ None) (map[string]string, error) {
	target := s.pool.Here(s.attempt.target())
	for _, part := range s.attempt.cell.Parts() {
		s.pool.AskWeights(ctx, target, part.Request)
	}
	return target.Describe().About, nil
})

// Act runs the warm-up's before or reset block, as that kind of event names it, on this machine's part of the target.
var Act = order("act", func(s *Agent, ctx context.Context, kind string) error {
	return warmup.Act(ctx, s.pool, s.attempt.cell, kind, s.pool.LogName(s.attempt.ID, "warmup."+kind))
})

// CoolDown waits for the cards that this machine watches.
var CoolDown = define("cool down", func(s *Agent, ctx context.Context, _ None) (warmup.Cooled, error) {
	cooled, err := warmup.CoolCards(ctx, s.attempt.cards, s.attempt.cell.Warmup, s.pool.Progress)
	cooled.Machine = s.part.Machine
	return cooled, err
})

const (
	handshakes    = 9
	handshakeWait = 10 * time.Second
)

// RoundTrip times TCP handshakes with the server at a URL.
// The kernel answers them, so the server's own speed plays no part. Through a proxy there are no samples.
var RoundTrip = define("round trip", func(s *Agent, ctx context.Context, address string) (record.RoundTrip, error) {
	target, err := s.pool.Whole(s.attempt.target())
	if err != nil || target.ProxyOf(address) != nil {
		return record.RoundTrip{}, err
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return record.RoundTrip{}, err
	}
	peer := parsed.Host
	if parsed.Port() == "" {
		peer = net.JoinHostPort(parsed.Hostname(), parsed.Scheme)
	}
	var times []int64
	// The first also resolves the name and fills the neighbour table.
	for range 1 + handshakes {
		began := s.pool.Clock.Now()
		connection, err := (&net.Dialer{Timeout: handshakeWait}).DialContext(ctx, "tcp", peer)
		if err != nil {
			return record.RoundTrip{}, err
		}
		times, peer = append(times, s.pool.Clock.Now()-began), connection.RemoteAddr().String()
		connection.Close()
	}
	times = slices.Sorted(slices.Values(times[1:]))
	return record.RoundTrip{From: s.part.Machine, Min: times[0], Median: times[handshakes/2], Samples: handshakes}, nil
})
