package provision

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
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

func TestAServerThatSaysItsWeightsAreRandomIsDescribedAsSynthetic(t *testing.T) {
	chat, tensors := plan.Request{OpenAI: &plan.OpenAI{}}, plan.Request{Kind: plan.RequestKServe}
	const encoder, about = `{"name": "assay"}`, `{"synthetic": "true"}`
	for _, c := range []struct {
		request plan.Request
		routes  map[string]string
		want    bool
	}{
		{chat, map[string]string{"/v1/models": `{"data": [{"id": "tiny", "synthetic": true}]}`}, true},
		{chat, map[string]string{"/v1/models": `{"data": [{"id": "synthetic:tiny"}]}`}, true},
		{chat, map[string]string{"/v1/models": `{"data": [{"id": "tiny", "synthetic": false}]}`}, false},
		{tensors, map[string]string{"/v2": encoder, "/about": about}, true},
		{tensors, map[string]string{"/v2": encoder, "/about": `{"synthetic": "false"}`}, false},
		{tensors, map[string]string{"/v2": `{"name": "triton"}`, "/about": about}, false},
	} {
		listing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, c.routes[r.URL.Path])
		}))
		t.Cleanup(listing.Close)
		pool := &Pool{Executor: &Executor{Scrubber: secret.For(&plan.Plan{})}}
		server := &Instance{URLs: []string{listing.URL}, provision: &plan.Provision{}}
		_, err := pool.Identify(t.Context(), server, c.request)
		if got := (record.Server{About: server.about}); err != nil || got.Synthetic() != c.want {
			t.Errorf("%v is described as %v, %v", c.routes, got.About, err)
		}
	}
}
