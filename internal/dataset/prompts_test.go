package dataset

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgregory.net/rapid"

	"assay/internal/plan"
)

// sketch spells turns as "s:text u:text | u:text".
func sketch(turns [][]Message) string {
	var words []string
	for _, turn := range turns {
		for _, message := range turn {
			words = append(words, message.Role[:1]+":"+message.Content)
		}
		words = append(words, "|")
	}
	return strings.TrimSuffix(strings.Join(words, " "), " |")
}

func TestEachShapeOfPromptIsRecognised(t *testing.T) {
	for _, c := range []struct{ name, content, format, want string }{
		{"a.txt", "One, two; three \n", "prompts", "u:One, two; three"},
		{"a.txt", "Question, if I may\n", "prompts", "u:Question, if I may"},
		{"a.csv", "prompt,kind\ntext,question\n", "prompts", "u:text"},
		{"a.csv", "Saved by,me\nprompt,expected\nQ,A\n", "prompts", "u:Q"},
		{"a.txt", "Prompt\tExpected\nQ\tA\n", "prompts", "u:Q"},
		{"a.csv", "My prompts\n\nPROMPT\n\"One, two\"\n", "prompts", "u:One, two"},
		{"a.csv", "system,question\nS,Q\n", "prompts", "s:S u:Q"},
		{"a.csv", `messages` + "\n" + `"[{""role"":""user"",""content"":""Q""}]"`, "messages", "u:Q"},
		{"a.json", `["Q"]`, "prompts", "u:Q"},
		{"a.json", `{"prompts":["Q"]}`, "prompts", "u:Q"},
		{"a.json", `{"prompt":"[1, 2]"}`, "prompts", "u:[1, 2]"},
		{"a.json", `{"instruction":"I","input":"X","output":"Y"}`, "prompts", "u:I\n\nX"},
		{"a.json", `{"turns":["Q1","Q2"]}`, "messages", "u:Q1 | u:Q2"},
		{"a.json", `{"prompt":[{"role":"user","content":"Q"}]}`, "messages", "u:Q"},
		{"a.json", `{"messages":[{"Role":"User","content":[{"type":"text","text":"A"},{"type":"text","value":"B"}]}]}`,
			"messages", "u:A\nB"},
		{"a.json", `{"conversations":[{"from":"gpt","value":"hello"},{"from":"human","value":"Q"}]}`,
			"sharegpt", "u:Q"},
		{"a.json",
			`{"conversations":[{"from":"system","value":"S"},{"from":"human","value":"1"},{"from":"gpt","value":"a"},
			{"from":"human","value":"2"},{"from":"gpt","value":"b"},{"from":"human","value":"3"},{"from":"gpt",
			"value":"c"}]}`, "sharegpt", "s:S u:1 | u:2 | u:3"},
	} {
		set, err := Prompts(save(t, c.name, c.content), Want{Turns: true})
		if err != nil {
			t.Errorf("%s: %v", c.content, err)
		} else if got := sketch(set.Items[0].Turns); got != c.want || set.Format != c.format || set.Read != 1 {
			t.Errorf("%s: %q, %+v", c.content, got, set.Counts)
		}
	}
}

func TestSkippedRowsAreCountedByReason(t *testing.T) {
	const unusable = `{"messages":[]}
{"messages":[{"role":"assistant","content":"A"}]}
{"messages":[{"role":"user","content":null},{"role":"user","content":"Q"}]}
{"messages":[{"role":"narrator","content":"A"}]}
{"messages":[{"role":"user","content":"Q"},{"from":"function_call","value":"{}"}]}
{"messages":[{"role":"user","content":[{"type":"image"}]}]}
{"messages":"hello"}
{"prompt":" "}
{"prompt":"Q","max_tokens":0}
`
	want := Want{Turns: true, Length: true}
	set, err := Prompts(save(t, "a.jsonl", unusable+strings.Repeat(`{"prompt":"Q","max_tokens":"1,200"}`, 9)), want)
	if err != nil {
		t.Fatal(err)
	}
	set.Items = set.Items[:1]
	if diff := cmp.Diff(&Set{
		Counts: Counts{"prompts", 18, 9, map[string]int64{
			"no user turn": 2, "empty user turn": 1, "unknown role": 1, string(errForeignTools): 1,
			string(errForeignContent):         1,
			"conversation is not a JSON list": 1, "no prompt": 1, "no output tokens": 1,
		}},
		Requests: 9,
		Items:    []Item{{Row: 9, Turns: [][]Message{{{Role: "user", Content: "Q"}}}, OutputTokens: 1200}},
	}, set, cmp.AllowUnexported(Message{}, Set{})); diff != "" {
		t.Error(diff)
	}
	_, err = Prompts(save(t, "a.jsonl", unusable), want)
	refused(t, err, "a.jsonl: none of its 9 rows can be used (content not in OpenAI's form: 1, ")
	_, err = Prompts(save(t, "a.jsonl", unusable+strings.Repeat(`{"prompt":"Q"}`, 8)), want)
	refused(t, err, "a.jsonl: only 8 of its 17 rows can be used (content not in OpenAI's form: 1, ")
}

func TestABatchTakesNoRowWithoutText(t *testing.T) {
	request := &plan.OpenAI{Batch: 1, Prompt: plan.NewText("query: " + plan.RowColumn("text"))}
	set, err := Prompts(save(t, "a.csv", "id,text\n1,one\n2, \n3,three\n"),
		Want{Columns: []string{"text"}}.For(request))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(Counts{"table", 3, 2, map[string]int64{"no prompt": 1}}, set.Counts); diff != "" {
		t.Error(diff)
	}
}

func TestAnExpectedReplyFollowsTheFilesOwnHistory(t *testing.T) {
	set, err := Prompts(save(t, "a.jsonl",
		`{"expected":4,"messages":[{"role":"user","content":"1+1"},{"role":"assistant","content":"2"},
		{"role":"user","content":"2+2"},{"role":"assistant","content":"4"}]}`), Want{Turns: true, Expected: true})
	if err != nil || sketch(set.Items[0].Turns) != "u:1+1 a:2 u:2+2" || set.Items[0].Expected != "4" {
		t.Errorf("%+v, %v", set, err)
	}
}

func TestWhatADataSetLacksIsNamed(t *testing.T) {
	for _, c := range []struct {
		content string
		want    Want
		message string
	}{
		{`{"id":1}`, Want{Turns: true}, `no column holds a prompt: its columns are ["id"]`},
		{`{"id":1}`, Want{Expected: true}, `no column is named "expected"`},
		{"{\"id\":1}\n{\"other\":2}", Want{Columns: []string{"id"}}, `a.json:2: the row has no "id"`},
		{`{"prompt":"Q","output_tokens":1.5}`, Want{Length: true},
			`a.json:1: output_tokens: "1.5" is not a whole number`},
		{`[]`, Want{Turns: true}, "the file has no rows"},
	} {
		_, err := Prompts(save(t, "a.json", c.content), c.want)
		refused(t, err, c.message)
	}
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	defer func(set, requests, blocks int) {
		maxSetBytes, maxRequests, maxBlocks = set, requests, blocks
	}(maxSetBytes, maxRequests, maxBlocks)
	maxSetBytes, maxRequests, maxBlocks = 1<<20, 3, 4
	long := strings.Repeat("x", 100<<10)
	if _, err := Prompts(save(t, "a.json", strings.Repeat(`{"turns":["Q"],"unused":"`+long+`"}`, 20)),
		Want{Turns: true}); err != nil {
		t.Errorf("text that is not kept counts: %v", err)
	}
	defer func(held int) { MaxHeldBytes = held }(MaxHeldBytes)
	MaxHeldBytes = 300 << 10
	large := save(t, "a.txt", strings.Repeat(long+"\n", 20))
	set, err := Prompts(large, Want{Turns: true})
	if err != nil || set.Items != nil || set.Used != 20 || set.Item(19).Turns[0][0].Content != long {
		t.Errorf("a large data set is not read from disk: %v", err)
	}
	if err := set.Err(); err != nil {
		t.Error(err)
	}
	set.spill.file.Close()
	if item := set.Item(19); item.Turns != nil || set.Err() == nil ||
		!strings.Contains(set.Err().Error(), "temporary file") {
		t.Errorf("a row that cannot be read back gives the error %v", set.Err())
	}
	timed := `{"timestamp":0,"output_length":1,"text_input":"` + strings.Repeat(long, 4) + `"}` + "\n"
	_, err = Trace(save(t, "a.jsonl", strings.Repeat(timed, 3)), 0, chat)
	refused(t, err, "a.jsonl:3: the rows up to here take more than 1 MiB")
	_, err = Trace(save(t, "a.csv", burstHeader+strings.Repeat("1;2;3\n", 4)), 0, Want{})
	refused(t, err, "a.csv:5: more than 3 rows")
	_, err = Trace(save(t, "a.json", `{"timestamp":0,"input_length":5,"output_length":1,"hash_ids":[1,2,3,4,5]}`), 0,
		Want{})
	refused(t, err, "hash_ids: more than 4")
}

func TestEveryUserTurnIsKeptInOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var entries []map[string]string
		var said, kept []string
		for _, role := range rapid.SliceOf(rapid.SampledFrom([]string{"human", "gpt", "system"})).Draw(r, "roles") {
			text := "x" + rapid.String().Draw(r, "text")
			entries = append(entries, map[string]string{"from": role, "value": text})
			if role == "human" {
				said = append(said, text)
			}
		}
		content, _ := json.Marshal([]any{map[string]any{"conversations": entries}})
		set, err := Prompts(save(t, "a.json", string(content)), Want{Turns: true})
		if (err != nil) != (len(said) == 0) {
			r.Fatalf("%s: %v", content, err)
		} else if err != nil {
			return
		}
		for _, turn := range set.Items[0].Turns {
			for _, message := range turn {
				if message.Role != roleSystem {
					kept = append(kept, message.Content)
				}
			}
		}
		if !cmp.Equal(kept, said) {
			r.Fatalf("%s: kept %q", content, kept)
		}
	})
}

func addsUp(t *testing.T, counts Counts, kept int) {
	t.Helper()
	total := counts.Used
	for _, skipped := range counts.Skipped {
		total += skipped
	}
	if total != counts.Read || counts.Used != int64(kept) || kept == 0 {
		t.Errorf("%+v, with %d kept", counts, kept)
	}
}

func FuzzPrompts(f *testing.F) {
	fuzz(f, func(t *testing.T, path string) error {
		set, err := Prompts(path, Want{Turns: true, Length: true})
		if err == nil {
			addsUp(t, set.Counts, len(set.Items))
			for _, item := range set.Items {
				if !strings.Contains(sketch(item.Turns), "u:") {
					t.Errorf("%+v has no prompt", item)
				}
			}
		}
		return err
	}, "prompt;max_tokens\nQ;1.200\n", `{"messages":[{"role":"user","content":[{"type":"text","text":"Q"}]}]}`, "Q\n",
		`{"conversations":[{"from":"gpt","value":"A"},{"from":"human","value":"Q"}]}`)
}
