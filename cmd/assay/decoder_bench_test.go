//go:build bench

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/cpu"

	"assay/internal/engine"
	"assay/internal/hub"
)

// race is the decoder and llama.cpp with the same weights, precision and threads.
// The decoder is timed by a client over HTTP, and llama.cpp from within by llama-bench, which favours it.
type race struct {
	*lab
	url, gguf, threads string
}

func TestBenchDecoderAgainstLlamaCpp(t *testing.T) {
	model, err := hub.Resolve(t.Context(), engine.ModelSource{Repository: smolLM2, Revision: "main"}, os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []struct{ ours, theirs string }{{"f16", "F16"}, {"int8", "Q8_0"}} {
		t.Run(format.ours, func(t *testing.T) {
			r := race{lab: newLab(t, ""), gguf: "model.gguf", threads: strconv.Itoa(runtime.GOMAXPROCS(0))}
			script, err := filepath.Abs("testdata/llama_gguf.py")
			r.check(err)
			r.start(cmp.Or(os.Getenv("PYTHON"), "python3"), script, model.Folder, r.gguf, format.theirs).exits(0)
			r.url = r.serveDecoder(model.Folder, "--backend=cpu", "--weights="+format.ours, "--threads="+r.threads,
				"--prefix-cache=false")
			r.checkPeer()
			t.Run("decode", func(t *testing.T) { r.run(t, 0, 64, 0.9) })
			t.Run("prefill", func(t *testing.T) { r.run(t, 512, 0, 0.6) })
		})
	}
}

// llama runs one of llama.cpp's programs, with the kernels in the folder NATIVE_GGML if there are any.
func (r race) llama(program string, args ...string) *running {
	native, err := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("NATIVE_GGML"), r.dir), "libggml-*.so.0"))
	r.check(err)
	started := r.start("env",
		append([]string{"LD_PRELOAD=" + strings.Join(native, ":"), program, "-m", r.gguf, "-t", r.threads}, args...)...)
	started.exits(0)
	return started
}

// checkPeer refuses a race that would prove nothing: against another model, or against kernels for an older processor.
func (r race) checkPeer() {
	const prompt, tokens = "The first three planets from the Sun are", 6
	theirs := r.llama("llama-completion", "-p", prompt, "-n", strconv.Itoa(tokens), "-c", "256", "--temp", "0",
		"-no-cnv", "--no-display-prompt")
	features := regexp.MustCompile(`CPU : .*`).FindString(theirs.stderr.String())
	if cpu.X86.HasAVX2 && !strings.Contains(features, "AVX2 = 1") {
		r.Fatalf("this llama.cpp does not use the processor's AVX2 (%s); run `. .ci/tools && install_bench_tools`",
			features)
	}
	ours := gjson.Get(r.complete(map[string]any{"prompt": prompt, "max_tokens": tokens}), "choices.0.text").String()
	r.equal("the decoder's reply, beside llama.cpp's", strings.TrimSpace(ours),
		strings.TrimSpace(theirs.stdout.String()))
	fmt.Printf("%s threads; llama.cpp has %s\n", r.threads, features)
}

func (r race) complete(request map[string]any) string {
	body, err := json.Marshal(request)
	r.check(err)
	reply, err := http.Post(r.url+"/v1/completions", "application/json", bytes.NewReader(body))
	r.check(err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		r.Fatalf("%s: %s: %v", reply.Status, text, err)
	}
	return string(text)
}

// run times a prompt or a reply of so many tokens. Like llama-bench, it starts a reply from one token.
func (r race) run(t *testing.T, prompt, reply int, target float64) {
	r.lab = &lab{T: t, dir: r.dir, env: r.env}
	ids := make([]int, max(prompt, 1))
	for i := range ids {
		ids[i] = 100 + 7*i
	}
	decoder := func() float64 {
		began := time.Now()
		answer := r.complete(map[string]any{"prompt": ids, "max_tokens": max(reply, 1), "ignore_eos": true})
		took := time.Since(began)
		r.equal("tokens in, out and cached",
			gjson.Get(answer, "usage.[prompt_tokens,completion_tokens,prompt_tokens_details.cached_tokens]").Value(),
			[]int{len(ids), max(reply, 1), 0})
		return float64(prompt+reply) / took.Seconds()
	}
	llama := func(flags string) float64 {
		printed := r.llama("llama-bench",
			strings.Fields(fmt.Sprintf("-p %d -n %d -r 1 -o json %s", prompt, reply, flags))...)
		return gjson.Get(printed.stdout.String(), "0.avg_ts").Float()
	}

	flags, best := os.Getenv("LLAMA_BENCH_FLAGS"), 0.0
	if flags == "" {
		// It runs in the fastest of its ways:
		// with flash attention or not, and with its BLAS library or its own kernels.
		for _, way := range []string{"-fa 1", "-fa 0", "-fa 1 -dev none", "-fa 0 -dev none"} {
			if rate := llama(way); rate > best {
				flags, best = way, rate
			}
		}
	}
	decoder()
	var ours, theirs []float64
	alternate(func() { ours = append(ours, decoder()) }, func() { theirs = append(theirs, llama(flags)) })
	_, what, _ := strings.Cut(t.Name(), "/")
	printRatio(fmt.Sprintf("%s of %d, tokens/s, the decoder and llama-bench %s", what, prompt+reply, flags), ours,
		theirs, fmt.Sprint("; target: at least ", target))
}
