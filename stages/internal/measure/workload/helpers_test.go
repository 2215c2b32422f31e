package workload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
)

func tokens(n int) plan.Length { return plan.Length{Min: n, Max: n} }

// campaign has one measure of three rounds, over two sweep points and two targets.
func campaign(t *testing.T, load plan.Load, openai plan.OpenAI) *plan.Plan {
	if openai.API == "" {
		openai.API = plan.APIChat
	}
	p := &plan.Plan{
		Seed: 7, Dir: t.TempDir(), Measures: []plan.Measure{{Name: "m", Repeats: 3, Inputs: plan.InputsFresh}},
	}
	for id := range 4 {
		p.Cells = append(p.Cells, plan.Cell{
			ID: id, Measure: "m", Target: fmt.Sprint("target", id%2), Provisions: []int{id % 2},
			Params: map[string]any{"point": float64(id / 2)},
			Warmup: &plan.Warmup{Requests: 2}, Load: load,
			Request: plan.Request{Kind: plan.RequestOpenAI, OpenAI: &openai},
		})
	}
	return p
}

func closed(requests int64) plan.Load {
	return plan.Load{Kind: plan.LoadClosed, Clients: 1, Requests: requests}
}

func addFile(t *testing.T, p *plan.Plan, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(p.Dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	p.Files = append(p.Files, plan.File{Path: name, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))})
}

func prepare(t *testing.T, p *plan.Plan, cell int, server Server) (*Workload, error) {
	t.Helper()
	library, err := NewLibrary(p)
	if err != nil {
		return nil, err
	}
	return library.Prepare(t.Context(), &p.Cells[cell], "model", server)
}

// inputsOf seeds an attempt as the runner does: by sweep point, and never by target.
func inputsOf(
	t *testing.T, p *plan.Plan, cell, repeat, try int, server Server,
) (warmup, measure Source, described record.Workload) {
	t.Helper()
	w, err := prepare(t, p, cell, server)
	if err != nil {
		t.Fatal(err)
	}
	attempt := &record.Attempt{Cell: cell, Repeat: repeat, Try: try}
	if p.Measures[0].Inputs == plan.InputsFresh {
		attempt.Seed = uint64(cell/2*10000 + repeat*100 + try)
	}
	return w.For(attempt)
}

func serving(handler http.Handler) Server {
	return func(ctx context.Context, method, path string, body []byte) ([]byte, error) {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequestWithContext(ctx, method, path, bytes.NewReader(body)))
		if reply.Code != http.StatusOK {
			return nil, fmt.Errorf("status %d", reply.Code)
		}
		return reply.Body.Bytes(), nil
	}
}

func textOf(source Source, n int64) string { return source.Input(n).Messages[0].Content }

// sharedWords counts the words with which two texts both start.
func sharedWords(a, b string) (n int) {
	left, right := strings.Fields(a), strings.Fields(b)
	for n < min(len(left), len(right)) && left[n] == right[n] {
		n++
	}
	return n
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !fault.IsBadInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want bad input with %q", err, want)
	}
}
