package provision

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"assay/internal/engine"
	"assay/internal/fault"
)

const (
	pollEvery  = 5 * time.Millisecond
	pollAtMost = 250 * time.Millisecond
	probeLimit = 10 * time.Second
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
	} else {
		err = connects(limited, address)
	}
	if err == nil && s.provision.Ready.Completion {
		// A first token may wait for kernels to be compiled, so only the server's own timeout bounds it.
		return s.completes(ctx, address)
	}
	return err
}

func connects(ctx context.Context, address string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return err
	}
	port := cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme])
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(parsed.Hostname(), port))
	if err != nil {
		return withoutURL(err)
	}
	return connection.Close()
}

// explain adds the end of the log of the replica that failed to become ready.
func (s *Instance) explain(err error, replica int) error {
	if len(s.replicas) == 0 {
		return err
	}
	r := cmp.Or(s.exited(), s.replicas[replica])
	if s.provision.Process != nil && s.listen != loopback && s.exited() == nil {
		err = fmt.Errorf("%w; other machines need it, so it must listen on self.address", err)
	}
	err = fmt.Errorf("%w%s", err, quoteOutput(r.log.tail()))
	if s.provision.Engine != nil && s.exited() != nil && r.howItEnded() == "exit status 2" {
		return fault.BadInputf("%w", err)
	}
	return err
}

func (s *Instance) readAbout(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	for _, address := range s.URLs {
		var about map[string]string
		body, err := s.Call(ctx, address, Call{Method: http.MethodGet, Path: engine.AboutPath})
		if err == nil {
			err = json.Unmarshal(body, &about)
		}
		switch {
		case err != nil:
			return fmt.Errorf("ask the engine for its back end: %w", err)
		case s.about == nil:
			s.about = about
		case about["backend"] != s.about["backend"]:
			return fmt.Errorf("its replicas chose different back ends, %s and %s", s.about["backend"], about["backend"])
		}
	}
	return nil
}
