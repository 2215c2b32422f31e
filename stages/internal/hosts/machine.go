//go:build linux

package hosts

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/hosts/rpc"
	"assay/stages/internal/measure/progress"
)

// Machine is an agent that the runner can reach.
type Machine struct {
	Name string
	// Address is where the other machines reach it, if that is known.
	Address string
	agent.Description

	local *agent.Agent

	host      *plan.Host
	node, job string
	queued    *plan.Duration
	peer      string // the runner's address, as the machine sees it

	carrier *carrier
	link    *rpc.Link
	lost    func() error // waits for the carrier's last words
	leaving atomic.Bool
}

// Agent implements agent.Site.
func (m *Machine) Agent() *agent.Agent { return m.local }

// Call implements agent.Site. Its errors name the machine.
func (m *Machine) Call(ctx context.Context, name string, args, reply any) error {
	err := m.link.Call(ctx, name, args, reply)
	switch {
	case err == nil || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
		return err
	case m.Lost():
		return m.lost()
	}
	return fmt.Errorf("on host %s: %w", m.Name, err)
}

// Lost reports whether the machine can no longer be reached.
func (m *Machine) Lost() bool { return m.link != nil && m.link.Err() != nil }

// Participant gives what an attempt records of the machine itself.
func (m *Machine) Participant() record.Participant {
	return record.Participant{Name: m.Name, Node: m.node, Job: m.job}
}

// leastPatience is how long a connection may take to show any progress, however soon a host counts as lost afterwards.
const leastPatience = time.Minute

// connect starts the machine's agent through a command, to which it adds the script.
func (m *Machine) connect(
	ctx context.Context, command func(script string) []string, binary Binary, teller progress.Teller,
) error {
	lostAfter := m.host.LostAfter.Std()
	script, err := binary.script(lostAfter)
	if err == nil {
		m.carrier, err = startCarrier(command(script))
	}
	if err != nil {
		return fmt.Errorf("host %s cannot be reached: %w", m.Name, err)
	}
	patience := max(lostAfter, leastPatience)
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	stalled := time.AfterFunc(patience, func() {
		giveUp(fmt.Errorf("host %s cannot be reached: nothing happened for %s", m.Name, patience))
	})
	defer stalled.Stop()
	spared := context.AfterFunc(ctx, m.carrier.kill)

	in, last := bufio.NewReader(m.carrier.output), ""
	hello, err := binary.bootstrap(in, m.carrier.input, func(step string) {
		stalled.Reset(patience)
		if step != last {
			teller.Step("%s: %s", m.Name, step)
			last = step
		}
	})
	if !spared() {
		return context.Cause(ctx)
	}
	if err != nil {
		m.carrier.close(lastWordsWait)
		return fmt.Errorf("host %s cannot be reached: %w", m.Name, m.carrier.explain(err))
	}
	m.Address, m.peer = cmp.Or(m.Address, hello.own), hello.peer
	m.link = rpc.Dial(in, m.carrier.input, lostAfter, func(topic, text string) {
		if topic == topicLine {
			teller.Line("%s: %s", m.Name, text)
		} else {
			teller.Step("%s: %s", m.Name, text)
		}
	})
	m.lost = sync.OnceValue(func() error {
		m.carrier.close(lastWordsWait)
		return fmt.Errorf("host %s was lost: %w", m.Name, m.carrier.explain(m.link.Err()))
	})
	return nil
}

const (
	lastWordsWait = 2 * time.Second
	// farewellWait is how long an agent may take to clean up. Its servers have been stopped by then.
	farewellWait = 30 * time.Second
)

// close waits for the agent to clean up and go.
func (m *Machine) close() error {
	switch {
	case m.local != nil:
		return m.local.Close()
	case m.carrier == nil:
	case m.link == nil || m.Lost():
		m.carrier.close(lastWordsWait)
	default:
		m.link.Close()
		if err := m.carrier.close(farewellWait); err != nil {
			return fmt.Errorf("the agent on host %s did not end well: %w", m.Name, m.carrier.explain(err))
		}
	}
	return nil
}
