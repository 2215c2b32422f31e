package gateway

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"assay/engines/internal/encoder"
	"assay/engines/internal/reply"
	"assay/internal/engine"
	"assay/internal/fault"
	"assay/internal/kserve"
)

func builtIn(t *testing.T, change func(about map[string]string)) string {
	settings, _ := engine.Encoder().Resolve(engine.Values{
		"backend": "cpu", "threads": "1", "max_batch": "3", "max_delay": "1ms", "tokens": "8",
	})
	e, err := encoder.Start(t.Context(), settings, nil, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	change(e.About())
	mux := http.NewServeMux()
	mux.Handle("/", e.Handler())
	mux.HandleFunc(engine.AboutPath, func(w http.ResponseWriter, _ *http.Request) {
		reply.JSON(w, http.StatusOK, e.About())
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.Close()
		e.Close()
	})
	return server.URL
}

func TestEachJobGetsItsOwnAnswerFromTheEncoder(t *testing.T) {
	address := builtIn(t, func(map[string]string) {})
	one := serve(t, address, engine.Values{"workers": "1"})
	many := serve(t, address, engine.Values{"workers": "4", "outstanding": "2"})
	if about := many.About(); about["backend"] != "cpu" || about[engine.AboutSynthetic] != "true" {
		t.Errorf("got %v", about)
	}
	var texts []string
	var want []answer
	for words := 1; words <= 40; words++ {
		texts = append(texts, strings.Repeat(fmt.Sprint("w", words, " "), words))
		alone := one.classify(texts[words-1])
		chunks := (words + 5) / 6
		want = append(want, answer{
			"status": "done", "degraded": false, "decided_by": "encoder", "label": alone["label"],
			"score":  alone["score"],
			"tokens": words, "chunks": chunks, "promoted": chunks, "cache_hits": 0,
		})
		if words > 1 && alone["score"] == want[words-2]["score"] {
			t.Fatalf("two texts both give %v", alone)
		}
	}
	var clients sync.WaitGroup
	for i, text := range texts {
		clients.Go(func() { many.expect(many.classify(text), want[i]) })
	}
	clients.Wait()
	page := many.raw(http.MethodGet, "/metrics", "").Body.String()
	for _, line := range []string{
		"jobs_done_total 40", "tokens_total 820", "promoted_chunks_total 154", "jobs_running 0",
	} {
		if !strings.Contains(page, "\ngateway_"+line+"\n") {
			t.Errorf("no %s in\n%s", line, page)
		}
	}
}

func TestRequestsSuitTheServersMetadata(t *testing.T) {
	for metadata, want := range map[string]string{
		`{}`: "input_ids INT64 [101 word 102 0 0 0 0 0]; attention_mask INT64 [1 1 1 0 0 0 0 0]; ",
		`{"inputs": [{"name": "input_ids", "datatype": "INT32", "shape": [-1, -1]}]}`: "input_ids " +
			"INT32 [101 word 102]; ",
		strings.Replace(plainMetadata, "[{", `[{"name": "token_type_ids", "datatype": "INT32", "shape": [-1, 8]}, {`,
			1): "token_type_ids INT32 [0 0 0 0 0 0 0 0]; input_ids",
	} {
		seen := make(chan string, 1)
		s := serve(t, foreign(t, metadata, func(w http.ResponseWriter, r *http.Request, request kserve.Request) {
			described := ""
			for _, input := range request.Inputs {
				values, _ := input.Ints()
				described += fmt.Sprintf("%s %s %v; ", input.Name, input.Type, values)
			}
			seen <- described
			agree(w, r, request)
		}).URL, nil)
		s.expect(s.classify("hello"), answer{"label": "LABEL_1", "score": 1 / (1 + math.Exp(-2)), "degraded": false})
		if got := <-seen; !strings.HasPrefix(got,
			strings.Replace(want, "word", fmt.Sprint(s.tokenizer.Encode("hello")[0]), 1)) {
			t.Errorf("got %s, want %s", got, want)
		}
		if about := s.About(); about["backend"] != "external" || about["encoder_server"] != "other 7" ||
			about[engine.AboutSynthetic] != "" {
			t.Errorf("got %v", about)
		}
	}
}

func TestAnEncoderThatDoesNotSuitIsRefused(t *testing.T) {
	edited := func(old, replacement string) string {
		return foreign(t, strings.Replace(plainMetadata, old, replacement, 1), agree).URL
	}
	for want, address := range map[string]string{
		`takes "pixels"`:   edited("attention_mask", "pixels"),
		"not whole":        edited("INT64", "FP32"),
		"have 128 tokens":  edited("-1]", "128]"),
		"has 3 labels":     edited("{", `{"outputs": [{"name": "out", "shape": [-1, 3]}], `),
		"named logits":     edited("{", `{"outputs": [{"name": "a"}, {"name": "b"}], `),
		"whose vocabulary": builtIn(t, func(about map[string]string) { about["vocabulary_sha256"] = "0" }),
		"at most 4":        builtIn(t, func(about map[string]string) { about["tokens"] = "4" }),
	} {
		if _, err := tryStart(t, address, nil); !fault.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	_, err := tryStart(t, foreign(t, plainMetadata, agree).URL,
		engine.Values{"encoder_model": "other", "encoder_timeout": "1ms"})
	if err == nil || !strings.Contains(err.Error(), "/v2/models/other is not ready") {
		t.Errorf("got %v", err)
	}
}

func TestNonsenseDegradesAReplyAndIsNotCached(t *testing.T) {
	edited := func(oldAndNew ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, strings.NewReplacer(oldAndNew...).Replace(goodReply))
		}
	}
	for want, misbehave := range map[string]http.HandlerFunc{
		"makes no sense":   edited("]}]}", ""),
		"no output logits": edited("logits", "other"),
		"[2 2], not":       edited("[1, 2]", "[2, 2]", "[0, 2]", "[0, 2, 0, 2]"),
		"INT32":            edited("FP32", "INT32"),
		"another's":        edited(`"model_name"`, `"id": "another's", "model_name"`),
		"not finite": func(w http.ResponseWriter, _ *http.Request) {
			logits := kserve.Float32Tensor("logits", []int64{1, 2}, []float32{0, float32(math.NaN())})
			logits.Binary = true
			message, _ := kserve.Response{Model: "encoder", Outputs: []kserve.Tensor{logits}}.Encode()
			w.Header().Set(kserve.LengthHeader, message.JSONLength)
			reply.Bytes(w, http.StatusOK, message.ContentType(), message.Body)
		},
		"status 503: full": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"error": "full"}`, http.StatusServiceUnavailable)
		},
		"status 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		},
		"EOF": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") },
	} {
		var calls atomic.Int32
		s := serve(t, foreign(t, plainMetadata, func(w http.ResponseWriter, r *http.Request, request kserve.Request) {
			if calls.Add(1) == 1 {
				misbehave(w, r)
			} else {
				agree(w, r, request)
			}
		}).URL, nil)
		got := s.classify("text")
		s.expect(got, answer{"status": "done", "degraded": true, "decided_by": "first_stage", "promoted": 1})
		if !strings.Contains(fmt.Sprint(got["degraded_reason"]), want) {
			t.Errorf("want a reason with %q in %v", want, got)
		}
		s.expect(s.classify("text"), answer{"degraded": false, "cache_hits": 0, "decided_by": "encoder"})
	}
}

func TestASilentOrDeadEncoderDegradesReplies(t *testing.T) {
	server := foreign(t, plainMetadata, func(_ http.ResponseWriter, r *http.Request, _ kserve.Request) {
		<-r.Context().Done()
	})
	s := serve(t, server.URL, engine.Values{"workers": "1"})
	var log strings.Builder
	s.timeout, s.log = 20*time.Millisecond, &log
	got := s.classify("text")
	s.expect(got, answer{"degraded": true, "degraded_reason": "the encoder did not answer within 20ms"})
	if got["total_ms"].(float64) < 20 {
		t.Errorf("got %v", got)
	}
	server.Close()
	s.timeout = time.Minute // so that a busy machine cannot turn a refusal into a timeout
	for range 4 {
		s.expect(s.classify("text"), answer{"status": "done", "degraded": true})
	}
	if said := log.String(); strings.Count(said, "\n") != 3 || !strings.Contains(said, "within 20ms") ||
		!strings.Contains(said, `reply 4: "the encoder failed`) {
		t.Errorf("the log of five degraded replies is %s", said)
	}
}

func TestAWorkerIsOccupiedUntilItsJobsAreDone(t *testing.T) {
	for _, outstanding := range []int{1, 2} {
		arrived, release := make(chan bool), make(chan bool)
		s := serve(t, foreign(t, plainMetadata, func(w http.ResponseWriter, r *http.Request, request kserve.Request) {
			arrived <- true
			<-release
			agree(w, r, request)
		}).URL, engine.Values{"workers": "2", "outstanding": fmt.Sprint(outstanding), "max_queue": "1"})
		var open []answer
		for i := range 2 * outstanding {
			open = append(open, s.submit(fmt.Sprint(i)))
			<-arrived
			s.expect(s.poll(open[i], "0"), answer{"status": "running"})
		}
		waiting := s.submit("waits")
		s.expect(waiting, answer{"code": 202, "status": "queued"})
		s.expect(s.poll(waiting, "20ms"), answer{"code": 200, "status": "queued"})
		s.expect(s.submit("finds no room"), answer{"code": 503})

		close(release)
		<-arrived
		if got := s.poll(waiting, "1m"); got["admission_wait_ms"].(float64) < 20 {
			t.Errorf("got %v", got)
		}
		for _, job := range open {
			if got := s.poll(job, "1m"); got["encoder_ms"].(float64) < 20 {
				t.Errorf("got %v", got)
			}
		}
	}
}

func TestTheCacheKeepsWholeTextsThatWereLastUsed(t *testing.T) {
	address := foreign(t, plainMetadata, agree).URL
	s := serve(t, address, engine.Values{"cache": "2"})
	const plain, marked, other = "two words", "two words\ue000", "\ue001two words"
	for _, step := range []struct {
		text string
		hits int
	}{{plain, 0}, {marked, 0}, {plain, 1}, {other, 0}, {plain, 1}, {marked, 0}} {
		got := s.classify(step.text)
		s.expect(got, answer{
			"cache_hits": step.hits, "promoted": 1 - step.hits, "tokens": 2, "label": "LABEL_1",
			"decided_by": "encoder",
		})
		if (got["encoder_ms"] == nil) != (step.hits == 1) {
			t.Errorf("got %v", got)
		}
	}
	off := serve(t, address, engine.Values{"cache": "0", "promote": "0"})
	for range 2 {
		off.expect(off.classify(plain),
			answer{"cache_hits": 0, "promoted": 0, "encoder_ms": nil, "decided_by": "first_stage"})
	}
}

func TestFetchedJobsAreForgottenFirst(t *testing.T) {
	s := serve(t, foreign(t, plainMetadata, agree).URL, engine.Values{"workers": "1", "max_finished": "2"})
	unfetched := s.submit("a")
	fetched := s.classify("b")
	s.expect(s.poll(fetched, "0"), answer{"status": "done"})
	s.classify("c")
	s.expect(s.poll(fetched, "0"), answer{"code": 404})
	s.expect(s.poll(unfetched, "0"), answer{"status": "done"})

	abandoned := s.submit("d")
	for range 20 {
		s.submit("e")
	}
	s.classify("f")
	s.expect(s.poll(abandoned, "0"), answer{"code": 404})
	if counts, _ := s.jobs.count(); len(s.jobs.byID) != 2 || counts.lost != 20 {
		t.Errorf("%d jobs are kept, and %d were never fetched", len(s.jobs.byID), counts.lost)
	}
}

func TestBadRequestsAndMissingTokens(t *testing.T) {
	s := serve(t, foreign(t, plainMetadata, agree).URL, engine.Values{"token": "sesame"})
	for _, s.authorization = range []string{"", "Bearer", "Bearer sesam", "Bearer sesame2", "Basic sesame", "sesame"} {
		for _, got := range []answer{
			s.submit("text"), s.poll(answer{"id": 1}, "0"), s.call(http.MethodGet, "/metrics", ""),
		} {
			s.expect(got, answer{"code": 401})
		}
	}
	s.authorization = "bearer sesame"
	for _, body := range []string{"", "{}", `{"text": 1}`, `{"text": null}`, `["text"]`} {
		s.expect(s.call(http.MethodPost, "/v1/jobs", body), answer{"code": 400})
	}
	s.expect(s.submit(strings.Repeat("x", maxBodyBytes)), answer{"code": 413})
	s.expect(s.poll(s.submit("text"), "10"), answer{"code": 400})
	s.expect(s.classify(" \ue000"), answer{"code": 200, "status": "failed", "error": "the text has no tokens"})
}

func TestAboutTheGivenShareOfChunksIsPromoted(t *testing.T) {
	// Words are as unevenly common as in a language.
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 3, 5000)
	tokens := make([]int32, 400_000)
	for i := range tokens {
		tokens[i] = int32(1000 + words.Uint64())
	}
	for _, length := range []int{8, 256} {
		for _, share := range []float64{0, 0.1, 0.3, 0.8, 1} {
			chunks, promoted, _ := newFirstStage(length, share).score(tokens)
			if got := float64(len(promoted)) / float64(chunks); math.Abs(got-share) > 0.1*math.Sqrt(share*(1-share)) {
				t.Errorf("chunks of %d: %v are promoted, want about %v", length, got, share)
			}
			if share == 1 && !slices.Equal(slices.Concat(promoted...), tokens) {
				t.Error("the chunks do not make up the text")
			}
		}
	}
}
