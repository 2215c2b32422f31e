//go:build bench

package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"assay/internal/llmtest"
	"assay/internal/stats"
)

// sighting is when a tool says that a reply's first and last tokens came. GuideLLM keeps no others.
type sighting struct{ first, last time.Time }

// contender is a tool, with the name by which it knows each of the server's requests.
type contender struct {
	name      string
	command   func(url string) []string
	key       func(llmtest.Request) string
	sightings func() map[string]sighting
}

type score struct {
	whole                                      int
	cpuStreaming, cpuInAll, errorP50, errorP99 float64 // in microseconds
}

func TestBenchStreamsAgainstAIPerfAndGuideLLM(t *testing.T) {
	assay := builtAssay(t)
	// The peers lose requests or take minutes well before 1,000 streams on a small machine.
	// STREAMS sets another number.
	const most = 1000
	streams, err := strconv.Atoi(cmp.Or(os.Getenv("STREAMS"), strconv.Itoa(min(most, 50*runtime.NumCPU()))))
	if err != nil {
		t.Fatal(err)
	}
	c := newContest(t, streams, 250)
	printScoreHeading()
	a := c.score(contender{"AIPerf", c.aiperf, func(r llmtest.Request) string {
		return r.Header.Get("X-Request-ID")
	}, c.aiperfSightings})
	g := c.score(contender{"GuideLLM", c.guidellm, func(r llmtest.Request) string {
		return r.ID()
	}, c.guidellmSightings})
	for _, streams := range slices.Compact([]int{streams, max(streams, most)}) {
		ours := assay(newContest(t, streams, c.tokens))
		c.equal("replies that assay read whole", ours.whole, streams)
		fmt.Printf("%-22s %22.3f %22.3f %12.3f %12.3f  target: at most 0.1\n", "  over the better peer",
			ours.cpuStreaming/min(a.cpuStreaming, g.cpuStreaming), ours.cpuInAll/min(a.cpuInAll, g.cpuInAll),
			ours.errorP50/min(a.errorP50, g.errorP50), ours.errorP99/min(a.errorP99, g.errorP99))
	}
}

// vLLM's Rust client keeps no time of day, so only its CPU time is compared.
func TestBenchStreamsAgainstVLLMsRustClient(t *testing.T) {
	const streams, tokens = 500, 250
	assay := builtAssay(t)
	var ours, theirs []float64
	printScoreHeading()
	alternate(func() {
		got := assay(newContest(t, streams, tokens))
		if got.whole != streams {
			t.Errorf("assay read %d of %d replies whole", got.whole, streams)
		}
		ours = append(ours, got.cpuInAll)
	}, func() {
		c := newContest(t, streams, tokens)
		server := llmtest.Start(t, fiftyTokensASecond)
		peer := c.start(cmp.Or(os.Getenv("VLLM_RS"), "vllm-rs"), "bench", "serve",
			"--base-url", server.URL, "--backend", "openai-chat",
			"--endpoint", "/v1/chat/completions", "--model", llmtest.Model, "--tokenizer", c.path("tokenizer"),
			"--random-input-len", "2", "--random-output-len", fmt.Sprint(tokens), "--num-prompts", fmt.Sprint(streams),
			"--disable-tqdm")
		c.contains(peer.exits(0), fmt.Sprint(streams*tokens))
		used := peer.ProcessState.UserTime() + peer.ProcessState.SystemTime()
		theirs = append(theirs, used.Seconds()*1e6/(streams*tokens))
	})
	printRatio("µs of CPU a token at 500 streams, with start and report, assay and vllm-rs", ours, theirs,
		"; target: at most 0.6")
}

// builtAssay builds the real binary, and gives a function that scores it.
func builtAssay(t *testing.T) func(contest) score {
	binary := newLab(t, "").buildAssay()
	return func(c contest) score {
		return c.score(contender{
			"assay", func(url string) []string { return append([]string{binary}, c.assay(url)[1:]...) },
			func(r llmtest.Request) string { return fmt.Sprintf("%x", sha256.Sum256(r.Body)) }, c.assaySightings,
		})
	}
}

func printScoreHeading() {
	fmt.Printf("Streams of 50 tokens/s; CPU time and error in µs\n%-9s %12s %22s %22s %12s %12s\n",
		"", "read whole", "CPU a token, streaming", "with start and report", "error p50", "error p99")
}

var fiftyTokensASecond = llmtest.Config{FirstToken: time.Second, Gap: time.Second / 50}

func (c contest) score(tool contender) score {
	server := llmtest.Start(c.T, fiftyTokensASecond)
	program := c.launch(tool.command(server.URL))
	stop := watchCPU(program.Process.Pid)
	ended := exitCode(program.Wait())
	used := stop()
	truth := server.Requests()
	// assay's gates may fail it on a crowded machine; what it read is counted below.
	if ended < 0 || ended > 1 || len(truth) == 0 {
		c.Fatalf("%s: exit code %d after %d requests\n%s%s", tool.name, ended, len(truth), &program.stdout,
			&program.stderr)
	}

	var errors []float64
	sightings, done := tool.sightings(), truth[0].Received
	for _, request := range truth {
		seen, found := sightings[tool.key(request)]
		if !found || len(request.Sent) != c.tokens {
			continue
		}
		for _, off := range []time.Duration{seen.first.Sub(request.Sent[0]), seen.last.Sub(request.Sent[c.tokens-1])} {
			errors = append(errors, math.Abs(float64(off))/1e3)
		}
		if seen.last.After(done) {
			done = seen.last
		}
	}
	if len(errors) == 0 {
		c.Fatalf("%s reports no whole reply\n%s%s", tool.name, &program.stdout, &program.stderr)
	}
	slices.Sort(errors)
	perToken := 1e6 / float64(len(truth)*c.tokens)
	inAll := max(used[len(used)-1].seconds,
		(program.ProcessState.UserTime() + program.ProcessState.SystemTime()).Seconds())
	s := score{
		len(errors) / 2, used.between(truth[0].Received, done) * perToken, inAll * perToken,
		stats.Quantile(errors, 0.5), stats.Quantile(errors, 0.99),
	}
	fmt.Printf("%-9s %4d of %4d %22.1f %22.1f %12.1f %12.1f\n", tool.name, s.whole, c.streams, s.cpuStreaming,
		s.cpuInAll, s.errorP50, s.errorP99)
	return s
}

func (c contest) assaySightings() map[string]sighting {
	script, err := filepath.Abs("testdata/token_times.py")
	c.check(err)
	var times map[string][2]time.Duration
	c.decode(c.start(cmp.Or(os.Getenv("PYTHON"), "python3"), script, "run").exits(0), &times)
	origin, all := c.open("run").Results.Attempts[0].ClockOrigin, map[string]sighting{}
	for key, span := range times {
		all[key] = sighting{origin.Add(span[0]), origin.Add(span[1])}
	}
	return all
}

func (c contest) aiperfSightings() map[string]sighting {
	all := map[string]sighting{}
	for line := range strings.Lines(c.read("aiperf/profile_export.jsonl")) {
		var row struct {
			Metadata struct {
				ID    string `json:"x_request_id"`
				Start int64  `json:"request_start_ns"`
			}
			Metrics struct {
				First struct{ Value float64 } `json:"time_to_first_token"`
				Last  struct{ Value float64 } `json:"request_latency"`
			}
		}
		c.decode(line, &row)
		after := func(ms float64) time.Time { return time.Unix(0, row.Metadata.Start+int64(ms*1e6)) }
		if row.Metrics.Last.Value > 0 {
			all[row.Metadata.ID] = sighting{after(row.Metrics.First.Value), after(row.Metrics.Last.Value)}
		}
	}
	return all
}

func (c contest) guidellmSightings() map[string]sighting {
	type request struct {
		ID   string `json:"response_id"`
		Info struct {
			Timings struct {
				First float64 `json:"first_token_iteration"`
				Last  float64 `json:"last_token_iteration"`
			}
		}
	}
	var report struct {
		Benchmarks []struct {
			Requests struct{ Successful []request }
		}
	}
	c.decode(c.read("guidellm.json"), &report)
	all := map[string]sighting{}
	for _, r := range report.Benchmarks[0].Requests.Successful {
		all[r.ID] = sighting{
			time.Unix(0, int64(r.Info.Timings.First*1e9)), time.Unix(0, int64(r.Info.Timings.Last*1e9)),
		}
	}
	return all
}

// cpuReading is the CPU time that a process and its descendants had used by a moment.
type cpuReading struct {
	at      time.Time
	seconds float64
}

type cpuReadings []cpuReading

// between gives the CPU time from the last reading before one moment to the first after another.
func (r cpuReadings) between(from, until time.Time) float64 {
	before, after := r[0], r[len(r)-1]
	for i := range r {
		if r[i].at.Before(from) {
			before = r[i]
		}
		if late := r[len(r)-1-i]; late.at.After(until) {
			after = late
		}
	}
	return after.seconds - before.seconds
}

func watchCPU(root int) (stop func() cpuReadings) {
	stopping, result := make(chan struct{}), make(chan cpuReadings)
	go func() {
		var readings cpuReadings
		family := map[int]float64{root: 0} // those that have ended keep their last reading
		for tick := time.Tick(100 * time.Millisecond); ; {
			processes, _ := procfs.AllProcs()
			for _, process := range processes {
				stat, err := process.Stat()
				_, known := family[stat.PID]
				if _, child := family[stat.PPID]; err == nil && (known || child) {
					family[stat.PID] = stat.CPUTime()
				}
			}
			reading := cpuReading{at: time.Now()}
			for _, seconds := range family {
				reading.seconds += seconds
			}
			readings = append(readings, reading)
			select {
			case <-tick:
			case <-stopping:
				result <- readings
				return
			}
		}
	}()
	return func() cpuReadings {
		close(stopping)
		return <-result
	}
}
