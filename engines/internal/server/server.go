// Package server is the HTTP life cycle that every engine shares: listen, start, report ready, drain, stop.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"assay/internal/fault"
)

const (
	drainTimeout  = 2 * time.Second
	headerTimeout = time.Minute
)

// Engine is a started engine that has passed its own checks.
type Engine interface {
	// About is the body of the about route. It holds at least "backend".
	About() map[string]string
	// Routes gives the engine's own GET routes, by path.
	Routes() map[string]Handler
	// Broken is closed when the engine can no longer answer. Close then says why.
	Broken() <-chan struct{}
	// Close releases the engine. Handlers may still be running.
	Close() error
}

// General is an Engine that has more than plain GETs.
type General interface {
	// Handler takes every request that is not a GET or HEAD of Routes, health or about. It writes its own
	// errors, 404 among them, and may stream. A request's context ends when its client has gone or the engine stops.
	Handler() http.Handler
}

// Run serves the engine that start returns until ctx ends or the engine breaks.
// Until start has returned, every route answers 503.
func Run(ctx context.Context, listen string, log io.Writer, start func(context.Context) (Engine, error)) error {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		if errors.As(err, new(*net.AddrError)) {
			return fault.BadInputf("cannot listen on %q; give HOST:PORT, such as 127.0.0.1:8080: %w", listen, err)
		}
		return fmt.Errorf("cannot listen on %s: %w", listen, err)
	}
	return serve(ctx, listener.(*net.TCPListener), log, start)
}

func serve(
	ctx context.Context, listener *net.TCPListener, log io.Writer, start func(context.Context) (Engine, error),
) error {
	routes := new(router)
	front := newFront(listener, routes)
	general := &http.Server{ReadHeaderTimeout: headerTimeout, Handler: routes}
	served := make(chan error, 1)
	go func() { served <- general.Serve(front) }()

	started, err := start(ctx)
	if err != nil {
		drain(front, general)
		if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
			err = nil // asked to stop while starting
		}
		return err
	}
	routes.open(started)
	about := started.About()
	fmt.Fprintf(log, "listening on http://%s, backend %s (%s)\n", listener.Addr(), about["backend"],
		about["backend_reason"])

	select {
	case <-ctx.Done():
	case <-started.Broken():
	case err = <-served:
	}
	drain(front, general)
	return errors.Join(err, started.Close())
}

// drain takes no more requests, lets those under way finish for a while, and cancels the rest.
func drain(front *front, general *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	front.Close()
	if general.Shutdown(ctx) != nil {
		general.Close()
	}
	front.finish(ctx)
}
