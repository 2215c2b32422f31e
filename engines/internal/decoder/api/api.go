// Package api is the decoder's OpenAI-compatible interface.
package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/samber/lo"

	"assay/engines/internal/decoder/runner"
	"assay/engines/internal/decoder/text"
	"assay/internal/version"
)

// Service serves one model.
type Service struct {
	Model string
	// Aliases are other names by which a request may ask for it.
	Aliases   []string
	Synthetic bool
	// Context is the most tokens in a prompt and its reply.
	Context, Vocabulary int
	Language            *text.Language
	Runner              *runner.Runner
}

type object = map[string]any

type handler func(http.ResponseWriter, *http.Request) error

// Handler gives all the routes but health and about.
func (s *Service) Handler() http.Handler {
	models := object{"object": "list", "data": []object{{
		"id": s.Model, "object": "model", "created": time.Now().Unix(), "owned_by": "assay", "max_model_len": s.Context,
		"synthetic": s.Synthetic,
	}}}
	metrics := s.Runner.Metrics()
	routes := map[string]struct {
		method string
		serve  handler
	}{
		"/v1/completions": {http.MethodPost, func(w http.ResponseWriter, r *http.Request) error {
			return s.complete(w, r, false)
		}},
		"/v1/chat/completions": {http.MethodPost, func(w http.ResponseWriter, r *http.Request) error {
			return s.complete(w, r, true)
		}},
		"/tokenize":           {http.MethodPost, s.tokenize},
		"/detokenize":         {http.MethodPost, s.detokenize},
		"/reset_prefix_cache": {http.MethodPost, s.resetCache},
		"/v1/models":          {http.MethodGet, always(models)},
		"/version":            {http.MethodGet, always(object{"version": version.Number})},
		"/metrics": {http.MethodGet, func(w http.ResponseWriter, r *http.Request) error {
			metrics.ServeHTTP(w, r)
			return nil
		}},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		switch route, ok := routes[r.URL.Path]; {
		case !ok:
			err = &apiError{status: http.StatusNotFound, message: fmt.Sprintf("there is no route %.80q", r.URL.Path)}
		case r.Method != route.method && (r.Method != http.MethodHead || route.method != http.MethodGet):
			w.Header().Set("Allow", route.method)
			err = &apiError{status: http.StatusMethodNotAllowed, message: r.URL.Path + " takes " + route.method}
		default:
			err = route.serve(w, r)
		}
		if err != nil {
			status, body := describe(err)
			send(w, status, body)
		}
	})
}

func always(body object) handler {
	return func(w http.ResponseWriter, _ *http.Request) error {
		send(w, http.StatusOK, body)
		return nil
	}
}

func (s *Service) tokenize(w http.ResponseWriter, from *http.Request) error {
	r, err := s.read(w, from)
	if err != nil {
		return err
	}
	tokens := s.promptTokens
	if r.Messages != nil {
		tokens = s.chatTokens
	}
	ids, err := tokens(r)
	if err == nil {
		send(w, http.StatusOK, object{"tokens": append([]int{}, ids...), "count": len(ids), "max_model_len": s.Context})
	}
	return err
}

func (s *Service) detokenize(w http.ResponseWriter, from *http.Request) error {
	r, err := s.read(w, from)
	if err != nil {
		return err
	}
	ids, err := s.tokenIDs("tokens", r.Tokens)
	if err == nil {
		send(w, http.StatusOK, object{"prompt": s.Language.Decode(ids)})
	}
	return err
}

func (s *Service) resetCache(w http.ResponseWriter, _ *http.Request) error {
	s.Runner.ResetCache()
	send(w, http.StatusOK, object{"success": true})
	return nil
}

func send(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // it fails only when the client has gone
}

// apiError is a fault of the request. Any other error is the engine's.
type apiError struct {
	status               int
	param, code, message string
}

func (r *apiError) Error() string { return r.message }

func refuse(param, format string, args ...any) error {
	return &apiError{status: http.StatusBadRequest, param: param, message: fmt.Sprintf(format, args...)}
}

func describe(err error) (status int, body object) {
	status, detail := http.StatusServiceUnavailable, object{
		"message": err.Error(), "type": "server_error", "param": nil, "code": nil,
	}
	if r, ok := errors.AsType[*apiError](err); ok {
		status, detail["type"] = r.status, "invalid_request_error"
		detail["param"], detail["code"] = lo.EmptyableToPtr(r.param), lo.EmptyableToPtr(r.code)
	}
	return status, object{"error": detail}
}
