package provision

import (
	"context"
	"net/http"
	"regexp"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"assay/internal/engine"
	"assay/internal/plan"
)

// modelRoute matches the URLs at which a built-in engine runs its model, and captures what comes before the route.
var modelRoute = regexp.MustCompile(`^([^?]*)/(v1/(chat/)?completions|v1/jobs|v2/models/[^?]+/infer)(\?|$)`)

// AskWeights finds out whether a server of plain requests is a built-in engine with random weights.
// It asks once, and only if the request's route may be an engine's.
func (p *Pool) AskWeights(ctx context.Context, server *Instance, request plan.Request) {
	path := request.Path.Reveal()
	found := modelRoute.FindStringSubmatch(plan.Base(server.URLs[0], path) + path)
	if found == nil || server.askedWeights {
		return
	}
	server.askedWeights = true
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	call := Call{Method: http.MethodGet, Path: engine.AboutPath, Headers: Reveal(request.Headers, p.Expand)}
	body, _ := server.Call(ctx, found[1], call) // other servers have no such route
	if gjson.GetBytes(body, engine.AboutSynthetic).Bool() {
		server.about = lo.Assign(server.about, map[string]string{engine.AboutSynthetic: "true"})
	}
}
