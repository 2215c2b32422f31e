package provision

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// probe reports why the server at an address is not ready.
type probe func(ctx context.Context, address string) error

// start launches a server's replicas, or finds an endpoint's, and probes each until it is ready,
// with pauses that grow to longestPause. It gives the time of the first launch.
func (p *Pool) start(
	ctx context.Context, server *Instance, ready probe, longestPause time.Duration,
) (launched int64, err error) {
	p.Progress.Step("waiting for %s", server.Name())
	if err := server.kind.attach(p, server); err != nil {
		return 0, err
	}
	server.listen = listenAddress(ctx, server.order.Address)
	for i, number := range server.order.Replicas {
		r, err := p.launch(server, number, server.order.Attempt)
		if err != nil {
			return 0, err
		}
		server.replicas, server.URLs = append(server.replicas, r), append(server.URLs, r.url())
		if i == 0 {
			launched = p.Clock.Now()
		}
	}

	limited, cancel := context.WithTimeout(ctx, server.provision.Ready.Timeout.Std())
	defer cancel()
	for i := range server.URLs {
		if err := server.awaitReplica(ctx, limited, i, ready, longestPause); err != nil {
			return 0, err
		}
	}
	return launched, server.settle(ctx)
}

// awaitReplica waits until limited, which is ctx with the server's time-out, ends.
func (s *Instance) awaitReplica(ctx, limited context.Context, i int, ready probe, longestPause time.Duration) error {
	err := s.awaitReady(limited, s.URLs[i], func(ctx context.Context, address string) error {
		if err := s.kind.opened(s, i); err != nil {
			return err
		}
		return ready(ctx, address)
	}, longestPause)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return s.explain(err, i)
	}
	return nil
}

// settle learns what can be told only of a server that is ready.
func (s *Instance) settle(ctx context.Context) error {
	for _, r := range s.replicas {
		listens, err := r.tree.Listens(r.port)
		r.delegated.Store(err == nil && !listens)
	}
	return s.kind.readAbout(ctx, s)
}

func (p *Pool) launch(server *Instance, number, attempt int) (r *replica, err error) {
	r = &replica{ip: server.listen, logName: p.LogName(attempt, server.Name())}
	if server.provision.Replicas > 1 {
		r.logName = p.LogName(attempt, fmt.Sprint(server.Name(), "-", number))
	}
	r.port, err = p.choosePort(server.provision, r.ip)
	if err != nil {
		return nil, err
	}
	file, err := p.OpenLog(r.logName)
	if err != nil {
		return nil, err
	}
	r.log = newLog(file, p.Executor.Scrubber)
	spec := p.Executor.spec()
	spec.Env, spec.Output = p.Cards.show(spec.Env, server.cards, server.provision.Program().Env), r.log
	r.tree, err = server.kind.Start(Launch{IP: r.ip, Port: r.port, Spec: spec, pool: p, cards: server.cards})
	if err != nil {
		return nil, errors.Join(err, r.log.Close())
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.replicas = append(p.replicas, r)
	return r, nil
}
