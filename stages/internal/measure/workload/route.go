package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/plan"
)

// counter gives the number of tokens of a text.
type counter func(text string) (int, error)

// probeText is what a route is tried with, and stands for the prompt in a rendered template.
const probeText = "the quick answer"

// templateMembers are the members of a request's body that change how many tokens a prompt becomes.
var templateMembers = []string{
	"chat_template", "chat_template_kwargs", "add_generation_prompt", "continue_final_message", "add_special_tokens",
	"tools", "reasoning_effort",
}

type object = map[string]any

// routes asks a target how it counts. Nothing is assumed of a route until it has given tokens, since
// servers answer 200 to members that they do not know.
type routes struct {
	ctx    context.Context
	server Server
	cell   *plan.Cell
	common object
}

func newRoutes(ctx context.Context, cell *plan.Cell, model string, server Server) *routes {
	r := &routes{ctx, server, cell, object{}}
	if model != "" {
		r.common["model"] = model
	}
	for _, name := range append([]string{"model"}, templateMembers...) {
		if value := gjson.Get(cell.Request.OpenAI.ExtraBody.Reveal(), name); value.Type != gjson.Null {
			r.common[name] = json.RawMessage(value.Raw)
		}
	}
	return r
}

func (r *routes) post(path string, members object, field string) (gjson.Result, error) {
	body := maps.Clone(r.common)
	maps.Copy(body, members)
	encoded, err := json.Marshal(body)
	if err != nil {
		return gjson.Result{}, err
	}
	reply, err := r.server(r.ctx, http.MethodPost, path, encoded)
	if err != nil {
		return gjson.Result{}, fmt.Errorf("POST %s: %w", path, err)
	}
	return gjson.GetBytes(reply, field), nil
}

func (r *routes) counter(path, field string, members func(text string) object) counter {
	return func(text string) (int, error) {
		count, err := r.post(path, members(text), field)
		if err == nil && count.Int() <= 0 {
			err = fmt.Errorf("POST %s: the reply counts no tokens", path)
		}
		return int(count.Int()), err
	}
}

func works(count counter) bool {
	_, err := count(probeText)
	return err == nil
}

func asPrompt(text string) object { return object{"prompt": text} }
func asChat(text string) object   { return object{"messages": userSays(text)} }

// find gives counters of a completion's prompt, and of a prompt as the cell sends it. Either is nil if no route tells.
func (r *routes) find() (plain, whole counter) {
	if r.server == nil {
		return nil, nil
	}
	for _, route := range []struct {
		path    string
		members func(string) object
	}{
		{"/tokenize", asPrompt}, // vLLM
		{"/tokenize", func(text string) object { return object{"content": text, "add_special": true} }}, // llama-server
		{"/v1/tokenize", asPrompt}, // SGLang
	} {
		plain = r.counter(route.path, "tokens.#", route.members)
		if !works(plain) {
			continue
		}
		if !plan.HasChatTemplate(r.cell.Request.OpenAI.API) {
			return plain, plain
		}
		whole = r.counter(route.path, "tokens.#", asChat)
		if works(whole) {
			return plain, whole
		}
		return plain, r.templated(plain)
	}
	return nil, nil
}

// templated has llama-server render its chat template once, and counts texts inside it.
func (r *routes) templated(plain counter) counter {
	rendered, err := r.post("/apply-template", asChat(probeText), "prompt")
	before, after, found := strings.Cut(rendered.Str, probeText)
	if err != nil || !found {
		return nil
	}
	return func(text string) (int, error) { return plain(before + text + after) }
}

// byUsage counts a prompt by sending it as the cell would, which shows in the server's counters.
func (r *routes) byUsage(text string) (int, error) {
	request := r.cell.Request
	path := cmp.Or(request.Path.Reveal(), plan.APIPaths[request.OpenAI.API])
	return r.counter(path, "usage.prompt_tokens", func(text string) object {
		if request.Traits().Batches {
			return object{"input": []string{text}}
		}
		return object{"messages": userSays(text), "max_tokens": 1, "temperature": 0}
	})(text)
}
