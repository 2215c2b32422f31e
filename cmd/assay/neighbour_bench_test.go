//go:build bench

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

var neighbourRuns = flag.Int("runs", 10, "runs against each server, beside a neighbour")

// neighbourPipeline has the default figures, tolerance and repeats.
const neighbourPipeline = endpoint + `
measure "page" {
  load "closed" {
    clients  = 1
    duration = "500ms"
  }
  request "http" {
    path    = "/page"
    headers = { Accept-Encoding = "gzip" }
  }
}`

// TestBenchBaselineBesideANeighbour holds --baseline --no-worse to its targets on a machine that is shared.
func TestBenchBaselineBesideANeighbour(t *testing.T) {
	l := newLab(t, neighbourPipeline)
	l.buildAssay()
	// Compressing the page is nearly all of a request's time, and the rest takes a little off the difference.
	const words = 4000
	old, same, slower := l.compressing("old", words), l.compressing("same", words), l.compressing("slower",
		words*127/100)
	go beNeighbour(t.Context())
	for _, c := range []struct {
		name, url, target string
		met               func(verdicts map[string]int) bool
	}{
		{"unchanged", same, "no differs, and 8 passes in 10", func(verdicts map[string]int) bool {
			return verdicts["differs"] == 0 && 10*verdicts["reproduced"] >= 8**neighbourRuns
		}},
		{"slower", slower, "no pass", func(verdicts map[string]int) bool { return verdicts["reproduced"] == 0 }},
	} {
		verdicts, longest := map[string]int{}, time.Duration(0)
		for i := range *neighbourRuns {
			out, began := fmt.Sprint(c.name, i), time.Now()
			_ = l.start(l.path("assay"), "run", "main.hcl", "--out", out, "--var=url="+c.url, "--baseline=url="+old,
				"--no-worse").Wait() // the verdict tells
			took := time.Since(began)
			verdict, figures := l.pairedVerdict(out)
			t.Logf("%s: %s in %.0f s: %s", out, verdict, took.Seconds(), figures)
			verdicts[verdict]++
			longest = max(longest, took)
		}
		t.Logf("%s: %v, in at most %.0f s. Target: %s, in at most 120 s each. Met: %t", c.name, verdicts,
			longest.Seconds(), c.target, c.met(verdicts) && longest <= 2*time.Minute)
	}
}

// compressing starts an nginx that compresses a page of so many words for every request, and gives its URL.
func (l *lab) compressing(name string, words int) string {
	var page strings.Builder
	random := rand.New(rand.NewPCG(1, 1))
	for range words {
		fmt.Fprintf(&page, "%x ", random.Uint32())
	}
	l.write(name+".txt", page.String())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.check(err)
	l.check(listener.Close())
	l.write(name+".conf", fmt.Sprintf(`daemon off; master_process off; pid %[1]s.pid; events {}
		http { access_log off; keepalive_requests 100000000; client_body_temp_path t; proxy_temp_path t;
		fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t; gzip on; gzip_types *;
		server { listen %[2]s; location = /page { alias %[3]s; } } }`, name, listener.Addr(), l.path(name+".txt")))
	nginx := l.start("nginx", "-p", l.dir, "-c", name+".conf", "-e", "stderr")
	l.Cleanup(func() { _ = nginx.Wait() })
	url := "http://" + listener.Addr().String()
	l.await("nginx answers", func() bool {
		reply, err := http.Get(url + "/page")
		return err == nil && reply.Body.Close() == nil
	})
	return url
}

// beNeighbour takes a core half of the time, in random stretches of three seconds on average.
func beNeighbour(ctx context.Context) {
	stretch := func() time.Duration { return time.Duration(rand.ExpFloat64() * float64(3*time.Second)) }
	for ctx.Err() == nil {
		time.Sleep(stretch())
		for until := time.Now().Add(stretch()); time.Now().Before(until) && ctx.Err() == nil; {
			continue
		}
	}
}

func (l *lab) pairedVerdict(run string) (verdict, figures string) {
	type figure struct {
		Metric string
		New    struct{ N int }
		Ratio  struct{ Value, Low, High float64 }
	}
	var comparison struct {
		Verdict string
		Figures []figure
		LeftOut []figure `json:"left_out"`
	}
	l.check(json.Unmarshal([]byte(l.read(run+"/report/comparison.json")), &comparison))
	for _, f := range comparison.Figures {
		figures += fmt.Sprintf("%s %.2f× (%.2f to %.2f), ", f.Metric, f.Ratio.Value, f.Ratio.Low, f.Ratio.High)
	}
	return comparison.Verdict, fmt.Sprintf("%s%d left out, %d rounds", figures, len(comparison.LeftOut),
		comparison.Figures[0].New.N)
}
