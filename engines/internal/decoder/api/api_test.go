package api

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"assay/engines/internal/decoder/model"
	"assay/engines/internal/decoder/runner"
	"assay/engines/internal/decoder/text"
)

const (
	end        = 0
	vocabulary = 512
)

// byteTokens gives raw bytes, as a real tokenizer may.
type byteTokens struct{ text.Tokenizer }

func (byteTokens) Piece(id int) string { return string([]byte{byte(id)}) }
func (byteTokens) Special(id int) bool { return id == end }

// parrot says "hé, you" and ends, over and over, starting after any prompt. Its second choice is "!".
type parrot struct {
	model.Backend // the runner only runs and closes it
	// gate, if set, is read before each step, and gives its error.
	gate  chan error
	steps atomic.Int64
}

func (p *parrot) Close() error { return nil }

func (p *parrot) Run(step model.Step) (tokens []int32, err error) {
	if p.gate != nil {
		err = <-p.gate
	}
	p.steps.Add(1)
	const saying = "hé, you\x00"
	for i, span := range slices.Concat(step.Decode, step.Prefill) {
		next := saying[0]
		if i < len(step.Decode) {
			next = saying[(strings.IndexByte(saying, byte(span.Tokens[0]))+1)%len(saying)]
		}
		tokens = append(tokens, int32(next))
		if span.Logits != nil {
			span.Logits[next], span.Logits['!'] = 2, 1
		}
	}
	return tokens, err
}

type served struct {
	*testing.T
	*httptest.Server
	service *Service
}

// serve has a clock on which each step takes a second.
func serve(t *testing.T, backend *parrot, batch int) served {
	language := text.Synthetic(vocabulary)
	language.Tokenizer, language.EOS = byteTokens{language.Tokenizer}, []int{end}
	limits := model.Limits{Pages: 1 << 12, Batch: batch, Chunk: 16, Context: 1 << 14}
	service := &Service{
		Model: "parrot", Aliases: []string{"polly"}, Context: limits.Context, Vocabulary: vocabulary,
		Language: language,
		Runner: runner.Start(backend, limits, vocabulary, true, func() time.Time {
			return time.Unix(backend.steps.Load(), 0)
		}),
	}
	s := served{t, httptest.NewServer(service.Handler()), service}
	t.Cleanup(func() {
		if backend.gate != nil {
			close(backend.gate)
		}
		_ = service.Runner.Close()
		s.Close()
	})
	return s
}

// call gives the status and the body, with a stream's events as a JSON list.
func (s served) call(ctx context.Context, method, path, body string) (int, string) {
	request, _ := http.NewRequestWithContext(ctx, method, s.URL+path, strings.NewReader(body))
	reply, err := s.Client().Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	all, _ := io.ReadAll(reply.Body)
	if events, ok := strings.CutSuffix(string(all), "\n\ndata: [DONE]\n\n"); ok &&
		reply.Header.Get("Content-Type") == "text/event-stream" {
		return reply.StatusCode, "[" + strings.ReplaceAll(strings.TrimPrefix(events, "data: "), "\n\ndata: ", ",") + "]"
	}
	return reply.StatusCode, string(all)
}

func (s served) want(path, body, query, want string) {
	s.Helper()
	if status, reply := s.call(s.Context(), "POST", path, body); status != 200 || gjson.Get(reply, query).Raw != want {
		s.Errorf("%s gave %d %s\n%s is %s, want %s", body, status, reply, query, gjson.Get(reply, query).Raw, want)
	}
}

// await waits until the metrics have these lines.
func (s served) await(lines ...string) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		_, metrics := s.call(s.Context(), "GET", "/metrics", "")
		missing := slices.IndexFunc(lines, func(line string) bool {
			return !strings.Contains(metrics, "\ndecoder_"+line+"\n")
		})
		if missing < 0 {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("%s is not in:\n%s", lines[missing], metrics)
		}
	}
}

const (
	completions = "/v1/completions"
	chats       = "/v1/chat/completions"
	hello       = `"messages": [{"role": "user", "content": "12"}]`
)

func TestAReplyEndsWhereItIsAskedTo(t *testing.T) {
	s := serve(t, &parrot{}, 4)
	for members, want := range map[string]string{
		`"model": "polly", "temperature": 0, "n": 1, "top_p": 0.5, "tools": [],
			"logprobs": null`: `["hé, you","stop",9]`,
		`"max_tokens": 3`: `["hé","length",3]`,
		`"max_tokens": 9, "max_completion_tokens": 2`:                        `["h�","length",2]`,
		`"ignore_eos": true`:                                                 `["hé, youhé, yo","length",16]`,
		`"ignore_eos": true, "max_tokens": 10, "skip_special_tokens": false`: `["hé, you\u0000h","length",10]`,
		`"min_tokens": 8`:                                                    `["hé, you","stop",9]`,
		`"min_tokens": 9, "max_tokens": 10`:                                  `["hé, you!h","length",10]`,
		`"stop": ", y"`:                                                      `["hé","stop",6]`,
		`"stop": ["you?", "x"]`:                                              `["hé, you","stop",9]`,
		`"stop": ["é"], "min_tokens": 3, "ignore_eos": true`:                 `["hé, youh","stop",12]`,
		`"stop_token_ids": [44], "ignore_eos": true`:                         `["hé","stop",4]`,
	} {
		s.want(completions, `{"prompt": "12", `+members+`}`,
			"[choices.0.text,choices.0.finish_reason,usage.completion_tokens]", want)
	}
	s.await("requests_finished_total 11", "requests_cancelled_total 0", "requests_running 0")
}

func TestAStreamHasAnEventForEachTokenInWholeCharacters(t *testing.T) {
	s := serve(t, &parrot{}, 4)
	s.want(chats, `{"stream": true, "max_tokens": 4, `+hello+`}`,
		"[#.choices.0.delta,#.choices.0.finish_reason,#.usage,0.object]",
		`[[{"role":"assistant","content":"h"},{"content":""},{"content":"é"},`+
			`{"content":","}],[null,null,null,"length"],[],"chat.completion.chunk"]`)
	s.want(completions, `{"stream": true, "stream_options": {"include_usage": true}, "prompt": [1, 2], "stop": `+
		`"é,", "return_token_ids": true}`,
		"[#.choices.0.text,#.choices.0.token_ids.0,#.usage.total_tokens,4.choices]",
		`[["h","","",""],[104,195,169,44],[6],[]]`)
	s.want(chats, `{"stream": true, "stream_options": {"include_usage": true, "continuous_usage_stats": `+
		`true}, "max_tokens": 2, `+hello+`}`,
		"#.usage.completion_tokens", "[1,2,2]")
}

func TestTokenizeCountsWhatARequestIsChargedFor(t *testing.T) {
	s := serve(t, &parrot{}, 4)
	for _, c := range [][3]string{
		{completions, `"prompt": "12"`, "[49,50]"}, {completions, `"prompt": ["1\"["]`, "[49,34,91]"},
		{completions, `"prompt": [[7, 511]]`, "[7,511]"},
		{chats, hello, "[257,49,50,258]"},
		{chats, `"add_generation_prompt": false, "messages": [{"role": "developer", "content": [{"type": ` +
			`"text", "text": "1"}, {"type": "text", "text": "2"}]}]`, "[256,49,10,50]"},
	} {
		s.want("/tokenize", "{"+c[1]+"}", "tokens", c[2])
		s.want(c[0], "{"+c[1]+"}", "usage.prompt_tokens", gjson.Get(c[2], "#").Raw)
	}
	s.want("/detokenize", `{"tokens": [257, 195, 169]}`, "prompt", `"<|user|>é"`)
	s.want(chats, "{"+hello+"}", "[object,choices.0.message]",
		`["chat.completion",{"role":"assistant","content":"hé, you"}]`)
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	s := serve(t, &parrot{}, 4)
	refused := func(method, path, body string, status int, want string) {
		got, reply := s.call(t.Context(), method, path, body)
		if detail := gjson.Get(reply, "error"); got != status || !strings.Contains(detail.Get("message").Str, want) ||
			detail.Get("type").Str != "invalid_request_error" {
			t.Errorf("%.80s gave %d %s, want %q", body, got, reply, want)
		}
	}
	for members, want := range map[string]string{
		`"n": 2`: "leave n out, or set it to 1", `"temperature": 0.7`: "temperature",
		`"temperature": 1e999`: "temperature", `"logprobs": 0`: "logprobs", `"logprobs": true`: "logprobs",
		`"tools": [{}]`: "tools", `"response_format": {"type": "json_object"}`: "response_format",
		`"chat_template": "x"`: "chat_template",
		`"max_tokens": 0`:      "at least 1", `"max_tokens": 1.5`: "max_tokens cannot be a JSON number",
		`"max_tokens": 16384`:               "1 tokens and a reply of 16384 do not fit",
		`"max_tokens": 9223372036854775807`: "do not fit", `"min_tokens": 17`: "min_tokens", `"stop": ""`: "stop must",
		`"stop": [1]`: "stop must", `"stop_token_ids": [512]`: "0 to 511",
		`"prompt": ""`: "no tokens", `"prompt": null`: "prompt must", `"prompt": [-1]`: "token -1",
		`"prompt": [1, null]`: "token ids", `"prompt": ["a", "b"]`: "one prompt",
		`"prompt": "` + strings.Repeat("1", 1<<14) + `"`: "do not fit", `"x": `: "not a JSON object",
	} {
		refused("POST", completions, `{"prompt": "1", `+members+`}`, 400, want)
	}
	for messages, want := range map[string]string{
		`[]`: "at least one", `"hi"`: "messages cannot be a JSON string", `[{"role": "tool", "content": ""}]`: "role",
		`[{"role": "user"}]`: "content",
		`[{"role": "user", "content": [{"type": "image_url"}]}]`: "of the type text",
	} {
		refused("POST", chats, `{"messages": `+messages+`}`, 400, want)
	}
	refused("POST", completions, `{"model": "other"}`, 404, `only "parrot"`)
	refused("POST", completions, strings.Repeat(" ", maxBodyBytes+1), 413, "at most 32 MiB")
	refused("GET", completions, "", 405, "takes POST")
	refused("GET", "/props", "", 404, "no route")
}

func TestTheCacheShowsInUsageUntilItIsReset(t *testing.T) {
	s := serve(t, &parrot{}, 4)
	ask := func(members, cached string) {
		s.want(completions, fmt.Sprintf(`{"prompt": "%040d"%s}`, 0, members),
			"usage.prompt_tokens_details.cached_tokens", cached)
	}
	ask("", "0")
	ask("", "32")
	ask(`, "cache_salt": "x"`, "0")
	s.want("/reset_prefix_cache", "", "success", "true")
	ask("", "0")
	s.await("prompt_tokens_total 160", "cached_tokens_total 32", "generated_tokens_total 36", "kv_used_tokens 0")
}

func TestAClientThatLeavesGivesUpItsPlace(t *testing.T) {
	backend := &parrot{gate: make(chan error)}
	s := serve(t, backend, 1)
	ask := func(ctx context.Context, tokens int) {
		go s.call(ctx, "POST", completions,
			fmt.Sprintf(`{"prompt": "%020d", "max_tokens": %d, "cache_salt": "%[2]d"}`, 0, tokens))
	}
	running, leave := context.WithCancel(t.Context())
	ask(running, 9)
	s.await("requests_running 1")
	ask(running, 8)
	ask(t.Context(), 2)
	s.await("requests_waiting 2")
	leave()
	s.await("requests_cancelled_total 2", "requests_waiting 1")
	for range 4 { // the step under way, two chunks of the last prompt, and a decode step
		backend.gate <- nil
	}
	s.await("requests_finished_total 1", "requests_running 0", "generated_tokens_total 2", "queue_seconds_sum 1",
		"queue_seconds_count 2",
		"first_token_seconds_sum 2", "first_token_seconds_count 1", "batch_size_sum 1", "decode_step_seconds_sum 1",
		"prefill_step_seconds_count 3")
}

// deaf is a client that never reads.
type deaf struct {
	httptest.ResponseRecorder
	ctx context.Context
}

func (d *deaf) Write([]byte) (int, error) {
	<-d.ctx.Done()
	return 0, d.ctx.Err()
}

func (d *deaf) WriteString(string) (int, error) { return d.Write(nil) }

func TestASlowClientHoldsUpNobody(t *testing.T) {
	s := serve(t, &parrot{}, 1)
	body := strings.NewReader(`{"prompt": "1", "stream": true, "ignore_eos": true, "max_tokens": 5000}`)
	go s.service.Handler().ServeHTTP(&deaf{ctx: t.Context()},
		httptest.NewRequestWithContext(t.Context(), "POST", completions, body))
	s.await("generated_tokens_total 5000")
	s.want(completions, `{"prompt": "1"}`, "usage.completion_tokens", "9")
}

func TestTokensGoOutAsTheyComeAndAFailureReachesEveryClient(t *testing.T) {
	backend := &parrot{gate: make(chan error, 1)}
	s := serve(t, backend, 1)
	backend.gate <- nil
	reply, err := s.Client().Post(s.URL+completions, "", strings.NewReader(`{"prompt": "1", "stream": true}`))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	events := bufio.NewReader(reply.Body)
	if first, _ := events.ReadString('\n'); !strings.Contains(first, `"text":"h"`) {
		t.Error(first)
	}
	go func() {
		s.await("requests_waiting 1")
		backend.gate <- errors.New("fell off the bus")
	}()
	for range 2 { // one that waits, and one that comes too late
		if status, body := s.call(t.Context(), "POST", completions, `{"prompt": "1"}`); status != 503 ||
			!strings.Contains(body, "off the bus") {
			t.Error(status, body)
		}
	}
	if rest, _ := io.ReadAll(events); !strings.Contains(string(rest),
		`off the bus","param":null,"type":"server_error"}}`+"\n\ndata: [DONE]") {
		t.Errorf("%s", rest)
	}
	<-s.service.Runner.Broken()
	if err := s.service.Runner.Close(); err == nil {
		t.Error("the failure is lost")
	}
}
