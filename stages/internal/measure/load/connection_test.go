package load

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/clock"
	"assay/stages/internal/protocol"
)

func TestEveryClientHoldsOneConnectionAcrossPhases(t *testing.T) {
	const clients = 300
	var open sync.WaitGroup
	open.Add(clients)
	server := serve(t, "http", func(x visit) bool {
		if x.id() < clients {
			open.Done()
			open.Wait()
		}
		return x.say(okReply)
	})
	r := server.aim(t, closedCell(clients)).connect()
	r.run(Phase{Phase: record.PhaseWarmup, Requests: clients})
	r.want(tally{"ok": clients}).connect()
	r.run(Phase{Phase: record.PhaseMeasure, Requests: 10_000, FirstInput: clients})
	r.want(tally{"ok": 10_000})
	equal(t, "connections", server.connections.Load(), clients)
	equal(t, "requests", server.requests.Load(), clients+10_000)
	equal(t, "dials in the window", r.dials(), 0)
}

func TestClientsAreSpreadEvenlyOverReplicas(t *testing.T) {
	var open sync.WaitGroup
	open.Add(7)
	handle := func(x visit) bool { open.Done(); open.Wait(); return x.say(okReply) }
	a, b := serve(t, "http", handle), serve(t, "http", handle)
	aim(t, closedCell(7), a.url, b.url).send(7).want(tally{"ok": 7})
	equal(t, "connections", []int64{a.connections.Load(), b.connections.Load()}, []int64{4, 3})
}

func TestAnOpenLoadSendsEachRequestOnce(t *testing.T) {
	plainAndTLS(t, func(t *testing.T, scheme string) {
		server := serve(t, scheme, saying(okReply))
		r := server.aim(t, openCell(5000, 16)).connect()
		r.run(Phase{Duration: 200 * ms})
		r.want(tally{"ok": 1000})
		equal(t, "requests", server.requests.Load(), 1000)
	})
}

func TestFailuresAreRowsAndAreNeverRetried(t *testing.T) {
	for name, test := range map[string]struct {
		odd  func(visit) bool
		want string
	}{
		"refused": {saying("HTTP/1.1 503 Busy\r\nRetry-After: 0\r\nContent-Length: 0\r\n\r\n"), "failed: status 503"},
		"moved":   {saying("HTTP/1.1 307 Go\r\nLocation: /\r\nContent-Length: 0\r\n\r\n"), "failed: status 307"},
		"dropped": {func(visit) bool { return false }, "failed: reused connection closed before reply"},
		"cut":     {func(x visit) bool { return !x.say(okReply[:len(okReply)-1]) }, "failed: reply: cut short"},
		"garbled": {saying("SSH-2.0-secret"), "failed: reply: not HTTP/1"},
	} {
		t.Run(name, func(t *testing.T) {
			plainAndTLS(t, func(t *testing.T, scheme string) {
				server := serve(t, scheme, func(x visit) bool {
					if x.id()%2 == 1 {
						return test.odd(x)
					}
					return x.say(okReply)
				})
				server.aim(t, closedCell(1)).send(20).want(tally{"ok": 10, test.want: 10})
				equal(t, "requests", server.requests.Load(), 20)
			})
		})
	}
}

func TestFailuresBeforeARequestHaveStableClasses(t *testing.T) {
	t.Run("refused", func(t *testing.T) {
		// The local end of a connection is a port that nothing else can listen on.
		taken := must(net.Dial("tcp", listen(t).Addr().String()))
		defer taken.Close()
		aim(t, closedCell(2), "http://user:secret@"+taken.LocalAddr().String()).connect().send(5).
			want(tally{"failed: connect: connection refused": 5})
	})
	t.Run("dropped", func(t *testing.T) {
		serve(t, "http", func(visit) bool { return false }).aim(t, closedCell(1)).send(3).want(tally{
			"failed: closed before reply": 3,
		})
	})
	t.Run("untrusted", func(t *testing.T) {
		_, other := selfSigned(t)
		newRig(t, Config{Config: protocol.Config{
			Cell: closedCell(1), URLs: []string{serve(t, "https", nil).url}, TLS: other,
		}}).connect().send(2).
			want(tally{"failed: tls: certificate from an unknown authority": 2})
	})
	t.Run("misnamed", func(t *testing.T) {
		server := serve(t, "https", nil)
		server.trust.ServerName = "other.invalid"
		server.aim(t, closedCell(1)).send(1).want(tally{"failed: tls: certificate is for another host": 1})
	})
}

func TestRepliesThatEndAConnectionCostNoFailure(t *testing.T) {
	for name, handle := range map[string]func(visit) bool{
		"announced": func(x visit) bool {
			return x.say(strings.Replace(okReply, "OK", "OK\r\nConnection: close", 1)) && x.hang()
		},
		"HTTP/1.0":    func(x visit) bool { return x.say(strings.Replace(okReply, "1.1", "1.0", 1)) && x.hang() },
		"until close": func(x visit) bool { return !x.say("HTTP/1.1 200 OK\r\n\r\nok") },
		"said twice":  saying(okReply + okReply),
	} {
		t.Run(name, func(t *testing.T) {
			plainAndTLS(t, func(t *testing.T, scheme string) {
				r := serve(t, scheme, handle).aim(t, closedCell(2)).send(20).want(tally{"ok": 20})
				equal(t, "dials", r.dials(), 20)
				equal(t, "body bytes", r.rows[19].ReplyBytes, 2)
			})
		})
	}
}

func TestAConnectionClosedWhileIdleIsReplaced(t *testing.T) {
	for name, end := range map[string]func(net.Conn){
		"closed":      func(conn net.Conn) { conn.Close() },
		"half closed": func(conn net.Conn) { _ = conn.(interface{ CloseWrite() error }).CloseWrite() },
		"told off":    func(conn net.Conn) { _, _ = io.WriteString(conn, "HTTP/1.1 408 Timeout\r\n\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			plainAndTLS(t, func(t *testing.T, scheme string) {
				used := make(chan net.Conn, 2)
				server := serve(t, scheme, func(x visit) bool { used <- x.conn; return x.say(okReply) })
				r := server.aim(t, closedCell(1)).connect().send(1)
				equal(t, "dials on a live connection", r.dials(), 0)
				end(<-used)
				time.Sleep(5 * ms) // idle for longer than a connection is taken on trust
				r.send(1).want(tally{"ok": 1})
				equal(t, "dials", r.dials(), 1)
				equal(t, "requests", server.requests.Load(), 2)
			})
		})
	}
}

func TestTheTimeoutCoversEveryStep(t *testing.T) {
	const timeout = 300 * ms
	endless := func(head, piece string, pause time.Duration) func(visit) bool {
		return func(x visit) bool {
			for x.say(head); x.say(piece); {
				time.Sleep(pause)
			}
			return false
		}
	}
	const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	check := func(t *testing.T, url, body string) {
		cell := closedCell(2)
		cell.Request.Timeout, cell.Request.Body = plan.Duration(timeout), plan.NewText(body)
		// Which step a request had reached depends on the machine's speed; the outcome does not.
		for _, row := range aim(t, cell, url).send(2).rows {
			if row.Outcome != record.TimedOut || between(row.Sent, row.End) < timeout ||
				!strings.HasSuffix(row.Error, ": timed out") {
				t.Errorf("%+v", row)
			}
		}
	}
	for name, handle := range map[string]func(visit) bool{
		"silence":       visit.hang,
		"half a reply":  func(x visit) bool { return x.say(okReply[:20]) && x.hang() },
		"trickle":       endless(chunked, "1\r\nx\r\n", 5*ms),
		"flood":         endless("HTTP/1.1 200 OK\r\n\r\n", strings.Repeat("x", 1<<16), 0),
		"only interims": endless("", "HTTP/1.1 102 Processing\r\n\r\n", 5*ms),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, serve(t, "http", handle).url, "")
		})
	}
	t.Run("handshake", func(t *testing.T) {
		t.Parallel()
		check(t, "https://"+listen(t).Addr().String(), "")
	})
	t.Run("upload", func(t *testing.T) {
		t.Parallel()
		check(t, "http://"+listen(t).Addr().String(), strings.Repeat("x", 16<<20))
	})
}

func TestEachRequestOnAConnectionGetsTheWholeTimeout(t *testing.T) {
	plainAndTLS(t, func(t *testing.T, scheme string) {
		t.Parallel()
		const timeout = 400 * ms
		cell := closedCell(1)
		cell.Request.Timeout = plan.Duration(timeout)
		r := serve(t, scheme, func(x visit) bool {
			if x.id() == 9 {
				return x.hang()
			}
			time.Sleep(timeout / 8)
			return x.say(okReply)
		}).aim(t, cell).send(10)
		equal(t, "the slow request", r.rows[9].Outcome, record.TimedOut)
		for _, row := range r.rows {
			if late := between(row.Sent, row.End) >= timeout; late != (row.Outcome == record.TimedOut) ||
				row.Outcome == record.Failed {
				t.Errorf("%+v", row)
			}
		}
	})
}

func TestStoppingCancelsWhatIsInFlight(t *testing.T) {
	plainAndTLS(t, func(t *testing.T, scheme string) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var hanging atomic.Int64
		r := serve(t, scheme, func(x visit) bool {
			if x.id() < 10 {
				return x.say(okReply)
			}
			if hanging.Add(1) == 4 {
				cancel()
			}
			return x.hang()
		}).aim(t, closedCell(4))
		// Every reply before the tenth has been read once all four clients hang.
		if _, err := r.try(ctx, Phase{Duration: time.Hour}); !errors.Is(err, context.Canceled) {
			t.Errorf("error %v", err)
		}
		r.want(tally{"ok": 10, "cancelled: cancelled": 4})
		r.send(5).want(tally{"ok": 5})
	})
}

func TestStoppingEndsAHandshake(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	listener := listen(t)
	go func() {
		defer cancel()
		if conn, err := listener.Accept(); err == nil {
			t.Cleanup(func() { conn.Close() })
		}
	}()
	r := newRig(t, Config{Config: protocol.Config{
		Cell: closedCell(1), URLs: []string{"https://" + listener.Addr().String()}, TLS: &tls.Config{},
	}})
	if _, err := r.try(ctx, Phase{Requests: 5}); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
	r.want(tally{"cancelled: cancelled": 1})
}

func TestALargeUploadHearsAnEarlyReply(t *testing.T) {
	const size = 16 << 20
	upload := func() *plan.Cell {
		cell := closedCell(1)
		cell.Request.Method, cell.Request.Body = "POST",
			plan.NewText(plan.InputID+strings.Repeat("x", size-2)+plan.InputID)
		return cell
	}
	plainAndTLS(t, func(t *testing.T, scheme string) {
		deaf := make(chan struct{})
		defer close(deaf)
		refusing := serve(t, scheme, func(x visit) bool {
			x.say("HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
			<-deaf
			return false
		})
		refusing.aim(t, upload()).send(2).want(tally{"failed: status 413": 2})

		received := make(chan int64, 2)
		accepting := serve(t, scheme, func(x visit) bool {
			x.say(okReply)
			n, _ := io.Copy(io.Discard, x.Body)
			received <- n
			return true
		})
		accepting.aim(t, upload()).send(2).want(tally{"ok": 2})
		equal(t, "bytes received", []int64{<-received, <-received}, []int64{size, size})
		equal(t, "connections", accepting.connections.Load(), 1)
	})
}

func TestARequestAllocatesNothing(t *testing.T) {
	for name, cell := range map[string]*plan.Cell{"closed": closedCell(1), "open": openCell(50_000, 1)} {
		t.Run(name, func(t *testing.T) {
			listener := listen(t)
			go func() {
				conn := must(listener.Accept())
				defer conn.Close()
				in, out := make([]byte,
					1024), []byte("HTTP/1.1 200 OK\r\nConnection: keep-alive\r\nContent-Length: 7\r\n\r\n{\"n\":1}")
				for _, err := conn.Read(in); err == nil; _, err = conn.Read(in) {
					_, _ = conn.Write(out)
				}
			}()
			cell.Request.Path, cell.Request.OK = plan.NewText("/"+plan.InputID), &plan.Expr{
				Source: "reply.status == 200",
			}
			succeeded := 0
			g := must(New(Config{Config: protocol.Config{
				Cell: cell, URLs: []string{"http://" + listener.Addr().String()}, Clock: clock.Start(),
			},
				Sink: func(rows []record.Request) error {
					for _, row := range rows {
						if row.Outcome == record.OK {
							succeeded++
						}
					}
					return nil
				}}))
			defer g.Close()
			const requests = 5000
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			must(g.Run(t.Context(), Phase{Requests: requests}))
			runtime.ReadMemStats(&after)
			if allocations := after.Mallocs - before.Mallocs; allocations > requests/5 || succeeded != requests {
				t.Errorf("%d allocations for %d good requests", allocations, succeeded)
			}
		})
	}
}
