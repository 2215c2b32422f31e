//go:build linux

package agent

import (
	"context"
	"fmt"
)

// Site is a machine as the runner sees it.
type Site interface {
	// Agent is nil unless it is in this process.
	Agent() *Agent
	Call(ctx context.Context, name string, args, reply any) error
}

// Op is something that an agent does. Its arguments and reply are plain data, so it is the same wherever the agent is.
type Op[A, R any] struct {
	name string
	do   func(*Agent, context.Context, A) (R, error)
}

// None is the argument or the reply of an Op that has none.
type None struct{}

// parcel lets a value that is nil be encoded.
type parcel[V any] struct{ Value V }

var ops = map[string]func(*Agent, context.Context, func(any) error) (any, error){}

func define[A, R any](name string, do func(*Agent, context.Context, A) (R, error)) Op[A, R] {
	op := Op[A, R]{name, do}
	ops[name] = func(s *Agent, ctx context.Context, decode func(any) error) (any, error) {
		var args parcel[A]
		if err := decode(&args); err != nil {
			return nil, err
		}
		reply, err := op.run(ctx, s, args.Value)
		return parcel[R]{reply}, err
	}
	return op
}

// order defines an Op that has no reply.
func order[A any](name string, do func(*Agent, context.Context, A) error) Op[A, None] {
	return define(name, func(s *Agent, ctx context.Context, args A) (None, error) { return None{}, do(s, ctx, args) })
}

// On has a machine do it.
func (op Op[A, R]) On(ctx context.Context, site Site, args A) (R, error) {
	if s := site.Agent(); s != nil {
		return op.run(ctx, s, args)
	}
	var reply parcel[R]
	err := site.Call(ctx, op.name, parcel[A]{args}, &reply)
	return reply.Value, err
}

// run ends the work as soon as the attempt's telemetry cannot be stored.
func (op Op[A, R]) run(ctx context.Context, s *Agent, args A) (R, error) {
	if a := s.attempt; a != nil {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		defer context.AfterFunc(a.abandoned, func() { cancel(context.Cause(a.abandoned)) })()
	}
	reply, err := op.do(s, ctx, args)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return reply, err
}

// Serve does an Op for a runner in another process. Calls come one at a time.
func (s *Agent) Serve(ctx context.Context, name string, decode func(any) error) (any, error) {
	if ops[name] == nil {
		return nil, fmt.Errorf("an agent cannot %q", name)
	}
	return ops[name](s, ctx, decode)
}
