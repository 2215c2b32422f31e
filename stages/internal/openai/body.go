// Package openai speaks the streamed chat and completions APIs: it writes a request's body, and
// turns the events of a reply into chunks, counts and an outcome. It does no I/O.
package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/stages/internal/workload"
)

// Path gives the usual route of an API.
func Path(api string) string {
	if api == plan.APICompletions {
		return "/v1/completions"
	}
	return "/v1/chat/completions"
}

// Ask is what one request asks for.
type Ask struct {
	API, Model   string
	Messages     []workload.Message
	OutputTokens int64
	// Exact asks for just that many tokens. Without it, the body has only members of OpenAI's own API.
	Exact bool
	Extra Extra
}

// Extra holds members that replace those of a body. A null one removes its namesake.
type Extra map[string]json.RawMessage

// Over adds a row's own members. Where both have one, the pipeline's wins.
func (e Extra) Over(row map[string]json.RawMessage) Extra {
	if len(row) == 0 {
		return e
	}
	both := maps.Clone(row)
	maps.Copy(both, e)
	return both
}

// ParseExtra reads a JSON object, or nothing. Its error does not quote the text, which may hold a secret.
func ParseExtra(text string) (Extra, error) {
	var extra Extra
	if text != "" && json.Unmarshal([]byte(text), &extra) != nil {
		return nil, fault.BadInputf("the request's extra_body is not a JSON object")
	}
	return extra, nil
}

// Length gives the number of tokens that the body asks for, which an extra member may have changed.
func (a Ask) Length() int64 {
	for _, name := range []string{"max_completion_tokens", "max_tokens"} {
		var limit int64
		if member, set := a.Extra[name]; set && json.Unmarshal(member, &limit) == nil && limit > 0 {
			return limit
		}
	}
	return cmp.Or(max(a.OutputTokens, 0), plan.DefaultOutputTokens)
}

// Write adds the request's body to a buffer. Equal asks give equal bytes.
func (a Ask) Write(to *bytes.Buffer) error {
	options := map[string]bool{"include_usage": true}
	// Servers' own defaults for the temperature and the length differ, so both are always sent.
	body := map[string]any{"model": a.Model, "stream": true, "stream_options": options, "temperature": 0, "max_tokens": a.Length()}
	if a.API == plan.APICompletions {
		contents := make([]string, len(a.Messages))
		for i, message := range a.Messages {
			contents[i] = message.Content
		}
		body["prompt"] = strings.Join(contents, "\n\n")
	} else {
		body["messages"] = workload.Chat(a.Messages)
	}
	if a.Exact {
		body["ignore_eos"], body["min_tokens"], options["continuous_usage_stats"] = true, a.Length(), true
	}
	for name, member := range a.Extra {
		body[name] = member
	}
	maps.DeleteFunc(body, func(name string, _ any) bool { return string(a.Extra[name]) == "null" })

	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return err
	}
	to.Truncate(to.Len() - len("\n"))
	return nil
}
