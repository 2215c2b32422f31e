package encoder

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"

	"assay/engines/internal/cuda"
	"assay/internal/engine"
	"assay/internal/fault"
	"assay/internal/kserve"
)

const inferPath = "/v2/models/encoder/infer"

type opener = func() (cuda.Driver, error)

func noGPU() (cuda.Driver, error) { return nil, cuda.ErrNoGPU }

func tryStart(t *testing.T, open opener, given engine.Values) (*Engine, error) {
	settings := engine.Values{"threads": "1"}
	maps.Copy(settings, given)
	settings, err := engine.Encoder().Resolve(settings)
	if err != nil {
		t.Fatal(err)
	}
	return Start(t.Context(), settings, open, io.Discard)
}

type served struct {
	*Engine
	t       *testing.T
	handler http.Handler
}

func serve(t *testing.T, settings engine.Values) served { return serveOn(t, noGPU, settings) }

func serveOn(t *testing.T, open opener, settings engine.Values) served {
	e, err := tryStart(t, open, settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return served{e, t, e.Handler()}
}

func (s served) call(method, path string, message kserve.Message) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, path, bytes.NewReader(message.Body)), httptest.NewRecorder()
	request.Header.Set(kserve.LengthHeader, message.JSONLength)
	s.handler.ServeHTTP(reply, request)
	return reply
}

func (s served) get(path string) []byte {
	return s.call(http.MethodGet, path, kserve.Message{}).Body.Bytes()
}

// logits asks for rows of ids, and of a mask if there is one.
func (s served) logits(binary bool, rows int, tensors ...[]int64) []float64 {
	request := kserve.Request{ID: fmt.Sprint(tensors[0][0]), BinaryOutput: binary}
	for i, values := range tensors {
		tensor := kserve.Int64Tensor([]string{idsInput, maskInput}[i],
			[]int64{int64(rows), int64(len(values) / rows)}, values)
		tensor.Binary = binary
		request.Inputs = append(request.Inputs, tensor)
	}
	message, _ := request.Encode()
	reply := s.call(http.MethodPost, inferPath, message)
	response, err := kserve.Message{
		Body: reply.Body.Bytes(), JSONLength: reply.Header().Get(kserve.LengthHeader),
	}.Response()
	if err != nil || response.ID != request.ID || response.Outputs[0].Binary != binary {
		s.t.Errorf("status %d, %q: %v", reply.Code, reply.Body, err)
		return nil
	}
	logits, _ := response.Outputs[0].Floats()
	for i, logit := range logits {
		logits[i] = float64(float32(logit))
	}
	return logits
}

func TestEachRowGetsItsOwnAnswerUnderConcurrency(t *testing.T) {
	const width, texts, clients, rounds = 12, 30, 16, 15
	alone := serve(t, engine.Values{"max_delay": "0s"})
	random := rand.New(rand.NewPCG(1, 1))
	var ids, masks [texts][]int64
	var want [texts][]float64
	for i := range texts {
		length := 1 + i%width
		for position := range width {
			ids[i], masks[i] = append(ids[i], random.Int64N(30522)), append(masks[i],
				int64(min(1, max(0, length-position))))
		}
		want[i] = alone.logits(false, 1, ids[i][:length])
		if i > 0 && slices.Equal(want[i], want[i-1]) {
			t.Fatalf("two texts both give %v", want[i])
		}
	}

	busy := serve(t, engine.Values{"max_batch": "8", "max_delay": "2ms", "instances": "2", "threads": "3"})
	var all sync.WaitGroup
	for client := range clients {
		all.Go(func() {
			random := rand.New(rand.NewPCG(2, uint64(client)))
			for round := range rounds {
				var someIDs, someMasks []int64
				var own []float64
				for _, i := range random.Perm(texts)[:1+round%3] {
					someIDs, someMasks, own = append(someIDs, ids[i]...), append(someMasks,
						masks[i]...), append(own, want[i]...)
				}
				if got := busy.logits(client%2 == 0, 1+round%3, someIDs, someMasks); !slices.Equal(got, own) {
					t.Errorf("got %v, want %v", got, own)
				}
			}
		})
	}
	all.Wait()

	var statistics kserve.Statistics
	if err := json.Unmarshal(busy.get("/v2/models/encoder/versions/1/stats"), &statistics); err != nil {
		t.Fatal(err)
	}
	stats, rows := statistics.Models[0], uint64(0)
	for _, batch := range stats.Batches {
		rows += batch.Size * batch.ComputeInfer.Count
	}
	if stats.Requests.Success.Count != clients*rounds || stats.Inferences != 2*clients*rounds ||
		rows != stats.Inferences || stats.Executions >= clients*rounds {
		t.Errorf("got %+v", stats)
	}
	parser := expfmt.NewTextParser(prometheus.LegacyValidation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(busy.get("/metrics")))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]uint64{
		"request_success": clients * rounds, "count": rows, "exec_count": stats.Executions,
		"queue_duration_us":         stats.Requests.Queue.NS / 1000,
		"compute_infer_duration_us": stats.Requests.ComputeInfer.NS / 1000,
	} {
		if got := families["nv_inference_"+name].GetMetric()[0].GetCounter().GetValue(); got != float64(want) {
			t.Errorf("nv_inference_%s is %v, want %d", name, got, want)
		}
	}
}

func TestBadRequestsAreToldWhatIsWrong(t *testing.T) {
	s := serve(t, engine.Values{"max_batch": "2", "tokens": "3", "max_delay": "0s"})
	tensor := func(name, datatype, shape, data string) string {
		return fmt.Sprintf(`{"name": %q, "datatype": %q, "shape": [%s], "data": [%s]}`, name, datatype, shape, data)
	}
	inputs := func(tensors ...string) string { return `{"inputs": [` + strings.Join(tensors, ",") + `]}` }
	good := tensor(idsInput, "INT32", "1,2", "5,6")
	for _, c := range []struct {
		path, body string
		status     int
		want       string
	}{
		{inferPath, inputs(good, tensor(segmentsInput, "INT64", "1,2", "0,0")), 200, `"logits"`},
		{inferPath, `{"inputs": [`, 400, `{"error":`},
		{inferPath, strings.Repeat(" ", 2<<20), 413, "at most"},
		{inferPath, inputs(tensor(maskInput, "INT64", "1,1", "1")), 400, "input_ids is missing"},
		{inferPath, inputs(tensor(idsInput, "INT64", "2", "5,6")), 400, "shape [2]"},
		{inferPath, inputs(tensor(idsInput, "INT64", "0,2", "")), 400, "1 to 2 rows"},
		{inferPath, inputs(tensor(idsInput, "INT64", "3,1", "5,6,7")), 400, "1 to 2 rows"},
		{inferPath, inputs(tensor(idsInput, "INT64", "1,4", "5,6,7,8")), 400, "1 to 3 tokens"},
		{inferPath, inputs(tensor(idsInput, "FP32", "1,1", "5")), 400, "INT64 or INT32"},
		{inferPath, inputs(tensor(idsInput, "INT64", "1,1", "30522")), 400, "0 to 30521"},
		{inferPath, inputs(tensor(idsInput, "INT64", "1,1", "-1")), 400, "holds -1"},
		{inferPath, inputs(good, tensor(maskInput, "INT64", "2,1", "1,1")), 400, "shape [2 1]"},
		{inferPath, inputs(good, tensor(maskInput, "INT64", "1,2", "1,2")), 400, "0 to 1"},
		{inferPath, inputs(good, tensor(maskInput, "INT64", "1,2", "0,1")), 400, "pad on the right"},
		{inferPath, inputs(good, tensor(segmentsInput, "INT64", "1,2", "0,1")), 400, "token_type_ids holds 1"},
		{inferPath, inputs(good, tensor("text", "INT64", "1,2", "0,1")), 400, "no input"},
		{inferPath, inputs(good, tensor(idsInput, "INT64", "1,2", "7,8")), 400, "input_ids"},
		{inferPath, `{"outputs": [{"name": "probs"}], "inputs": [` + good + `]}`, 400, "no output"},
		{"/v2/models/other/infer", inputs(good), 404, "only model"},
		{"/v2/models/encoder/versions/2/infer", inputs(good), 404, "version 1"},
		{"/v2/models/encoder", "", 404, "no route POST"},
	} {
		if reply := s.call(http.MethodPost, c.path, kserve.Message{Body: []byte(c.body)}); reply.Code != c.status ||
			!strings.Contains(reply.Body.String(), c.want) {
			t.Errorf("%s %.200s: got %d %s, want %d with %s", c.path, c.body, reply.Code, reply.Body, c.status, c.want)
		}
	}
}

func TestAFullQueueAnswers503(t *testing.T) {
	s := serve(t, engine.Values{"max_queue": "1", "max_delay": "1h"})
	body := kserve.Message{
		Body: []byte(`{"inputs": [{"name": "input_ids", "datatype": "INT64", "shape": [1, 1], "data": [5]}]}`),
	}
	first := make(chan int)
	go func() { first <- s.call(http.MethodPost, inferPath, body).Code }()
	for s.batcher.Stats().Waiting == 0 {
		time.Sleep(time.Millisecond)
	}
	if reply := s.call(http.MethodPost, inferPath, body); reply.Code != http.StatusServiceUnavailable ||
		s.statistics().Models[0].Requests.Fail.Count != 1 {
		t.Errorf("got %d %s", reply.Code, reply.Body)
	}
	s.batcher.Close()
	if status := <-first; status != http.StatusServiceUnavailable {
		t.Errorf("the request that waited while the engine stopped got %d", status)
	}
}

func TestStartingSaysWhatRunsOrWhyNothingDoes(t *testing.T) {
	if about := serve(t, nil).About(); about["backend"] != engine.BackendCPU ||
		about[engine.AboutSynthetic] != "true" || about["threads"] != "1" {
		t.Errorf("got %v", about)
	}
	if _, err := tryStart(t, noGPU, engine.Values{"tokens": "513"}); !fault.IsBadInput(err) ||
		!strings.Contains(err.Error(), "512 positions") {
		t.Errorf("got %v", err)
	}
	if _, err := tryStart(t, noGPU, engine.Values{"backend": "cuda"}); err == nil {
		t.Error("cuda fell back to the CPU")
	}
}
