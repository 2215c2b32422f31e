//go:build bench

package main

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"assay/internal/nvmltest"
	"assay/internal/stats"
)

// These print ratios to a peer in the same run, beside their targets. They fail only if a run goes wrong.

const benchPipeline = endpoint + `
variable "clients" { default = 64 }
variable "requests" { default = 0 }
variable "rate" { default = 5000 }
variable "duration" { default = "3s" }
variable "telemetry" { default = "250ms" }

pipeline "bench" { telemetry_interval = var.telemetry }
measure "closed" {
  targets = [provision.it]
  repeats = 1
  load "closed" {
    clients  = var.clients
    requests = var.requests > 0 ? var.requests : null
    duration = var.requests > 0 ? null : var.duration
  }
  request "http" {}
}
measure "open" {
  targets = [provision.it]
  repeats = 1
  load "open" {
    rate     = var.rate
    duration = var.duration
  }
  request "http" {}
}
`

const clientCore, serverCore = "0", "1"

var benchRounds = flag.Int("rounds", 7, "how often each contender runs")

type bench struct {
	*lab
	assay, url string
}

// buildAssay makes the real binary, as make does, and gives its path.
func (l *lab) buildAssay() string {
	l.check(exec.Command("go", "build", "-ldflags", "-s -w", "-o", l.path("assay"), ".").Run())
	return l.path("assay")
}

// newBench builds the real binary, and starts one nginx worker on a core of its own.
func newBench(t *testing.T) bench {
	l := newLab(t, benchPipeline)
	b := bench{lab: l, assay: l.buildAssay()}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.check(err)
	l.check(listener.Close())
	b.url = "http://" + listener.Addr().String()
	l.env = append(l.env, "ASSAY_VAR_url="+b.url)
	l.write("nginx.conf",
		fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events { worker_connections 4096; }
		http { access_log off; keepalive_requests 100000000; client_body_temp_path t; proxy_temp_path t;
		fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
		server { listen %s; location / { return 200 "hello\n"; } } }`, listener.Addr()))
	nginx := l.start("taskset", "-c", serverCore, "nginx", "-p", l.dir, "-c", "nginx.conf", "-e", "stderr")
	t.Cleanup(func() { _ = nginx.Wait() })
	l.await("nginx answers", func() bool {
		reply, err := http.Get(b.url)
		return err == nil && reply.Body.Close() == nil
	})
	return b
}

// cost is what a whole run took.
type cost struct{ seconds, peakMB float64 }

// run gives the metrics of one attempt on the client's core.
func (b bench) run(measure string, vars ...string) (map[string]*float64, cost) {
	args := []string{"-c", clientCore, b.assay, "run", "main.hcl", "--out", "run", "--only", measure}
	for _, v := range vars {
		args = append(args, "--var", v)
	}
	began := time.Now()
	runner := b.start("taskset", args...)
	runner.exits(0)
	kilobytes := runner.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	took := cost{time.Since(began).Seconds(), float64(kilobytes) * 1024 / 1e6}
	defer os.RemoveAll(b.path("run"))
	return b.show("run").Attempts[0].Metrics, took
}

// wrk gives its requests a second, and the share of its core that it used.
func (b bench) wrk(clients int) (rate, cpuPct float64) {
	began := time.Now()
	wrk := b.start("taskset", "-c", clientCore, "wrk", "-t1", "-c"+strconv.Itoa(clients), "-d3s", b.url)
	rate, err := strconv.ParseFloat(regexp.MustCompile(`Requests/sec: +(\S+)`).FindStringSubmatch(wrk.exits(0))[1], 64)
	b.check(err)
	return rate, 100 * float64(wrk.ProcessState.UserTime()+wrk.ProcessState.SystemTime()) / float64(time.Since(began))
}

// onCore holds the programs that start starts to one core: a child has the cores of the thread that starts it.
func (l *lab) onCore(core string, start func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	number, err := strconv.Atoi(core)
	l.check(err)
	var all, one unix.CPUSet
	one.Set(number)
	l.check(unix.SchedGetaffinity(0, &all))
	l.check(unix.SchedSetaffinity(0, &one))
	defer func() { l.check(unix.SchedSetaffinity(0, &all)) }()
	start()
}

// alternate runs two contenders in turn, and lets each go first in every other round.
func alternate(a, b func()) {
	for range *benchRounds {
		a()
		b()
		a, b = b, a
	}
}

func printRatio(what string, ours, theirs []float64, target string) {
	value, low, high := stats.PairedRatio(ours, theirs).Interval(0.95)
	fmt.Printf("%s: %.4g against %.4g, ratio %.3f (95%%: %.3f to %.3f, n = %d)%s\n",
		what, stats.Median(ours), stats.Median(theirs), value, low, high, len(ours), target)
}

func TestBenchThroughputAgainstWrk(t *testing.T) {
	b := newBench(t)
	for _, clients := range []int{64, 300} {
		var ours, theirs, ourCost, theirCost []float64
		alternate(func() {
			metrics, _ := b.run("closed", fmt.Sprint("clients=", clients))
			rate := *metrics["requests_per_s"]
			ours, ourCost = append(ours, rate), append(ourCost, 1e4**metrics["client_cpu_pct"]/rate)
		}, func() {
			rate, cpuPct := b.wrk(clients)
			theirs, theirCost = append(theirs, rate), append(theirCost, 1e4*cpuPct/rate)
		})
		printRatio(fmt.Sprintf("%d connections, requests/s, assay and wrk", clients), ours, theirs,
			"; target: at least 1.15")
		printRatio(fmt.Sprintf("%d connections, µs of CPU a request", clients), ourCost, theirCost, "")
	}
}

func TestBenchMemoryIsFlat(t *testing.T) {
	b := newBench(t)
	for _, requests := range []int{1_000_000, 10_000_000} {
		metrics, took := b.run("closed", fmt.Sprint("requests=", requests))
		b.equal("rows", int(*metrics["requests_ok"]), requests)
		fmt.Printf("%d requests: peak memory %.0f MB, %.1f s outside the window; "+
			"targets: under 200 MB and flat, and 3 s for 10 million\n",
			requests, took.peakMB, took.seconds-*metrics["window_s"])
	}
}

func TestBenchSendLagAgainstASleepLoop(t *testing.T) {
	b := newBench(t)
	var ours, theirs []float64
	alternate(func() {
		metrics, _ := b.run("open")
		ours = append(ours, *metrics["send_lag_p99_ms"])
	}, func() {
		// The loop sends nothing, which favours it.
		var lags []float64
		for due := time.Now(); len(lags) < 3*5000; due = due.Add(time.Second / 5000) {
			time.Sleep(time.Until(due))
			lags = append(lags, float64(time.Since(due))/1e6)
		}
		theirs = append(theirs, stats.Quantile(slices.Sorted(slices.Values(lags)), 0.99))
	})
	printRatio("5,000 requests/s, p99 send lag in ms, assay and time.Sleep", ours, theirs, "; target: at most 0.2")
}

func TestBenchTelemetryCost(t *testing.T) {
	b := newBench(t)
	b.env = append(b.env, nvmltest.New(t, nvmltest.Options{}).Env()...)
	var sampled, unsampled, idleSampled, idleUnsampled []float64
	measure := func(interval string, rates, idle *[]float64) func() {
		return func() {
			metrics, _ := b.run("closed", "telemetry="+interval)
			*rates = append(*rates, *metrics["requests_per_s"])
			// Noise in throughput is larger than the cost, so the sampler's CPU time is also read with almost no load.
			metrics, _ = b.run("open", "rate=1", "telemetry="+interval)
			*idle = append(*idle, *metrics["client_cpu_pct"])
		}
	}
	alternate(measure("250ms", &sampled, &idleSampled), measure("1h", &unsampled, &idleUnsampled))
	printRatio("requests/s with telemetry every 250 ms and with none", sampled, unsampled, "")
	fmt.Printf(
		"telemetry every 250 ms, with the NVML double, takes %.2f%% of the generator's core; target: under 2%%\n",
		stats.Median(idleSampled)-stats.Median(idleUnsampled))
}
