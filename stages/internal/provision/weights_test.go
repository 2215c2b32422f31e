package provision

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"assay/internal/plan"
)

func TestOnlyARouteOfAnEngineIsAskedAboutItsWeightsAndOnlyOnce(t *testing.T) {
	for path, want := range map[string]string{
		"/v1/chat/completions?a=b": "/about", "/v2/models/encoder/infer": "/about", "/behind/v1/jobs": "/behind/about",
		"/v1/orders": "", "/?next=/v1/jobs": "",
	} {
		asked := ""
		engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked += r.URL.Path
			_, _ = io.WriteString(w, `{"synthetic": "true", "model": "not the served name"}`)
		}))
		server := &Instance{URLs: []string{engine.URL}, provision: &plan.Provision{}}
		for range 2 {
			(&Pool{}).AskWeights(t.Context(), server, plan.Request{HTTPCall: plan.HTTPCall{Path: plan.NewText(path)}})
		}
		engine.Close()
		if marked := maps.Equal(server.about, map[string]string{"synthetic": "true"}); asked != want ||
			marked != (want != "") {
			t.Errorf("for %s it asked %q, and has %v", path, asked, server.about)
		}
	}
}
