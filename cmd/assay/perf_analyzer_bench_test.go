//go:build bench

package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const inferencePipeline = endpoint + `
variable "clients" { default = 1 }
warmup "brief" { duration = "200ms" }
measure "infer" {
  warmup  = warmup.brief
  repeats = 1
  load "closed" {
    clients  = var.clients
    duration = "1500ms"
  }
  request "kserve" {
    binary = true
    length = 256
  }
}
`

// With 4 clients the encoder mostly waits for its batch, and with 36 it mostly computes.
func TestBenchInferenceAgainstPerfAnalyzer(t *testing.T) {
	home := os.Getenv("PERF_ANALYZER_HOME")
	if _, err := os.Stat(home + "/bin/perf_analyzer"); err != nil {
		t.Fatalf("%v; run `. .ci/tools && install_bench_tools`", err)
	}
	for _, clients := range []string{"4", "36"} {
		t.Run(clients, func(t *testing.T) {
			l := newLab(t, inferencePipeline, "LD_LIBRARY_PATH="+home+"/nvidia/cuda_runtime/lib")
			// A tool that shared the encoder's core would change the speed that it measures.
			var url string
			l.onCore(serverCore, func() {
				url, _ = l.listen("encoder", "--backend=cpu", "--model=synthetic:small", "--threads=1")
			})
			ones := fmt.Sprintf(`{"shape": [256], "content": [%s1]}`, strings.Repeat("1, ", 255))
			l.write("inputs.json", fmt.Sprintf(`{"data": [{"input_ids": %s, "attention_mask": %[1]s}]}`, ones))
			var ourRate, ourMedian, theirRate, theirMedian []float64
			alternate(func() {
				l.start("taskset", "-c", clientCore, "assay", "run", "main.hcl", "--out", "run", "--var", "url="+url,
					"--var", "clients="+clients).exits(0)
				metrics := l.show("run").Attempts[0].Metrics
				ourRate, ourMedian = append(ourRate, *metrics["requests_per_s"]), append(ourMedian,
					*metrics["latency_p50_ms"])
				l.check(os.RemoveAll(l.path("run")))
			}, func() {
				said := l.start("taskset", "-c", clientCore, home+"/bin/perf_analyzer", "-u",
					strings.TrimPrefix(url, "http://"), "-m", "encoder", "--input-data", "inputs.json",
					"--concurrency-range", clients, "--measurement-interval", "500", "--stability-percentage",
					"999").exits(0)
				read := func(pattern string) float64 {
					l.contains(said, "p50 latency")
					value, err := strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(said)[1], 64)
					l.check(err)
					return value
				}
				theirRate, theirMedian = append(theirRate, read(`Throughput: (\S+) infer/sec`)), append(theirMedian,
					read(`p50 latency: (\d+) usec`)/1000)
			})
			const target = "; target: 0.95 to 1.05"
			printRatio(fmt.Sprintf("%s clients, inferences/s, assay and perf_analyzer", clients), ourRate,
				theirRate, target)
			printRatio(fmt.Sprintf("%s clients, latency p50 in ms", clients), ourMedian, theirMedian, target)
		})
	}
}
