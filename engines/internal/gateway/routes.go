package gateway

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"assay/engines/internal/reply"
)

const maxBodyBytes = 1 << 20

// Handler implements server.General.
func (e *Engine) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", reply.NoRoute)
	mux.HandleFunc("POST /v1/jobs", e.submit)
	mux.HandleFunc("GET /v1/jobs/{id}", e.poll)
	mux.HandleFunc("GET /metrics", e.metrics)
	if e.token == "" {
		return mux
	}
	// Hashes are compared, so that the time does not tell the token's length either.
	want := sha256.Sum256([]byte(e.token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		given := sha256.Sum256([]byte(strings.TrimLeft(token, " ")))
		if subtle.ConstantTimeCompare(given[:], want[:]) == 0 || !strings.EqualFold(scheme, "Bearer") {
			w.Header().Set("WWW-Authenticate", "Bearer")
			reply.Error(w, http.StatusUnauthorized, errors.New("the bearer token is missing or wrong"))
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (e *Engine) submit(w http.ResponseWriter, r *http.Request) {
	body, ok := reply.ReadBody(w, r, maxBodyBytes)
	if !ok {
		return
	}
	var request struct {
		Text *string `json:"text"`
	}
	if err := json.Unmarshal(body, &request); err != nil || request.Text == nil {
		reply.Error(w, http.StatusBadRequest,
			fmt.Errorf(`the body must be {"text": "..."}: %w`, cmp.Or(err, errors.New("it has no text"))))
		return
	}
	queued, err := e.jobs.submit(*request.Text)
	if err != nil {
		reply.Error(w, http.StatusServiceUnavailable, err)
		return
	}
	w.Header().Set("Location", "/v1/jobs/"+queued.ID)
	reply.JSON(w, http.StatusAccepted, queued)
}

func (e *Engine) poll(w http.ResponseWriter, r *http.Request) {
	asked := cmp.Or(r.URL.Query().Get("wait"), "0")
	wait, err := time.ParseDuration(asked)
	if err != nil || wait < 0 {
		reply.Error(w, http.StatusBadRequest, fmt.Errorf("wait must be a duration such as 10s, not %.40q", asked))
		return
	}
	current, ok := e.jobs.fetch(r.Context(), r.PathValue("id"), wait)
	if !ok {
		reply.Error(w, http.StatusNotFound,
			fmt.Errorf("there is no job %.40q; the gateway keeps max_finished of those that have finished",
				r.PathValue("id")))
		return
	}
	reply.JSON(w, http.StatusOK, current)
}
