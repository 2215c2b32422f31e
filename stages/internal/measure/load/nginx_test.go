//go:build peers

package load

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/protocol"
)

const nginxConfig = `
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events { worker_connections 1024; }
http {
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  log_format id $arg_id; access_log access.log id;
  keepalive_requests 1000000;
  server {
    listen %s %s; ssl_certificate cert.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.2 TLSv1.3;
    root .;
    location /json { return 200 '{"work": 8}'; }
    location /chunked { ssi on; ssi_types *; }
    location /ten { keepalive_requests 10; return 200 ok; }
    location /brief { keepalive_timeout 100ms; return 200 ok; }
    location /small { client_max_body_size 1k; return 200 ok; }
    location /large { client_max_body_size 0; return 200 ok; }
  }
}`

type nginx struct {
	url   string
	trust *tls.Config
	log   string
}

func startNginx(t *testing.T, scheme string) nginx {
	t.Helper()
	dir, listener := t.TempDir(), listen(t)
	address := listener.Addr().String()
	listener.Close()
	certificate, trust := selfSigned(t)
	for name, content := range map[string][]byte{
		"nginx.conf": fmt.Appendf(nil, nginxConfig, address, map[string]string{"https": "ssl"}[scheme]),
		"cert.pem":   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		"key.pem": pem.EncodeToMemory(&pem.Block{
			Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)),
		}),
		"chunked": bytes.Repeat([]byte("0123456789"), 30_000),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	program, err := exec.LookPath("nginx")
	if err != nil {
		program = "/usr/sbin/nginx"
	}
	server := exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(patient.Std()); ; time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			break
		} else if time.Now().After(deadline) {
			t.Fatal("nginx did not start: ", err)
		}
	}
	return nginx{scheme + "://" + address, trust, filepath.Join(dir, "access.log")}
}

// logged gives the id of each request in the access log, in order.
func (n nginx) logged() (ids []int64) {
	for field := range strings.FieldsSeq(string(must(os.ReadFile(n.log)))) {
		if id, err := strconv.ParseInt(field, 10, 64); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func (n nginx) aim(t *testing.T, cell *plan.Cell, path string) *rig {
	cell.Request.Path = plan.NewText(path + "?id=" + plan.InputID)
	return newRig(t, Config{Config: protocol.Config{Cell: cell, URLs: []string{n.url}, TLS: n.trust}}).connect()
}

func (n nginx) wantLogged(r *rig) {
	r.t.Helper()
	r.Close()
	var ids []int64
	for _, row := range r.rows {
		ids = append(ids, row.InputID)
	}
	// nginx logs a request after it has answered it.
	for deadline := time.Now().Add(patient.Std()); len(n.logged()) < len(ids) && time.Now().Before(deadline); {
		time.Sleep(10 * ms)
	}
	if logged := n.logged(); !slices.Equal(logged, ids) {
		r.t.Errorf("the %d requests that nginx logged are not the %d rows", len(logged), len(ids))
	}
}

func withNginx(t *testing.T, test func(*testing.T, nginx)) {
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) { test(t, startNginx(t, scheme)) })
	}
}

func TestPeerNginxLogsExactlyTheRowsOfATimedLoad(t *testing.T) {
	for name, cell := range map[string]*plan.Cell{"closed": closedCell(64), "open": openCell(2000, 256)} {
		t.Run(name, func(t *testing.T) {
			withNginx(t, func(t *testing.T, n nginx) {
				cell.Request.Extract = []plan.Extract{{Name: "work", Path: "work"}}
				r := n.aim(t, cell, "/json")
				r.run(Phase{Duration: 500 * time.Millisecond})
				r.want(tally{"ok": len(r.rows)})
				equal(t, "extracted", r.rows[0].Extracted, []record.Named{{Name: "work", Value: 8}})
				n.wantLogged(r)
			})
		})
	}
}

func TestPeerNginxChunkedRepliesAreReadWhole(t *testing.T) {
	withNginx(t, func(t *testing.T, n nginx) {
		cell := closedCell(4)
		cell.Request.OK = &plan.Expr{Source: `reply.headers["transfer-encoding"] == "chunked"`}
		r := n.aim(t, cell, "/chunked").send(100).want(tally{"ok": 100})
		for _, row := range r.rows {
			equal(t, "body bytes", row.ReplyBytes, 300_000)
		}
		equal(t, "dials", r.dials(), 0)
		n.wantLogged(r)
	})
}

func TestPeerNginxLimitOnRequestsAConnectionCostsNoFailure(t *testing.T) {
	withNginx(t, func(t *testing.T, n nginx) {
		r := n.aim(t, closedCell(1), "/ten").send(200).want(tally{"ok": 200})
		equal(t, "dials", r.dials(), 19)
		n.wantLogged(r)
	})
}

func TestPeerNginxClosingAnIdleConnectionCostsNoFailure(t *testing.T) {
	withNginx(t, func(t *testing.T, n nginx) {
		r := n.aim(t, closedCell(1), "/brief").send(1)

		// A connection that fell idle later is closed later.
		witness := must(net.Dial("tcp", strings.SplitN(n.url, "//", 2)[1]))
		defer witness.Close()
		if strings.HasPrefix(n.url, "https") {
			witness = tls.Client(witness, &tls.Config{RootCAs: n.trust.RootCAs, ServerName: "127.0.0.1"})
		}
		_ = witness.SetDeadline(time.Now().Add(patient.Std()))
		must(io.WriteString(witness, "GET /brief HTTP/1.1\r\nHost: x\r\n\r\n"))
		must(io.ReadAll(witness))

		r.send(1).want(tally{"ok": 1})
		equal(t, "dials", r.dials(), 1)
	})
}

func TestPeerNginxAnswersBeforeALargeUploadEnds(t *testing.T) {
	for path, want := range map[string]tally{"/small": {"failed: status 413": 5}, "/large": {"ok": 5}} {
		t.Run(path[1:], func(t *testing.T) {
			withNginx(t, func(t *testing.T, n nginx) {
				cell := closedCell(1)
				cell.Request.Method, cell.Request.Body = "POST", plan.NewText(strings.Repeat("x", 16<<20))
				n.wantLogged(n.aim(t, cell, path).send(5).want(want))
			})
		})
	}
}
