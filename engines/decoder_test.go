package engines

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"assay/internal/engine"
	"assay/internal/fault"
)

func startDecoder(t *testing.T, open opener, layers ...settings) *served {
	t.Helper()
	s, err := startKind(t, "decoder", open, layers...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *served) send(path string, body object) *http.Response {
	text, _ := json.Marshal(body)
	reply, err := s.client.Post(s.url+path, "application/json", bytes.NewReader(text))
	if err != nil {
		s.Error(err)
		return &http.Response{Body: http.NoBody}
	}
	return reply
}

func (s *served) post(path string, body object, status int) gjson.Result {
	s.Helper()
	reply := s.send(path, body)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != status {
		s.Errorf("%s gave %d %s, %v; want %d", path, reply.StatusCode, text, err, status)
	}
	return gjson.ParseBytes(text)
}

// complete gives the tokens of a reply of that length, as JSON.
func (s *served) complete(prompt []int, length int) string {
	s.Helper()
	tokens := s.post("/v1/completions", object{"prompt": prompt, "max_tokens": length, "return_token_ids": true},
		200).Get("choices.0.token_ids")
	if got := len(tokens.Array()); got != length {
		s.Errorf("the reply has %d tokens, not %d", got, length)
	}
	return tokens.Raw
}

func (s *served) completeTogether(prompts [][]int, length int) []string {
	replies := make([]string, len(prompts))
	var clients sync.WaitGroup
	for i, prompt := range prompts {
		clients.Go(func() { replies[i] = s.complete(prompt, length) })
	}
	clients.Wait()
	return replies
}

func (s *served) metric(name string) float64 {
	s.Helper()
	reply, err := s.client.Get(s.url + "/metrics")
	if err != nil {
		s.Fatal(err)
	}
	defer reply.Body.Close()
	page, _ := io.ReadAll(reply.Body)
	found := regexp.MustCompile(`\ndecoder_` + name + ` (.+)`).FindSubmatch(page)
	if found == nil {
		s.Fatalf("%s is not in:\n%s", name, page)
	}
	value, _ := strconv.ParseFloat(string(found[1]), 64)
	return value
}

func (s *served) awaitMetric(name string, want float64) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); s.metric(name) != want; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("%s is %v, want %v", name, s.metric(name), want)
		}
	}
}

// occupy opens a stream that would outlast any test, and returns once it is decoding.
func (s *served) occupy() (leave func()) {
	body := object{"prompt": []int{1}, "max_tokens": 32000, "stream": true}
	reply := s.send("/v1/completions", body) //nolint:bodyclose // leave does
	if _, err := bufio.NewReader(reply.Body).ReadString('\n'); err != nil || reply.StatusCode != http.StatusOK {
		s.Fatal(reply.Status, err)
	}
	return func() { reply.Body.Close() }
}

// promptsOf gives prompts for the tiny model that begin alike, for so many tokens.
func promptsOf(shared int, lengths ...int) (prompts [][]int) {
	random := rand.New(rand.NewPCG(6, 6))
	prefix := random.Perm(512)[:shared]
	for _, length := range lengths {
		prompts = append(prompts, slices.Concat(prefix, random.Perm(512))[:length])
	}
	return prompts
}

func TestAPromptsTokensDependOnNothingElse(t *testing.T) {
	const length = 20
	prompts := promptsOf(40, 1, 16, 41, 48, 49, 97, 130)
	for _, format := range []string{"f16", "int8"} {
		common := settings{"weights": format, "context": "32768", "kv_tokens": "33000"}
		alone := startDecoder(t, noGPU, common, settings{"max_batch": "1", "prefix_cache": "false", "threads": "1"})
		want := alone.completeTogether(prompts, length)
		if len(slices.Compact(slices.Sorted(slices.Values(want)))) < len(prompts) {
			t.Errorf("the replies do not follow the prompts: %v", want)
		}
		if alone.metric("batch_size_sum") != alone.metric("batch_size_count") ||
			alone.metric("cached_tokens_total") != 0 {
			t.Error("max_batch or prefix_cache was not obeyed")
		}
		alone.finish()

		for _, chunk := range []string{"7", "512"} {
			s := startDecoder(t, noGPU, common, settings{"max_batch": "5", "prefill_chunk": chunk, "threads": "2"})
			leave := s.occupy()
			for _, cache := range []string{"cold", "warm"} {
				if diff := cmp.Diff(want, s.completeTogether(prompts, length)); diff != "" {
					t.Errorf("%s in chunks of %s, with a %s cache:\n%s", format, chunk, cache, diff)
				}
			}
			leave()
			s.awaitMetric("requests_running", 0)
			if s.metric("batch_size_sum") <= s.metric("batch_size_count") ||
				s.metric("cached_tokens_total") < 32+32+48+96+128 {
				t.Error("nothing was batched, or too little came from the cache")
			}
			s.finish()
		}
	}
}

func TestARequestWaitsForRoomInTheCacheUntilAnotherLeaves(t *testing.T) {
	s := startDecoder(t, noGPU, settings{"context": "32768", "kv_tokens": "32016", "threads": "1"})
	defer s.finish()
	leave := s.occupy()
	var client sync.WaitGroup
	client.Go(func() { s.complete([]int{2}, 30) })
	s.awaitMetric("requests_waiting", 1)
	leave()
	client.Wait()
	for name, want := range map[string]float64{
		"requests_cancelled_total": 1, "requests_finished_total": 1, "kv_used_tokens": 0, "kv_capacity_tokens": 32016,
	} {
		s.awaitMetric(name, want)
	}
}

func TestTheContextAndTheCacheFollowTheSettings(t *testing.T) {
	for _, c := range []struct {
		given             settings
		context, kvTokens int
	}{
		{settings{"context": "100", "max_batch": "3"}, 100, 3 * 112},
		{settings{"kv_tokens": "50"}, 64, 64},
		{settings{"context": "1000000", "max_batch": "1"}, 32768, 32768},
	} {
		s := startDecoder(t, noGPU, c.given)
		wantFields(t, s.get("/about", 200), object{"context": c.context, "kv_tokens": c.kvTokens})
		if c.context <= 100 {
			s.complete([]int{1, 2}, c.context-2)
		}
		refusal := s.post("/v1/completions", object{"prompt": []int{1, 2}, "max_tokens": c.context - 1}, 400)
		if code := refusal.Get("error.code").Str; code != "context_length_exceeded" {
			t.Error(refusal)
		}
		s.finish()
	}
}

func TestTheDecoderSaysWhatItsFiguresAreNot(t *testing.T) {
	s := startDecoder(t, noGPU)
	defer s.finish()
	about := s.get("/about", 200)
	// Two layers of 36,864 weights in matrices and 192 in norms, a last norm, and a tied embedding of 512 by 64.
	wantFields(t, about, object{
		"backend": "cpu", "model": "synthetic:tiny", engine.AboutSynthetic: true,
		"parameters":          2*(36864+192) + 64 + 512*64,
		engine.AboutStepBytes: 2*(2*36864+512*64) + 4*(2*192+64), engine.AboutTokenFLOPs: 2 * 2 * 36864,
		engine.AboutCaveat: "The graphs and streams settings do nothing on the CPU back end.",
	})
	if about[engine.AboutCopyRate] != nil || about[engine.AboutMatrixRate] != nil {
		t.Errorf("the CPU has a card's ceilings: %v", about)
	}
	wantFields(t, s.get("/v1/models", 200)["data"].([]any)[0].(object),
		object{"id": "synthetic:tiny", "synthetic": true})
	if reply := s.post("/v1/chat/completions",
		object{"messages": []object{{"role": "user", "content": "Hi"}}, "max_tokens": 1},
		200); reply.Get("model").Str != "synthetic:tiny" {
		t.Error(reply)
	}
}

func TestAModelThatCannotBeServedIsBadInput(t *testing.T) {
	folder := func(files ...string) string {
		dir := t.TempDir()
		for file := range slices.Chunk(files, 2) {
			if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return dir
	}
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "1")
	for want, model := range map[string]string{
		"written hf:OWNER/NAME":  "own/model",
		"no synthetic shape":     "synthetic:huge",
		"HF_HUB_OFFLINE forbids": "hf:own/model",
		"no config.json":         folder(),
		"other formats":          folder("config.json", "{}", "model.gguf", ""),
		"mamba":                  folder("config.json", `{"model_type": "mamba"}`, "model.safetensors", ""),
	} {
		_, err := startKind(t, "decoder", noGPU, settings{"model": model})
		wantError(t, err, want)
		if !fault.IsBadInput(err) {
			t.Errorf("%v is not marked", err)
		}
	}
}
