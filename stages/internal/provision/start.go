package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/engine"
	"assay/internal/plan"
	"assay/stages/internal/provision/process"
)

// probe reports why the server at an address is not ready.
type probe func(ctx context.Context, address string) error

// start launches a server's replicas, or finds an endpoint's, and probes each until it is ready,
// with pauses that grow to longestPause. It gives the time of the first launch.
func (p *Pool) start(
	ctx context.Context, server *Instance, ready probe, longestPause time.Duration,
) (launched int64, err error) {
	p.Progress.Step("waiting for %s", server.Name())
	if err := p.findEndpoint(server); err != nil {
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

func (p *Pool) findEndpoint(server *Instance) (err error) {
	if endpoint := server.provision.Endpoint; endpoint != nil {
		server.URLs, server.Headers = endpoint.URLs, Reveal(endpoint.Headers, p.Expand)
		if endpoint.CAFile != "" {
			server.TLS, err = trustOnly(p.Executor.Plan.Locate(endpoint.CAFile))
		}
	}
	return err
}

// awaitReplica waits until limited, which is ctx with the server's time-out, ends.
func (s *Instance) awaitReplica(ctx, limited context.Context, i int, ready probe, longestPause time.Duration) error {
	err := s.awaitReady(limited, s.URLs[i], ready, longestPause)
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
	if s.provision.Engine != nil {
		return s.readAbout(ctx)
	}
	return nil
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
	spec, err := p.spec(server, r.port)
	if err == nil {
		spec.Output = r.log
		r.tree, err = process.Start(spec)
	}
	if err != nil {
		return nil, errors.Join(err, r.log.Close())
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.replicas = append(p.replicas, r)
	return r, nil
}

func (p *Pool) spec(server *Instance, port int) (process.Spec, error) {
	provision := server.provision
	spec := p.Executor.spec()
	spec.Env = p.Cards.show(spec.Env, server.cards, cmp.Or(provision.Process, &plan.Process{}).Env)
	if provision.Engine != nil {
		kind, _ := engine.Lookup(provision.Kind)
		spec.Command = append([]string{
			p.Executor.Executable, "serve", kind.Name, "--listen", hostPort(server.listen, port),
		}, p.Executor.engineFlags(kind, provision)...)
		for i, argument := range spec.Command {
			spec.Command[i] = p.Expand(argument)
		}
		for name, secret := range provision.Secrets {
			setting, _ := kind.Setting(name)
			spec.Env = setEnv(spec.Env, setting.Env(), secret.Reveal())
		}
		return spec, nil
	}

	var err error
	spec.Scratch, err = os.MkdirTemp("", "assay-")
	if err != nil {
		return spec, err
	}
	own := strings.NewReplacer(plan.SelfPort, strconv.Itoa(port), plan.SelfAddress, server.listen, plan.SelfDir,
		spec.Scratch)
	expand := func(text string) string { return own.Replace(p.Expand(text)) }
	spec.Command = RevealAll(provision.Process.Command, expand)
	env := Reveal(provision.Process.Env, expand)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		spec.Env = setEnv(spec.Env, name, env[name])
	}
	for name, content := range Reveal(provision.Process.Files, expand) {
		if err := os.WriteFile(filepath.Join(spec.Scratch, name), []byte(content), 0o666); err != nil {
			return spec, errors.Join(err, os.RemoveAll(spec.Scratch))
		}
	}
	return spec, nil
}
