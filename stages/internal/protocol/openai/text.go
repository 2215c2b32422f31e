package openai

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"assay/internal/record"
)

// Keep says which of a reply's text is wanted.
type Keep struct {
	Answer    bool // the content past any reasoning, and the tool calls
	Generated bool // reasoning, content and tool calls, as they came
}

// ToolCall is one whole call that a reply makes.
type ToolCall struct{ ID, Name, Arguments string }

// maxScanned is how much content is searched for the end of its reasoning, when nobody wants the text.
const maxScanned = 1 << 20

// maxFirst bounds the text that a tokenizer is given to count.
const maxFirst = 4 << 10

// text gathers what the first choice of a reply says.
type text struct {
	keep Keep
	// content is always gathered, since only the whole shows how much of it is reasoning.
	// ends has its size after each event of that kind.
	content   []byte
	ends      []int32
	generated []byte
	calls     []byte // the JSON lists of the calls' parts, one after another
	// first is the text of the first event that has any, and events counts those.
	first  []byte
	events int64
	// parsed is set if the server sends its reasoning apart, so that a tag in the content is only text.
	parsed bool
}

func (t *text) reset(keep Keep) {
	*t = text{
		keep: keep, content: emptied(t.content, 1), ends: emptied(t.ends, 4), generated: emptied(t.generated, 1),
		calls: emptied(t.calls, 1),
		first: emptied(t.first, 1),
	}
}

func (t *text) held() int {
	return cap(t.content) + 4*cap(t.ends) + cap(t.generated) + cap(t.calls) + cap(t.first)
}

func (t *text) add(e *event) error {
	if e.kind.CarriesTokens() {
		if t.events == 0 && e.bytes <= maxFirst {
			t.first = append(t.first, e.reasoning+e.content+e.toolCall...)
		}
		t.events++
	}
	t.parsed = t.parsed || e.reasoning != ""
	if e.kind == record.ChunkContent && (t.keep != Keep{} || len(t.content)+len(e.content) <= maxScanned) {
		t.content = append(t.content, e.content...)
		t.ends = append(t.ends, int32(len(t.content)))
	}
	if t.keep.Answer {
		t.calls = append(t.calls, e.calls...)
	}
	if t.keep.Generated {
		t.generated = append(t.generated, e.reasoning...)
		t.generated = append(t.generated, e.content...)
		t.generated = append(t.generated, e.toolCall...)
	}
	if max(len(t.content), len(t.generated), len(t.calls)) > maxText {
		return errTooMuchText
	}
	return nil
}

// tags enclose reasoning in the content of a server that has no parser for it.
type tags struct{ open, close []byte }

var thinkTags = []tags{
	{[]byte("<think>"), []byte("</think>")},
	{[]byte("[THINK]"), []byte("[/THINK]")},
	{[]byte("<seed:think>"), []byte("</seed:think>")},
	{[]byte("◁think▷"), []byte("◁/think▷")},
	{[]byte("<thought>"), []byte("</thought>")},
}

// thought finds the reasoning that the content starts with.
// It gives its tags, and where the answer starts: 0 if there is no reasoning.
func (t *text) thought() (found tags, answerAt int) {
	if t.parsed {
		return tags{}, 0
	}
	start := bytes.TrimLeftFunc(t.content, unicode.IsSpace)
	for _, pair := range thinkTags {
		before, answer, closed := bytes.Cut(start, pair.close)
		// A chat template may end with the opening tag, so that the reply has only the closing one.
		if bytes.HasPrefix(start, pair.open) || (closed && !bytes.Contains(before, pair.open)) {
			return pair, len(t.content) - len(bytes.TrimLeftFunc(answer, unicode.IsSpace))
		}
	}
	return tags{}, 0
}

// markReasoning changes the kind of the content that holds nothing of the answer.
func (t *text) markReasoning(chunks []record.Chunk) {
	_, answerAt := t.thought()
	ends := t.ends
	for i := 0; answerAt > 0 && len(ends) > 0 && int(ends[0]) <= answerAt; i++ {
		if chunks[i].Kind == record.ChunkContent {
			chunks[i].Kind = record.ChunkReasoning
			ends = ends[1:]
		}
	}
}

// Answer gives the content past any reasoning, if it was kept. It lasts until Reset.
func (r *Reply) Answer() []byte {
	if !r.text.keep.Answer {
		return nil
	}
	_, answerAt := r.text.thought()
	return r.text.content[answerAt:]
}

// Generated gives all the text, if it was kept. It has no think tags, as if the server had parsed them.
// It lasts until Reset.
func (r *Reply) Generated() []byte {
	all := r.text.generated
	if found, answerAt := r.text.thought(); answerAt > 0 {
		all = bytes.Replace(all, found.open, nil, 1)
		all = bytes.Replace(all, found.close, nil, 1)
	}
	return all
}

// ToolCalls gives the reply's calls, if its answer was kept.
func (r *Reply) ToolCalls() []ToolCall {
	var calls []ToolCall
	var indices []int64
	var arguments [][]string
	gjson.ForEachLine(string(r.text.calls), func(list gjson.Result) bool {
		eachElement(list, func(part gjson.Result) {
			index, id := part.Get("index").Int(), part.Get("id").Str
			at := len(indices) - 1
			for at >= 0 && indices[at] != index {
				at--
			}
			// Some servers give every call the same index, and tell them apart by id.
			if at < 0 || (id != "" && id != calls[at].ID && calls[at].ID != "") {
				at = len(calls)
				calls, indices, arguments = append(calls, ToolCall{}), append(indices, index), append(arguments, nil)
			}
			if calls[at].ID == "" {
				calls[at].ID = id
			}
			if name := part.Get("function.name").Str; name != calls[at].Name {
				calls[at].Name += name
			}
			arguments[at] = append(arguments[at], part.Get("function.arguments").Str)
		})
		return len(calls) < maxCalls
	})
	for i := range calls {
		calls[i].Arguments = strings.Join(arguments[i], "")
	}
	return calls
}

// maxCalls keeps a reply that never stops calling from taking quadratic time.
const maxCalls = 1 << 10
