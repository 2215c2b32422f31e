// Package reply has what the encoder's and the gateway's HTTP handlers share.
package reply

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
)

// Bytes answers with a body whose length is told, so that it is never chunked.
func Bytes(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // it fails only when the client has gone
}

// JSON answers with a value.
func JSON(w http.ResponseWriter, status int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		Error(w, http.StatusInternalServerError, err)
		return
	}
	Bytes(w, status, "application/json", append(body, '\n'))
}

// Error answers {"error": "..."}.
func Error(w http.ResponseWriter, status int, err error) {
	JSON(w, status, map[string]string{"error": err.Error()})
}

// NoRoute answers what no other handler takes.
func NoRoute(w http.ResponseWriter, r *http.Request) {
	Error(w, http.StatusNotFound, fmt.Errorf("there is no route %.20s %.80q", r.Method, r.URL.Path))
}

// ReadBody gives a request's body, or answers with why it cannot.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, ok bool) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		Error(w, http.StatusUnsupportedMediaType, fmt.Errorf("the Content-Encoding %.20q is not supported", encoding))
		return nil, false
	}
	const trusted = 1 << 20 // room that a client gets for only announcing a length
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), trusted)+bytes.MinRead))
	_, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	if errors.As(err, new(*http.MaxBytesError)) {
		Error(w, http.StatusRequestEntityTooLarge, fmt.Errorf("a body may have at most %d bytes", limit))
	} else if err != nil {
		Error(w, http.StatusBadRequest, fmt.Errorf("read the body: %w", err))
	}
	return buffer.Bytes(), err == nil
}

// Metrics is a page in Prometheus's text format.
type Metrics struct{ page bytes.Buffer }

// Family starts a metric of the kind "counter" or "gauge", and gives the function that adds its samples.
// Their labels are as in a="b",c="d".
func (m *Metrics) Family(name, kind, help string) func(labels string, value float64) {
	m.page.WriteString("# HELP " + name + " " + help + "\n# TYPE " + name + " " + kind + "\n")
	return func(labels string, value float64) {
		if labels != "" {
			labels = "{" + labels + "}"
		}
		fmt.Fprintln(&m.page, name+labels, strconv.FormatFloat(value, 'f', -1, 64))
	}
}

// Send answers with the page.
func (m *Metrics) Send(w http.ResponseWriter) {
	Bytes(w, http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", m.page.Bytes())
}
