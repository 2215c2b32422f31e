package load

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"assay/internal/plan"
	"assay/stages/internal/protocol"
)

const okReply = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// mock is a server whose every byte a test chooses.
type mock struct {
	url                   string
	trust                 *tls.Config
	requests, connections atomic.Int64
}

// visit is one request as the mock sees it. Its body is not yet read.
type visit struct {
	*http.Request
	conn net.Conn
}

func (x visit) id() int { return must(strconv.Atoi(x.URL.Query().Get("id"))) }

// say writes to the client, and reports whether that worked.
func (x visit) say(text string) bool {
	_, err := io.WriteString(x.conn, text)
	return err == nil
}

// hang returns false once the client has closed the connection.
func (x visit) hang() bool {
	_, _ = io.Copy(io.Discard, x.conn)
	return false
}

func saying(text string) func(visit) bool { return func(x visit) bool { return x.say(text) } }

// serve starts a mock. The handler returns whether to keep the connection. The test does not end
// until every connection has, which holds the generator to closing them.
func serve(t *testing.T, scheme string, handle func(visit) bool) *mock {
	t.Helper()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	listener := listen(t)
	m := &mock{url: scheme + "://" + listener.Addr().String()}
	if scheme == "https" {
		certificate, trust := selfSigned(t)
		m.trust, listener = trust, tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
	}
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			m.connections.Add(1)
			running.Go(func() { m.converse(conn, handle) })
		}
	})
	return m
}

func (m *mock) converse(conn net.Conn, handle func(visit) bool) {
	defer conn.Close()
	reader := bufio.NewReader(conn)
	for {
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		m.requests.Add(1)
		if !handle(visit{request, conn}) {
			return
		}
		_, _ = io.Copy(io.Discard, request.Body)
	}
}

func (m *mock) aim(t *testing.T, cell *plan.Cell) *rig {
	t.Helper()
	cell.Request.Path = plan.NewText("/?id=" + plan.InputID)
	return newRig(t, Config{Config: protocol.Config{Cell: cell, URLs: []string{m.url}, TLS: m.trust}})
}

func plainAndTLS(t *testing.T, test func(t *testing.T, scheme string)) {
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) { test(t, scheme) })
	}
}
