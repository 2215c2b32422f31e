package llmtest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// counters are the server's own totals.
type counters struct{ requests, prompt, cached, generated int }

func (s *Server) route() {
	s.routes = http.NewServeMux()
	fixed := func(pattern string, reply object) {
		s.routes.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, http.StatusOK, reply)
		})
	}
	s.routes.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		s.generate(w, r, true)
	})
	s.routes.HandleFunc("POST /v1/completions", func(w http.ResponseWriter, r *http.Request) {
		s.generate(w, r, false)
	})
	s.routes.HandleFunc("GET /metrics", s.metrics)
	fixed("GET /health", object{"status": "ok"})
	owner := map[Dialect]string{VLLM: "vllm", SGLang: "sglang", Llama: "llamacpp"}[s.config.Dialect]
	fixed("GET /v1/models",
		object{"object": "list", "data": []object{{"id": s.config.Model, "object": "model", "owned_by": owner}}})

	tokenizer := "POST /tokenize"
	switch s.config.Dialect {
	case VLLM:
		fixed("GET /version", object{"version": Version})
		s.routes.HandleFunc("POST /reset_prefix_cache", s.forget)
	case SGLang:
		fixed("GET /server_info", object{"version": Version})
		s.routes.HandleFunc("POST /flush_cache", s.forget)
		tokenizer = "POST /v1/tokenize"
	case Llama:
		fixed("GET /props", object{"build_info": Version})
		s.routes.HandleFunc("POST /apply-template", func(w http.ResponseWriter, r *http.Request) {
			writeJSON(w, http.StatusOK, object{"prompt": Template(messagesOf(readJSON(r)))})
		})
	}
	if !s.config.NoTokenizer {
		s.routes.HandleFunc(tokenizer, s.tokenize)
	}
}

func (s *Server) tokenize(w http.ResponseWriter, r *http.Request) {
	body := readJSON(r)
	if s.config.Dialect == Llama { // any other member gives an empty list, and no error
		writeJSON(w, http.StatusOK, object{"tokens": Tokenize(body.Get("content").Str)})
		return
	}
	text := body.Get("prompt").Str
	if body.Get("messages").Exists() {
		text = Template(messagesOf(body))
	}
	ids := Tokenize(text)
	writeJSON(w, http.StatusOK, object{"tokens": ids, "count": len(ids)})
}

func (s *Server) forget(http.ResponseWriter, *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	clear(s.cache)
}

func (s *Server) metrics(w http.ResponseWriter, _ *http.Request) {
	s.mutex.Lock()
	c, running := s.counters, s.running
	s.mutex.Unlock()
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	labels := fmt.Sprintf("{model_name=%q}", s.config.Model)
	series := func(name, kind string, value int) {
		fmt.Fprintf(w, "# TYPE %s %s\n%s%s %d\n", name, kind, name, labels, value)
	}
	switch s.config.Dialect {
	case VLLM:
		series("vllm:prompt_tokens_total", "counter", c.prompt)
		series("vllm:generation_tokens_total", "counter", c.generated)
		series("vllm:request_success_total", "counter", c.requests)
		series("vllm:num_requests_running", "gauge", running)
		if s.config.PrefixCache {
			series("vllm:prefix_cache_queries_total", "counter", c.prompt)
			series("vllm:prefix_cache_hits_total", "counter", c.cached)
		}
	case SGLang:
		if c.cached > 0 {
			series("sglang:cached_tokens_total", "counter", c.cached)
		}
		series("sglang:prompt_tokens_total", "counter", c.prompt)
		series("sglang:generation_tokens_total", "counter", c.generated)
		series("sglang:num_running_reqs", "gauge", running)
	case Llama:
		labels = ""
		series("llamacpp:prompt_tokens_total", "counter", c.prompt-c.cached)
		series("llamacpp:tokens_predicted_total", "counter", c.generated)
		series("llamacpp:requests_processing", "gauge", running)
	}
}

// messagesOf takes a content as a string or as a list of parts.
func messagesOf(body gjson.Result) (messages []Message) {
	for _, message := range body.Get("messages").Array() {
		content := message.Get("content").Str
		for _, part := range message.Get("content.#.text").Array() {
			content += part.Str
		}
		messages = append(messages, Message{message.Get("role").Str, content})
	}
	return messages
}

func readJSON(r *http.Request) gjson.Result {
	body, _ := io.ReadAll(r.Body)
	return gjson.ParseBytes(body)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

// errorObject is flat only where SGLang refuses a request.
func (s *Server) errorObject(status int, message string, inStream bool) object {
	inner := object{"message": message, "type": http.StatusText(status), "code": status}
	if s.config.Dialect == SGLang && !inStream {
		inner["object"] = "error"
		return inner
	}
	return object{"error": inner}
}
