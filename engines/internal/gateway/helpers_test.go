package gateway

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"assay/internal/engine"
	"assay/internal/kserve"
)

const plainMetadata = `{"inputs": [{"name": "input_ids", "datatype": "INT64", "shape": [-1, -1]}, {"name": ` +
	`"attention_mask", "datatype": "INT64", "shape": [-1, -1]}]}`

// foreign is another maker's KServe server, with no extension.
func foreign(
	t *testing.T, metadata string, infer func(w http.ResponseWriter, r *http.Request, request kserve.Request),
) *httptest.Server {
	mux := http.NewServeMux()
	for path, body := range map[string]string{
		"/v2": `{"name": "other", "version": "7"}`, "/v2/models/encoder": metadata, "/v2/models/encoder/ready": "",
	} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	mux.HandleFunc("POST /v2/models/encoder/infer", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, err := kserve.Message{Body: body}.Request()
		if err != nil {
			t.Errorf("%q: %v", body, err)
		}
		infer(w, r, request)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

const goodReply = `{"model_name": "encoder", "outputs": [{"name": "logits", "datatype": "FP32", "shape": ` +
	`[1, 2], "data": [0, 2]}]}`

func agree(w http.ResponseWriter, _ *http.Request, _ kserve.Request) { fmt.Fprint(w, goodReply) }

func tryStart(t *testing.T, encoder string, given engine.Values) (*Engine, error) {
	settings := engine.Values{"encoder": encoder, "promote": "1", "tokens": "8", "encoder_timeout": "1m"}
	maps.Copy(settings, given)
	settings, err := engine.Gateway().Resolve(settings)
	if err != nil {
		t.Fatal(err)
	}
	return Start(t.Context(), settings, io.Discard)
}

type served struct {
	*Engine
	t             *testing.T
	handler       http.Handler
	authorization string
}

func serve(t *testing.T, encoder string, settings engine.Values) served {
	e, err := tryStart(t, encoder, settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return served{Engine: e, t: t, handler: e.Handler()}
}

// answer is a JSON reply, with its HTTP status as "code".
type answer map[string]any

func (s served) raw(method, path, body string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", s.authorization)
	s.handler.ServeHTTP(reply, request)
	return reply
}

func (s served) call(method, path, body string) answer {
	reply := s.raw(method, path, body)
	a := answer{"code": reply.Code}
	if err := json.Unmarshal(reply.Body.Bytes(), &a); err != nil {
		s.t.Errorf("%q: %v", reply.Body, err)
	}
	return a
}

func (s served) submit(text string) answer {
	body, _ := json.Marshal(map[string]string{"text": text})
	return s.call(http.MethodPost, "/v1/jobs", string(body))
}

func (s served) poll(job answer, wait string) answer {
	return s.call(http.MethodGet, fmt.Sprint("/v1/jobs/", job["id"], "?wait=", wait), "")
}

func (s served) classify(text string) answer { return s.poll(s.submit(text), "1m") }

func (s served) expect(got, want answer) {
	s.t.Helper()
	for key, value := range want {
		if _, ok := got[key]; !ok || fmt.Sprint(got[key]) != fmt.Sprint(value) {
			s.t.Errorf("want %s = %v in %v", key, value, got)
		}
	}
}
