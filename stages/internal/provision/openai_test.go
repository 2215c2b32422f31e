package provision

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"assay/internal/plan"
	"assay/stages/internal/provision/secret"
)

func TestAModelWhoseNameHoldsASecretIsAskedForByThatName(t *testing.T) {
	listing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"data": [{"id": "acme/unreleased-7b"}]}`)
	}))
	defer listing.Close()
	pool := &Pool{Executor: &Executor{Scrubber: secret.For(&plan.Plan{Secrets: []string{"unreleased"}})}}
	server, request := &Instance{URLs: []string{listing.URL}, provision: &plan.Provision{}}, plan.Request{
		OpenAI: &plan.OpenAI{},
	}
	if said, err := pool.Identify(t.Context(), server, request); err != nil || said.Model != "acme/(sensitive)-7b" {
		t.Fatalf("the lock gets %+v, %v", said, err)
	}
	if model, err := pool.Model(t.Context(), server, request); err != nil || model != "acme/unreleased-7b" {
		t.Errorf("requests name %q, %v", model, err)
	}
}
