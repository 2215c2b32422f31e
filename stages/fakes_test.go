//go:build linux

package stages

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"assay/internal/plan"
	"assay/stages/internal/hosts"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/hosts/rpc"
	"assay/stages/internal/measure/clock"
	"assay/stages/internal/provision"
)

// fakeClock leaps over a sleep. Between sleeps it runs, since requests still go over real sockets.
type fakeClock struct {
	running clock.Clock
	slept   *atomic.Int64
}

func newFakeClock() fakeClock { return fakeClock{clock.Start(), new(atomic.Int64)} }

func (c fakeClock) Now() int64                    { return c.running.Now() + c.slept.Load() }
func (c fakeClock) Time(reading int64) time.Time  { return c.running.Time(reading - c.slept.Load()) }
func (c fakeClock) Less(offset int64) clock.Clock { return fakeClock{c.running.Less(offset), c.slept} }

func (c fakeClock) Sleep(ctx context.Context, wait time.Duration) error {
	c.slept.Add(int64(wait))
	return context.Cause(ctx)
}

// fakeServer is a kind's own Server, but for Start: a replica is the lab's handler, in this process.
type fakeServer struct {
	provision.Server
	lab      *lab
	settings *plan.Provision
}

func (s fakeServer) Start(launch provision.Launch) (provision.Process, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(launch.IP, strconv.Itoa(launch.Port)))
	if err != nil {
		return nil, err
	}
	p := &fakeProcess{lab: s.lab, server: &http.Server{Handler: s.lab}, exited: make(chan struct{})}
	s.lab.started.Add(1)
	s.lab.running.Add(1)
	if s.lab.onStart != nil {
		p.err = s.lab.onStart(s.settings, launch.Spec.Output)
	}
	if p.err != nil {
		return p, errors.Join(listener.Close(), p.Stop(0))
	}
	go func() { _ = p.server.Serve(listener) }() // until Stop
	return p, nil
}

type fakeProcess struct {
	lab    *lab
	server *http.Server
	once   sync.Once
	exited chan struct{}
	err    error
}

func (p *fakeProcess) Exited() <-chan struct{}       { return p.exited }
func (p *fakeProcess) Err() error                    { return p.err }
func (*fakeProcess) PIDs() []int                     { return nil }
func (*fakeProcess) CPUTime() (time.Duration, error) { return 0, errors.ErrUnsupported }
func (*fakeProcess) Listens(int) (bool, error)       { return true, nil }

func (p *fakeProcess) Stop(time.Duration) error {
	p.once.Do(func() {
		p.lab.running.Add(-1)
		close(p.exited)
	})
	return p.server.Close()
}

// fakeLauncher serves each machine's agent in this process, and calls it through pipes as it would another host's.
type fakeLauncher struct {
	lab     *lab
	options hosts.Options
}

func (fakeLauncher) Allocate(context.Context, []*hosts.Machine) error { return nil }
func (fakeLauncher) Release() error                                   { return nil }

func (l fakeLauncher) Launch(_ context.Context, m *hosts.Machine) (hosts.Connection, error) {
	config := l.options.Agent
	config.Folder, m.Address = l.lab.TempDir(), "127.0.0.1"
	config.Clock = config.Clock.Less(-int64(time.Hour)) // no two machines agree
	served := agent.New(config)
	near, far := net.Pipe()
	c := &fakeConnection{ended: make(chan error, 1)}
	go func() {
		_ = rpc.Serve(context.Background(), far, far, time.Minute, func(*rpc.Link) rpc.Handler { return served.Serve })
		c.ended <- served.Close()
		close(c.ended)
	}()
	c.Link, c.pipe = rpc.Dial(near, near, time.Minute, func(string, string) {}), near
	l.lab.cut.Store(m.Name, func() {
		l.options.Lost(fmt.Errorf("host %s was lost", m.Name))
		near.Close()
	})
	return c, nil
}

type fakeConnection struct {
	*rpc.Link
	pipe  io.Closer
	ended chan error
}

func (*fakeConnection) Agent() *agent.Agent { return nil }
func (c *fakeConnection) Lost() bool        { return c.Err() != nil }

func (c *fakeConnection) Close() error {
	c.Link.Close()
	return errors.Join(c.pipe.Close(), <-c.ended)
}
