package openai

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

// Each @ is a place for a value.
var forms = []string{
	`{"id":"x","created":@,"choices":[{"index":0,"delta":{"content":@},` +
		`"finish_reason":null}],"usage":{"prompt_tokens":9,"total_tokens":@,"completion_tokens":@}}`,
	`{ "choices" : [ { "text" : @ , "token_ids" : [ @ , @ ] } ] , "obfuscation" : @ }`,
	`{"choices":[{"delta":{"reasoning":@,"content":@},"finish_reason":@}],"error":@}`,
	`{"choices":[{"index":@,"text":@},{"index":@,"delta":{"reasoning_content":@}}]}`,
	`{"choices":[{"text":@,"text":@,"delta":{"tool_calls":[{"id":@,"function":{"name":@}}]}}]}`,
	`{"usage":{"completion_tokens":@,"completion_tokens":@},"choices":[{"text":@}],"usage":{"prompt_tokens":@}}`,
	`{"choices":[{"text":@,"token_ids":[1,2,3,4,5,6,@]}],"usage":{"completion_tokens":@,"completion_tokens":@}}`,
}

var values = []string{
	`"a"`, `" word"`, `"é"`, `"\n"`, `"\""`, `"\\"`, `"\ud83d\ude00"`, `"\ud83d"`, "\"\xff\"", `"abort"`, `""`, `""`,
	`null`, `null`,
	`0`, `0`, `1`, `42`, `999999999`, `2147483648`, `99999999999999999999`, `-1`, `1.5`, `1e2`, `[1]`, `{}`, `true`,
	``, `01`, `"`, `"\"`, `"\x"`, `"\u12"`, "\"\t\"", "\"\\\t\"", `"a","error":"b"`, `1,2`,
}

// agree reads an event after another and on its own, and reports whether it matched the first.
func agree(t *testing.T, first, second string) bool {
	t.Helper()
	var primed, fresh Reply
	var got, want event
	primed.parse([]byte(first), &got)
	if !primed.pattern.match(second, &got) {
		return false
	}
	if !json.Valid([]byte(second)) || !fresh.parse([]byte(second), &want) || got != want {
		t.Fatalf("after %s\n%s\nreads as %+v\nand alone as %+v", first, second, got, want)
	}
	return true
}

func TestAnEventReadsTheSameWhateverCameBeforeIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, form := range forms {
		pieces, matches := strings.Split(form, "@"), 0
		for range 10_000 {
			first, second := pieces[0], pieces[0]
			for _, piece := range pieces[1:] {
				value := values[random.IntN(len(values))]
				first += value + piece
				if random.IntN(2) == 0 {
					value = values[random.IntN(len(values))]
				}
				second += value + piece
			}
			if agree(t, first, second) {
				matches++
			}
		}
		if matches == 0 && form != forms[len(forms)-1] { // which has too many blanks
			t.Errorf("no event matched another of the form %s", form)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(counted(say("a"), 9), counted(say("b\n"), 10))
	f.Fuzz(func(t *testing.T, first, second string) {
		if first != "" {
			agree(t, first, second)
		}
	})
}
