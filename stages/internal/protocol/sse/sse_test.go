package sse

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type seen struct {
	Type, Data string
	Comment    bool
}

func read(pieces ...string) (events []seen, err error) {
	var r Reader
	for _, piece := range pieces {
		err = r.Feed([]byte(piece), func(e Event) error {
			events = append(events, seen{string(e.Type), string(e.Data), e.Comment})
			return nil
		})
		if err != nil {
			break
		}
	}
	return events, err
}

var lineEnd = regexp.MustCompile("\r\n|\r|\n")

// reference follows the standard step by step, on the whole text.
func reference(text string) (events []seen) {
	lines := lineEnd.Split(strings.TrimPrefix(text, "\ufeff"), -1)
	var kind string
	var data []string
	for _, line := range lines[:max(len(lines)-1, 0)] {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			if data != nil {
				events = append(events, seen{Type: kind, Data: strings.Join(data, "\n")})
			}
			kind, data = "", nil
		case name == "":
			events = append(events, seen{Data: value, Comment: true})
		case name == "event":
			kind = value
		case name == "data":
			data = append(data, value)
		case name == "error":
			kind, data = name, append(data, value)
		}
	}
	return events
}

func shatter(random *rand.Rand, text string) (pieces []string) {
	for longest := 1 + random.IntN(12); text != ""; {
		n := min(random.IntN(longest+1), len(text))
		pieces, text = append(pieces, text[:n]), text[n:]
	}
	return pieces
}

func expect(t *testing.T, want []seen, pieces ...string) {
	t.Helper()
	if got, err := read(pieces...); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%.200q: %v (-want +got):\n%.2000s", pieces, err, cmp.Diff(want, got))
	}
}

func TestEveryLegalFormAtEverySplit(t *testing.T) {
	for text, want := range map[string][]seen{
		"data: é\n\ndata:b\n\n":                 {{Data: "é"}, {Data: "b"}},
		"\ufeffdata: a\n\n\ufeffdata: b\n\n":    {{Data: "a"}},
		"data:  a \ndata\ndata: b: c\n\n":       {{Data: " a \n\nb: c"}},
		"data: a\n: ping\ndata: b\n\n":          {{Data: "ping", Comment: true}, {Data: "a\nb"}},
		"event: x\ndata: a\n\ndata: b\n\n":      {{Type: "x", Data: "a"}, {Data: "b"}},
		"event: x\n\nid: 1\nretry: 5\ndata\n\n": {{}},
		"\n\n\nData: a\ndata : b\n\n":           nil,
		"data: a\n\ndata: unfinished\n":         {{Data: "a"}},
		"error: {}\n\n":                         {{Type: "error", Data: "{}"}},
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			text := strings.ReplaceAll(text, "\n", ending)
			for at := range len(text) + 1 {
				expect(t, want, text[:at], text[at:])
			}
		}
	}
}

func TestRandomStreamsReadAsTheStandardSays(t *testing.T) {
	parts := []string{
		"data", "data:", "data: ", "event:", "error:", ":", " ", "x", "é", "\ufeff", "\n", "\n", "\n\n", "\r", "\r\n",
	}
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		for range random.IntN(40) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		expect(t, reference(text.String()), shatter(random, text.String())...)
	}
}

func FuzzReader(f *testing.F) {
	f.Add("\ufeffdata: a\r\n: c\rdata\n\nevent: e\nerror: x\r\r", uint64(1))
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		expect(t, reference(text), shatter(rand.New(rand.NewPCG(seed, 0)), text)...)
	})
}

func TestAnEventMayBeLongButNotEndless(t *testing.T) {
	mebibyte := strings.Repeat("x", 1<<20)
	expect(t, []seen{{Data: mebibyte + mebibyte}}, "data: ", mebibyte, mebibyte, "\n\n")
	for what, piece := range map[string]string{"line": mebibyte, "event": "data: " + mebibyte + "\n"} {
		if _, err := read(slices.Repeat([]string{piece}, 17)...); !errors.Is(err, ErrTooLarge) {
			t.Errorf("an endless %s gives %v", what, err)
		}
	}
}
