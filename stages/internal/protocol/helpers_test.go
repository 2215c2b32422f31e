package protocol

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/clock"
	"assay/stages/internal/measure/workload"
)

const (
	ms = time.Millisecond
	// patient is a timeout that no test should reach, however busy the machine.
	patient = plan.Duration(30 * time.Second)
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serve starts a server, and gives a configuration that sends the request to it.
func serve(t *testing.T, scheme string, request plan.Request, handle http.HandlerFunc) Config {
	t.Helper()
	server := httptest.NewUnstartedServer(handle)
	if scheme == "https" {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	request.Timeout = patient
	return Config{
		Cell: &plan.Cell{Request: request}, URLs: []string{server.URL}, Clock: clock.Start(),
		TLS: server.Client().Transport.(*http.Transport).TLSClientConfig,
	}
}

func saying(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

// hang returns once the client has closed the connection.
func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// raw reads a request, and lets a test choose every byte of the reply.
func raw(reply func(net.Conn)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err == nil {
			defer conn.Close()
			reply(conn)
		}
	}
}

// same is a source whose inputs are all alike.
type same workload.Input

func (s same) Input(int64) workload.Input { return workload.Input(s) }

// driver makes requests as a load does.
type driver struct {
	Caller
	t      *testing.T
	config Config
}

func drive(t *testing.T, config Config) *driver {
	t.Helper()
	caller := must(New(config)).NewCaller(len(config.URLs) - 1)
	t.Cleanup(caller.Disconnect)
	return &driver{caller, t, config}
}

func (d *driver) send(input workload.Input) record.Request { return d.sendUntil(d.t.Context(), input) }

func (d *driver) sendUntil(ctx context.Context, input workload.Input) record.Request {
	defer context.AfterFunc(ctx, d.Interrupt)()
	d.Prepare(Turn{ID: 7, Source: same(input)})
	now := d.config.Clock.Now()
	row := record.Request{InputID: 7, Due: now, Sent: now, FirstByte: record.Never, End: record.Never}
	d.Call(ctx, &row, now+int64(d.config.Cell.Request.Timeout))
	end := row.End
	must(d.Settle(&row))
	equal(d.t, "the end, after settling", row.End, end)
	equal(d.t, "it ended after it was sent", row.End >= row.Sent, true)
	equal(d.t, "it has an error exactly if it did not succeed", row.Error != "", row.Outcome != record.OK)
	return row
}

// say writes to the client, and reports whether that worked.
func say(conn net.Conn, text string) bool {
	_, err := io.WriteString(conn, text)
	return err == nil
}
