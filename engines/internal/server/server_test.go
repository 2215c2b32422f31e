package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"assay/internal/fault"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testEngine echoes its query, and holds a request to /hold until it is released or cancelled.
type testEngine struct {
	held    chan context.Context
	release chan struct{}
	broken  chan struct{}
	failure error
}

func (*testEngine) About() map[string]string  { return map[string]string{"backend": "test"} }
func (e *testEngine) Broken() <-chan struct{} { return e.broken }
func (e *testEngine) Close() error            { return e.failure }

func (e *testEngine) Routes() map[string]Handler {
	return map[string]Handler{
		"/echo": func(_ context.Context, query string, body []byte) ([]byte, error) {
			return strconv.AppendQuote(body, query), nil
		},
		"/refuse": func(context.Context, string, []byte) ([]byte, error) { return nil, fault.BadInputf(`no "way"`) },
		"/hold": func(ctx context.Context, _ string, body []byte) ([]byte, error) {
			e.held <- ctx
			select {
			case <-e.release:
				return append(body, "1"...), nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		},
	}
}

type running struct {
	*testEngine
	address string
	stop    func()
	wait    func() error
	ready   func()
}

type signal chan struct{}

func (s signal) Write(p []byte) (int, error) {
	close(s)
	return len(p), nil
}

// starting returns a server whose engine starts when ready is called.
func starting(t *testing.T) running {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(context.Background())
	proceed, logged, result := make(signal), make(signal), make(chan error, 1)
	r := running{
		testEngine: &testEngine{held: make(chan context.Context), release: make(signal), broken: make(signal)},
		address:    listener.Addr().String(),
		stop:       stop,
		wait:       sync.OnceValue(func() error { return <-result }),
		ready:      func() { close(proceed); <-logged },
	}
	go func() {
		result <- serve(ctx, listener.(*net.TCPListener), logged, func(ctx context.Context) (Engine, error) {
			select {
			case <-proceed:
				return r.testEngine, nil
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		})
	}()
	t.Cleanup(func() {
		stop()
		_ = r.wait()
	})
	return r
}

func started(t *testing.T) running {
	r := starting(t)
	r.ready()
	return r
}

type client struct {
	*testing.T
	conn    net.Conn
	replies *bufio.Reader
}

func (r running) dial(t *testing.T) client {
	conn := must(net.Dial("tcp", r.address))
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return client{t, conn, bufio.NewReader(conn)}
}

func get(target string) string { return "GET " + target + " HTTP/1.1\r\nHost: x\r\n\r\n" }

func (c client) send(text string) client {
	must(io.WriteString(c.conn, text))
	return c
}

func (c client) want(status int, body string) client {
	c.Helper()
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		c.Fatal(err)
	}
	defer reply.Body.Close()
	if got := string(must(io.ReadAll(reply.Body))); reply.StatusCode != status || !strings.Contains(got, body) {
		c.Errorf("got %d %s, want %d %s", reply.StatusCode, got, status, body)
	}
	if _, err := http.ParseTime(reply.Header.Get("Date")); status == http.StatusOK &&
		(err != nil || reply.Header.Get("Content-Type") != "application/json") {
		c.Errorf("the headers are %v", reply.Header)
	}
	return c
}

func (c client) wantClosed() {
	c.Helper()
	if _, err := c.replies.ReadByte(); !errors.Is(err, io.EOF) {
		c.Errorf("got %v, want the end of the connection", err)
	}
}

func TestHealthIs200OnlyWhenReady(t *testing.T) {
	r := starting(t)
	c := r.dial(t).send(get("/health")).want(503, "not ready")
	r.ready()
	c.send(get("/health")).want(200, `{"status":"ok"}`).send(get("/about")).want(200, `{"backend":"test"}`)
}

func TestBothPathsGiveTheSameReplies(t *testing.T) {
	r := started(t)
	for _, first := range []string{get("/echo"), get("/%65cho")} { // the second moves its connection to net/http
		r.dial(t).send(first+get("/echo?a=1")+get("/refuse")+get("/absent")).
			want(200, `""`).want(200, `"a=1"`).want(400, `{"error":"no \"way\""}`).want(404, "/absent")
	}
}

func TestRequestsThatAreNotPlainAreLeftToNetHTTP(t *testing.T) {
	r := started(t)
	const line = "GET /echo?a HTTP/1.1\r\nHost: x\r\n"
	for _, request := range []string{
		line + "Content-Length: 28\r\n\r\n" + get("/n"),
		line + "Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
		line + "Cookie: " + strings.Repeat("x", 2*maxPlainHead) + "\r\n\r\n",
		"GET /echo?a HTTP/1.1\nHost: x\n\n",
	} {
		r.dial(t).send(get("/echo?before")+request+get("/echo?after")).want(200, "before").want(200, `"a"`).want(200,
			"after")
	}
	r.dial(t).send(line+"Connection: close\r\n\r\n").want(200, `"a"`).wantClosed()
	r.dial(t).send("GET /echo?a HTTP/1.0\r\n\r\n").want(200, `"a"`).wantClosed()
	r.dial(t).send("POST /echo HTTP/1.1\r\nHost: x\r\n\r\n").want(405, "GET")
	r.dial(t).send("GET /echo HTTP/1.1\r\n\r\n").want(400, "Host")
	r.dial(t).send(line+"Host: y\r\n\r\n").want(400, "")
}

func TestARequestMayBeSplitAnywhere(t *testing.T) {
	c, request := started(t).dial(t), get("/echo?split")
	for at := range len(request) {
		// The reply to the first shows that the server has read the part sent with it.
		c.send(get("/echo?whole")+request[:at]).want(200, "whole").send(request[at:]).want(200, "split")
	}
}

func TestARequestIsCancelledWhenItsClientLeaves(t *testing.T) {
	r := started(t)
	for _, target := range []string{"/hold", "/%68old"} {
		c := r.dial(t).send(get(target))
		ctx := <-r.held
		c.conn.Close()
		<-ctx.Done()
	}
}

func TestASlowRequestLosesNothingSentBehindIt(t *testing.T) {
	r := started(t)
	c := r.dial(t).send(get("/hold"))
	<-r.held
	c.send(get("/echo?behind"))
	time.Sleep(2 * watchAfter) // so that the watcher is likely to have read it; the test holds either way
	close(r.release)
	c.want(200, "1").want(200, "behind").send(get("/echo?later")).want(200, "later")
}

func TestStoppingFinishesRequestsAndClosesIdleConnections(t *testing.T) {
	r := started(t)
	idle := r.dial(t).send(get("/echo")).want(200, "")
	busy := r.dial(t).send(get("/hold"))
	<-r.held
	r.stop()
	idle.wantClosed()
	close(r.release)
	busy.want(200, "1").wantClosed()
	if err := r.wait(); err != nil {
		t.Error(err)
	}
}

func TestStoppingCancelsARequestThatOutlastsTheDrain(t *testing.T) {
	t.Parallel()
	r := started(t)
	r.dial(t).send(get("/hold"))
	ctx := <-r.held
	r.stop()
	if err := r.wait(); err != nil {
		t.Error(err)
	}
	<-ctx.Done()
}

func TestStoppingWhileStartingIsNoError(t *testing.T) {
	r := starting(t)
	r.stop()
	if r.wait() != nil {
		t.Error(r.wait())
	}
}

func TestABrokenEngineEndsTheServerWithItsError(t *testing.T) {
	r := started(t)
	r.failure = errors.New("the card fell off the bus")
	close(r.broken)
	if !errors.Is(r.wait(), r.failure) {
		t.Errorf("got %v", r.wait())
	}
}
