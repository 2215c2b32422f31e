package openai

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"assay/internal/record"
)

const (
	role   = `{"choices":[{"delta":{"role":"assistant","content":""},"finish_reason":null}],"usage":null,"error":null}`
	finish = `{"choices":[{"delta":{},"finish_reason":"length"}]}`
	done   = "[DONE]"
)

func delta(members string) string { return `{"choices":[{"index":0,"delta":{` + members + `}}]}` }

func say(text string) string { return delta(fmt.Sprintf(`"content":%q`, text)) }

func total(output int) string { return counted(`{"choices":[]}`, output) }

func counted(event string, output int) string {
	return fmt.Sprintf(`%s,"usage":{"prompt_tokens":9,"completion_tokens":%d}}`, strings.TrimSuffix(event, "}"), output)
}

func stream(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

// result is all that a reply gives, but its times.
type result struct {
	Chunks                   string // the kinds, each with any count of tokens
	Input, Output            string // with a ~ if estimated
	Cached                   int64
	Text, Finish, Err, Words string
}

func read(pieces ...string) (result, *record.Exchange) {
	var r Reply
	var err error
	r.Reset(Keep{Generated: true})
	for i := 0; i < len(pieces) && err == nil; i++ {
		err = r.Feed([]byte(pieces[i]), Arrival{Time: int64(i), Read: uint64(i)})
	}
	if err == nil {
		err = r.Verdict()
	}
	x := record.NewExchange()
	x.AskedInput = 8
	r.Fill(x)
	var chunks []string
	for _, chunk := range x.Chunks {
		chunks = append(chunks, strings.TrimSuffix(fmt.Sprint(record.ChunkKindNames[chunk.Kind], "=", chunk.Tokens), "=-1"))
	}
	mark := map[bool]string{true: "~"}
	got := result{
		Chunks: strings.Join(chunks, " "), Input: fmt.Sprint(mark[x.InputEstimated], x.InputTokens), Output: fmt.Sprint(mark[x.OutputEstimated], x.OutputTokens),
		Cached: max(x.CachedTokens, 0), Text: string(r.Generated()), Finish: x.FinishReason, Words: x.ServerError,
	}
	if err != nil {
		got.Err = err.Error()
	}
	return got, x
}

var replies = map[string]struct {
	body string
	want result
}{
	"spaces and wide characters": {
		": hello\n\nevent: ping\ndata: 12:00\n\n" + stream(role, say(" "), say(" é😀\n"), `{"choices":[{"delta":{"content":"\ud83d\ude00"}}]}`, finish, total(7), done),
		result{Chunks: "comment comment empty content content content finish usage done", Input: "9", Output: "7", Text: "  é😀\n😀", Finish: "length"},
	},
	"no usage": {
		stream(say(" "), say(" "), finish),
		result{Chunks: "content content finish", Input: "~8", Output: "~2", Text: "  ", Finish: "length"},
	},
	"usage of zeros": {
		stream(say("a"), finish, `{"usage":{"prompt_tokens":0,"completion_tokens":0}}`),
		result{Chunks: "content finish usage", Input: "~8", Output: "~1", Text: "a", Finish: "length"},
	},
	"usage that is no count": {
		stream(say("a"), finish, `{"usage":{"prompt_tokens":1e99,"completion_tokens":-3}}`),
		result{Chunks: "content finish usage", Input: "~8", Output: "~1", Text: "a", Finish: "length"},
	},
	"running usage": {
		stream(counted(role, 0), counted(say("a"), 4), counted(say(""), 5), counted(say("b"), 7), counted(finish, 8), total(8)),
		result{Chunks: "empty=0 content=4 empty=1 content=2 finish=1 usage", Input: "9", Output: "8", Text: "ab", Finish: "length"},
	},
	"usage on the last text alone": {
		stream(`{"choices":[{"text":"a"}]}`, counted(`{"choices":[{"text":"b","finish_reason":"stop"}],"timings":{"cache_n":3}}`, 5)),
		result{Chunks: "content content", Input: "9", Output: "5", Cached: 3, Text: "ab", Finish: "stop"},
	},
	"token ids": {
		stream(`{"choices":[{"text":"a","token_ids":[1,2,3]}]}`, `{"choices":[{"text":"b","token_ids":[4],"finish_reason":"stop"}]}`),
		result{Chunks: "content=3 content=1", Input: "~8", Output: "~4", Text: "ab", Finish: "stop"},
	},
	"reasoning by each name": {
		stream(delta(`"reasoning":"a"`), delta(`"content":null,"reasoning_content":"b"`), delta(`"reasoning":"c","reasoning_content":"c"`), say("d"), finish),
		result{Chunks: "reasoning reasoning reasoning content finish", Input: "~8", Output: "~4", Text: "abcd", Finish: "length"},
	},
	"a tool call alone": {
		stream(delta(`"tool_calls":[]`), delta(`"tool_calls":[{"id":"r4nd","function":{"name":"f"}}]`), delta(`"tool_calls":[{"function":{"arguments":"{}"}}]`), finish),
		result{Chunks: "empty tool_call tool_call finish", Input: "~8", Output: "~2", Text: "f{}", Finish: "length"},
	},
	"an error and the end marker": {
		stream(say("a"), `{"error":{"message":"out of memory"}}`, done),
		result{Chunks: "content error done", Input: "~8", Output: "~1", Text: "a", Err: "stream: error event", Words: "out of memory"},
	},
	"a flat error after the finish": {
		stream(finish, `{"object":"error","message":"no"}`),
		result{Chunks: "finish error", Input: "~8", Output: "~0", Finish: "length", Err: "stream: error event", Words: "no"},
	},
	"an error by its type": {
		"event: error\ndata: overloaded\n\n",
		result{Chunks: "error", Input: "~8", Output: "~0", Err: "stream: error event", Words: "overloaded"},
	},
	"an abort": {
		stream(`{"choices":[{"finish_reason":"abort"}]}`, done),
		result{Chunks: "finish done", Input: "~8", Output: "~0", Finish: "abort", Err: "stream: aborted by the server"},
	},
	"the end marker alone": {
		stream(say("a"), done),
		result{Chunks: "content done", Input: "~8", Output: "~1", Text: "a", Err: "stream: no finish reason"},
	},
	"broken JSON": {
		stream(`{"choices":[`, finish),
		result{Chunks: "error", Input: "~8", Output: "~0", Err: "stream: event is not a JSON object", Words: `{"choices":[`},
	},
	"no stream": {`{"detail":"Not Found"}`, result{Input: "-1", Output: "-1", Err: "reply: not an event stream", Words: "Not Found"}},
}

func TestRepliesGiveTheSameResultInEveryFormAndAtEverySplit(t *testing.T) {
	for name, reply := range replies {
		for _, form := range []*strings.Replacer{
			strings.NewReplacer(), strings.NewReplacer("\n", "\r\n"), strings.NewReplacer("\n", "\r", "data: ", "data:"),
		} {
			body := form.Replace(reply.body)
			for at := range len(body) + 1 {
				if got, _ := read(body[:at], body[at:]); got != reply.want {
					t.Fatalf("%s, split at %d (-want +got):\n%s", name, at, cmp.Diff(reply.want, got))
				}
			}
		}
	}
}

func TestAnEventHasTheTimeOfItsEndAndSaysIfItSharedARead(t *testing.T) {
	_, x := read("data: ", say("a")+"\n\n"+stream(say("b"))+"data", ": "+finish+"\n", "\n")
	want := []record.Chunk{
		{Time: 1, Tokens: record.Unknown, Bytes: 1, Shared: true}, {Time: 1, Tokens: record.Unknown, Bytes: 1},
		{Time: 3, Tokens: record.Unknown, Kind: record.ChunkFinish},
	}
	if diff := cmp.Diff(want, x.Chunks); diff != "" {
		t.Error(diff)
	}
}

func TestRandomRepliesKeepTheirTextAndCounts(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		want, events, tokens := result{Input: "9", Finish: "length"}, []string{}, 0
		for range 1 + random.IntN(20) {
			text, size := strings.Repeat([]string{" ", "é", `"`, "\n", "data: "}[random.IntN(5)], 1+random.IntN(3)), 1+random.IntN(5)
			tokens += size
			events = append(events, counted(say(text), tokens))
			want.Text, want.Chunks = want.Text+text, want.Chunks+fmt.Sprintf("content=%d ", size)
		}
		want.Chunks, want.Output = want.Chunks+"finish", fmt.Sprint(tokens)
		var pieces []string
		for body := stream(append(events, finish)...); body != ""; {
			n := min(random.IntN(300), len(body))
			pieces, body = append(pieces, body[:n]), body[n:]
		}
		if got, _ := read(pieces...); got != want {
			t.Fatalf("seed %d (-want +got):\n%s", seed, cmp.Diff(want, got))
		}
	}
}

func FuzzReply(f *testing.F) {
	for _, reply := range replies {
		f.Add(reply.body, uint16(40))
	}
	f.Fuzz(func(t *testing.T, body string, at uint16) {
		cut := min(int(at), len(body))
		whole, x := read(body)
		if split, _ := read(body[:cut], body[cut:]); split != whole {
			t.Fatal(cmp.Diff(whole, split))
		}
		if whole.Err == "" && (x.FinishReason == "" || x.OutputTokens < 0 || strings.Contains(whole.Chunks, "error")) {
			t.Fatalf("%+v counts as a success", whole)
		}
		if !utf8.ValidString(x.ServerError+x.FinishReason) || len(x.ServerError) > 3*maxComplaint {
			t.Fatalf("%+v cannot be stored", whole)
		}
	})
}

func TestAStreamThatNeverEndsIsCutOff(t *testing.T) {
	var r Reply
	r.Reset(Keep{})
	if err := r.Feed([]byte(strings.Repeat(":\n", maxEvents+1)), Arrival{}); !errors.Is(err, errTooManyEvents) {
		t.Errorf("got %v", err)
	}
	if r.Reset(Keep{}); r.Held() > maxIdle {
		t.Errorf("%d bytes are still held", r.Held())
	}
}

func TestDeepNestingIsRefusedWithoutRecursion(t *testing.T) {
	if got, _ := read(stream(`{"a":` + strings.Repeat("[", 4<<20))); got.Err != errNotJSON.Error() {
		t.Errorf("got %q", got.Err)
	}
}

func TestALongComplaintIsNotCutInsideAWord(t *testing.T) {
	words := strings.Repeat("x", maxComplaint-10)
	if got := Complaint([]byte(words + " sk-secret-key-123")); got != words+"…" {
		t.Errorf("it ends in %q", got[len(words):])
	}
}

func BenchmarkEvent(b *testing.B) {
	event := []byte(stream(counted(`{"id":"chatcmpl-1f0e","object":"chat.completion.chunk","created":1798195629,"model":"scripted",`+
		`"choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}]}`, 5)))
	var r Reply
	for i := 0; b.Loop(); i++ {
		if i%1000 == 0 {
			r.Reset(Keep{})
		}
		if err := r.Feed(event, Arrival{}); err != nil {
			b.Fatal(err)
		}
	}
}
