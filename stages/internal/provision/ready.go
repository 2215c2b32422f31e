package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"assay/internal/fault"
)

const (
	pollEvery  = 5 * time.Millisecond
	pollAtMost = 250 * time.Millisecond
	probeLimit = 10 * time.Second
	dyingLimit = time.Second
)

func (s *Instance) awaitReady(ctx context.Context, address string, ready probe, longestPause time.Duration) error {
	var last error
	for pause := pollEvery; ; pause = min(pause*5/4, longestPause) {
		err := ready(ctx, address)
		if r := s.exited(); r != nil {
			return fmt.Errorf("it ended before it was ready (%s)", r.howItEnded())
		}
		if err == nil || fault.IsBadInput(err) {
			return err
		}
		// A probe that the deadline cut short says less than the one before it.
		if deadline, _ := ctx.Deadline(); time.Until(deadline) > pollEvery || last == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s was not ready within %s (%w)", address, s.provision.Ready.Timeout, last)
		case <-time.After(pause):
		}
	}
}

func (s *Instance) probe(ctx context.Context, address string) (err error) {
	limited, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	if path := s.provision.Ready.Path; path != "" {
		_, err = s.Call(limited, address, Call{Method: http.MethodGet, Path: path})
		if err != nil {
			return fmt.Errorf("GET %s: %w", path, err)
		}
	} else if s.ProxyOf(address) != nil {
		err = s.answers(limited, address)
	} else {
		err = s.kind.accepts(limited, address)
	}
	if err == nil && s.provision.Ready.Completion {
		// A first token may wait for kernels to be compiled, so only the server's own timeout bounds it.
		return s.completes(ctx, address)
	}
	return err
}

// AwaitDying gives each server that has shut its port a moment to be seen to end. Its clients know first,
// and the next attempt would otherwise be sent to it.
func (p *Pool) AwaitDying() {
	ctx, cancel := context.WithTimeout(context.Background(), dyingLimit)
	defer cancel()
	for _, server := range p.up {
		for i, r := range server.replicas {
			if i >= len(server.URLs) || !hasShutPort(ctx, server.URLs[i]) {
				continue
			}
			select {
			case <-r.tree.Exited():
			case <-ctx.Done():
			}
		}
	}
}

// hasShutPort connects, hangs up and awaits the server's answer. A process that is ending may shut its clients' sockets
// before its port, so a connection alone proves nothing. One that was never accepted is then reset.
func hasShutPort(ctx context.Context, address string) bool {
	connection, err := dial(ctx, address)
	if tcp, ok := connection.(*net.TCPConn); ok {
		defer tcp.Close()
		defer context.AfterFunc(ctx, func() { tcp.Close() })()
		_ = tcp.CloseWrite() // it fails only after a reset, which the read tells too
		_, err = tcp.Read(make([]byte, 1))
	}
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ECONNRESET)
}

func connects(ctx context.Context, address string) error {
	connection, err := dial(ctx, address)
	if err != nil {
		return err
	}
	return connection.Close()
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", hostPort(parsed.Hostname(), portOf(address)))
	return connection, withoutURL(err)
}

// explain adds the end of the log of the replica that failed to become ready.
func (s *Instance) explain(err error, replica int) error {
	if len(s.replicas) == 0 {
		return err
	}
	r := cmp.Or(s.exited(), s.replicas[replica])
	return fmt.Errorf("%w%s", s.kind.diagnose(s, err), quoteOutput(r.log.tail()))
}
