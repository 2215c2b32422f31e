package provision

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/engine"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision/secret"
)

// LlamaCpp is the software of llama-server.
const LlamaCpp = "llama.cpp"

// versionRoutes are where the common servers say what they are.
var versionRoutes = []struct{ software, path, field string }{
	{LlamaCpp, "/props", "build_info"},
	{"SGLang", "/server_info", "version"},
	{"SGLang", "/get_server_info", "version"},
	{"Ollama", "/api/version", "version"},
	{"TGI", "/info", "version"},
	{"", "/version", "version"}, // vLLM's route, which others have copied; the list of models names its owner
}

// apiRoot gives the part of an openai request's path that the other routes share.
func apiRoot(request plan.Request) string {
	if request.OpenAI == nil {
		return "/v1" // another tool sends it
	}
	path, _, _ := strings.Cut(request.Path.Reveal(), "?")
	last := "/" + filepath.Base(plan.APIPaths[cmp.Or(request.OpenAI.API, plan.APIChat)])
	if root, standard := strings.CutSuffix(path, last); standard && request.OpenAI.API != plan.APIGenerate {
		return strings.TrimSuffix(root, "/chat")
	}
	return "/v1"
}

// Ask is Call on the server's first address, with a deadline. A body is JSON.
func (s *Instance) Ask(ctx context.Context, call Call) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	return s.Call(ctx, s.URLs[0], call.asJSON())
}

func (c Call) asJSON() Call {
	if c.Body != "" {
		headers := map[string]string{"Content-Type": "application/json"}
		maps.Copy(headers, c.Headers)
		c.Headers = headers
	}
	return c
}

// Model gives the model that a cell's requests name: the cell's own choice, or the first that its target lists.
func (p *Pool) Model(ctx context.Context, server *Instance, request plan.Request) (string, error) {
	// What Identify kept is fit for the lock, and may not be the name any more.
	if model := cmp.Or(request.OpenAI.Model, server.about["model"]); model != "" && !secret.Masked(model) {
		return model, nil
	}
	path := apiRoot(request) + "/models"
	list, err := server.Ask(ctx, Call{Method: http.MethodGet, Path: path, Headers: Reveal(request.Headers, p.Expand)})
	model := gjson.GetBytes(list, "data.0.id").String()
	if err == nil && model == "" {
		err = errors.New("it lists none")
	}
	if err == nil {
		return model, nil
	}
	const remedy = "check the address and the key, or set the request's model"
	return "", fmt.Errorf("ask %s for its models at %s: %w; %s", server.Name(), path, err, remedy)
}

// Identify asks an OpenAI-style or KServe server what it is. It gives nil, and no error, if the server does not say.
func (p *Pool) Identify(ctx context.Context, server *Instance, request plan.Request) (*record.ServerVersion, error) {
	get := func(path string) gjson.Result {
		body, _ := server.Ask(ctx, Call{Method: http.MethodGet, Path: path, Headers: Reveal(request.Headers, p.Expand)})
		return gjson.ParseBytes(body)
	}
	text := func(value gjson.Result) string {
		clean := p.Executor.Scrubber.String(value.Str)
		return strings.ToValidUTF8(clean[:min(len(clean), 500)], "")
	}
	said := record.ServerVersion{Provision: server.Name(), Index: server.order.Index}
	var model gjson.Result
	if !request.Traits().Tensors {
		model = get(apiRoot(request) + "/models").Get("data.0")
		said.Model, said.Software = text(model.Get("id")), text(model.Get("owned_by"))
		for _, route := range versionRoutes {
			said.Version = text(get(route.path).Get(route.field))
			if said.Version != "" {
				said.Software = cmp.Or(route.software, said.Software)
				break
			}
		}
	} else if self := get("/v2"); self.Get("name").Str == "assay" { // the encoder, whose weights may be random
		model = get(engine.AboutPath)
		said.Model, said.Software, said.Version = text(model.Get("model")), "assay", text(self.Get("version"))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	about := map[string]string{"software": said.Software, "version": said.Version, "model": said.Model}
	maps.DeleteFunc(about, func(_, value string) bool { return value == "" })
	if len(about) == 0 {
		return nil, nil
	}
	if model.Get(engine.AboutSynthetic).Bool() {
		about[engine.AboutSynthetic] = "true"
	}
	maps.Copy(about, server.about)
	server.about = about
	return &said, nil
}

// StreamHeaders gives the headers for streamed requests to a server that Identify has asked.
func (s *Instance) StreamHeaders() map[string]string {
	headers := map[string]string{}
	// llama-server announces keep-alive and then closes the connection after each stream,
	// which loses a request sent just then.
	if s.about["software"] == LlamaCpp {
		headers["Connection"] = "close"
	}
	maps.Copy(headers, s.Headers)
	return headers
}

// completes asks for one real token, through whichever API the server has.
func (s *Instance) completes(ctx context.Context, address string) (err error) {
	// A server that lists no models may still need none named.
	list, _ := s.Call(ctx, address, Call{Method: http.MethodGet, Path: "/v1/models"})
	model, _ := json.Marshal(gjson.GetBytes(list, "data.0.id").String())
	for _, api := range [][2]string{
		{"/v1/completions", `"prompt": "Ready", "max_tokens": 1`},
		{"/v1/chat/completions", `"messages": [{"role": "user", "content": "Ready"}], "max_tokens": 1`},
		{"/v1/chat/completions", `"messages": [{"role": "user", "content": "Ready"}], "max_completion_tokens": 16`},
	} {
		var reply []byte
		body := fmt.Sprintf(`{"model": %s, %s}`, model, api[1])
		reply, err = s.Call(ctx, address, Call{Method: http.MethodPost, Path: api[0], Body: body}.asJSON())
		if err != nil {
			continue
		}
		if len(reply) > 0 && !gjson.GetBytes(reply, "error").IsObject() {
			return nil
		}
		err = errors.New("the reply is empty or an error")
	}
	return fmt.Errorf("a completion failed: %w", err)
}
