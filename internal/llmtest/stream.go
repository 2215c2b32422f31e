package llmtest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// reply is one request's answer under way.
type reply struct {
	server  *Server
	config  *Config
	w       http.ResponseWriter
	gone    <-chan struct{}
	request *Request
	chat    bool

	wantsUsage, runningUsage, wantsIDs bool

	tokens   []string
	finish   string
	firstDue time.Time
	timer    *time.Timer
	opening  string // what each event starts with
	buffer   []byte
	output   strings.Builder
}

func newReply(ctx context.Context, s *Server, w http.ResponseWriter, request *Request, body gjson.Result) *reply {
	r := &reply{server: s, config: &s.config, w: w, gone: ctx.Done(), request: request, chat: request.Messages != nil}
	r.firstDue = time.Now().Add(s.config.FirstToken +
		time.Duration(request.PromptTokens-request.CachedTokens)*s.config.PerPromptToken)
	r.wantsUsage = body.Get("stream_options.include_usage").Bool() && !s.config.NoUsage
	if s.config.Dialect != Llama {
		r.runningUsage = r.wantsUsage && body.Get("stream_options.continuous_usage_stats").Bool()
		r.wantsIDs = body.Get("return_token_ids").Bool()
	}
	kind := "text_completion"
	if r.chat {
		kind = "chat.completion.chunk"
	}
	r.opening = fmt.Sprintf(`data: {"id":%q,"object":%q,"created":%d,"model":%s,"choices":[`, request.ID(), kind,
		request.Received.Unix(), encode(s.config.Model))
	return r
}

func (r *reply) stream(fault Fault) {
	r.w.Header().Set("Content-Type", "text/event-stream")
	if r.config.Dialect != SGLang {
		r.write(nil)
	}
	failing := fault.Error || fault.Abort || fault.Silence
	if failing {
		r.tokens = r.tokens[:min(fault.After, len(r.tokens))]
	}
	// vLLM's last token brings the finish reason with it.
	joined := r.config.Dialect == VLLM && !failing && len(r.tokens) > 0
	if !r.sendTokens(joined) {
		return
	}
	switch {
	case fault.Silence:
		return
	case fault.Error:
		r.write([]byte("data: " +
			encode(r.server.errorObject(http.StatusInternalServerError, fault.Message, true)) + "\n\n"))
		if r.config.Dialect != Llama {
			r.write([]byte("data: [DONE]\n\n"))
		}
		return
	case fault.Abort:
		r.finish = "abort"
	}
	r.server.count(*r.request)
	r.end(joined)
}

// sendTokens reports whether the client stayed.
func (r *reply) sendTokens(withFinish bool) bool {
	defer func() { r.request.Output = r.output.String() }()
	if !r.config.EarlyRole && !r.waitUntil(r.firstDue) {
		return false
	}
	if r.chat {
		content := `""`
		if r.config.Dialect == Llama {
			content = "null"
		}
		r.write(r.event(`"delta":{"role":"assistant","content":`+content+"}", "", r.running()))
	}
	due := r.firstDue
	for group := range slices.Chunk(r.tokens, r.config.TokensPerEvent) {
		choice, finish := r.delta(strings.Join(group, "")), ""
		r.request.OutputTokens += len(group)
		if withFinish && r.request.OutputTokens == len(r.tokens) {
			finish = r.finish
		}
		if r.wantsIDs {
			choice += `,"token_ids":[` + strings.Repeat("7,", len(group)-1) + "7]"
		}
		event := r.event(choice, finish, r.running())
		if !r.waitUntil(due) {
			return false
		}
		r.request.Sent = append(r.request.Sent, time.Now())
		r.write(event)
		due = due.Add(r.config.Gap)
	}
	return true
}

func (r *reply) delta(text string) string {
	if r.chat && r.request.OutputTokens < r.config.ReasoningTokens {
		if r.config.Dialect == VLLM {
			return `"delta":{"reasoning":` + encode(text) + "}"
		}
		return `"delta":{"reasoning_content":` + encode(text) + "}"
	}
	r.output.WriteString(text)
	if r.chat {
		return `"delta":{"content":` + encode(text) + "}"
	}
	return `"text":` + encode(text)
}

func (r *reply) end(finished bool) {
	// llama-server's completions have their usage on the finish event, asked for or not.
	usageOnFinish := r.config.Dialect == Llama && !r.chat && !r.config.NoUsage
	if !finished {
		choice, usage := `"text":""`, r.running()
		if r.chat {
			choice = `"delta":{}`
		}
		if usageOnFinish {
			usage = r.usage(true)
		}
		r.write(r.event(choice, r.finish, usage))
	}
	if r.wantsUsage && !usageOnFinish && r.waitUntil(time.Now().Add(r.config.Tail)) {
		r.write(r.event("", "", r.usage(true)))
	}
	if r.waitUntil(time.Now().Add(r.config.Tail)) {
		_, _ = r.w.Write([]byte("data: [DONE]\n\n")) // it leaves with the body's end
	}
}

func (r *reply) running() string {
	if !r.runningUsage {
		return ""
	}
	return r.usage(false)
}

func (r *reply) usage(final bool) string {
	q := r.request
	text := `{"prompt_tokens":` + strconv.Itoa(q.PromptTokens) + `,"total_tokens":` +
		strconv.Itoa(q.PromptTokens+q.OutputTokens) +
		`,"completion_tokens":` + strconv.Itoa(q.OutputTokens)
	// SGLang leaves out a count of zero.
	if d := r.config.Dialect; final && !r.config.QuietCache &&
		(q.CachedTokens > 0 || d == Llama || (d == VLLM && r.config.PrefixCache)) {
		text += `,"prompt_tokens_details":{"cached_tokens":` + strconv.Itoa(q.CachedTokens) + "}"
	}
	return text + "}"
}

// event lays out an event from the members of its choice, if it has one. The bytes last until the next.
func (r *reply) event(choice, finish, usage string) []byte {
	b := r.buffer[:0]
	b = append(b, r.opening...)
	if choice != "" {
		b = append(append(append(b, `{"index":0,`...), choice...), `,"logprobs":null,"finish_reason":`...)
		if finish == "" {
			b = append(b, "null}"...)
		} else {
			b = append(strconv.AppendQuote(b, finish), '}')
		}
	}
	b = append(b, ']')
	if usage != "" {
		b = append(append(b, `,"usage":`...), usage...)
	}
	b = append(b, "}\n\n"...)
	r.buffer = b
	return b
}

// write leaves a failure to waitUntil, which sees that the client has gone.
func (r *reply) write(event []byte) {
	_, _ = r.w.Write(event)
	r.w.(http.Flusher).Flush()
}

// waitUntil reports whether the client stayed.
func (r *reply) waitUntil(due time.Time) bool {
	left := time.Until(due)
	switch {
	case left <= 0:
		select {
		case <-r.gone:
			return false
		default:
			return true
		}
	case r.timer == nil:
		r.timer = time.NewTimer(left)
	default:
		r.timer.Reset(left)
	}
	select {
	case <-r.timer.C:
		return true
	case <-r.gone:
		return false
	}
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
