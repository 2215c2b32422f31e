package turing

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomTable returns a program and one of the ways to write it. Each state leads to the next
// first, so states are named in the order of their numbers.
func randomTable(r *rand.Rand) (Program, string) {
	states, symbols := 1+r.IntN(MaxStates), 2+r.IntN(MaxSymbols-1)
	program := Program{RandomTape: r.IntN(2) == 0}
	prefix, space, end := pick(r, "q", "état", "状態", "tape"), pick(r, " ", "\t", "  ", "\u00a0"), pick(r, "\n",
		"\r\n", "\r")
	lines := []string{"# a machine", "tape blank"}
	if program.RandomTape {
		lines[1] = pick(r, "", "tape random")
	}
	for state := range states {
		for read := range symbols {
			move, next := pick(r, "L", "R", "N"), min(state+1, states-1)
			if read > 0 {
				next = pick(r, r.IntN(next+1), Halt)
			}
			rule := Rule{Write: uint8(r.IntN(symbols)), Move: moves[move], Next: uint8(next)}
			program.Rules[state*MaxSymbols+read] = rule
			nextName := fmt.Sprint(prefix, next)
			if next == Halt {
				nextName = haltName
			}
			fields := []string{fmt.Sprint(prefix, state), fmt.Sprint(read), fmt.Sprint(rule.Write), move, nextName}
			lines = append(lines, pick(r, "", space)+strings.Join(fields, space)+pick(r, "", space, "# note", end))
		}
	}
	return program, strings.Join(lines, end) + pick(r, "", end)
}

func TestATableReadsTheSameHoweverItIsSaved(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 3))
	for range 300 {
		want, text := randomTable(r)
		saved, err := pick[encoding.Encoding](r, unicode.UTF8, unicode.UTF8BOM,
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Parse([]byte(saved)); err != nil || *got != want {
			t.Fatalf("misread, with the error %v:\n%q", err, saved)
		}
	}
}

// The kernel indexes shared memory with these fields unchecked.
func TestADamagedTableIsRefusedOrStaysInRange(t *testing.T) {
	r, accepted := rand.New(rand.NewPCG(4, 5)), 0
	for range 1000 {
		_, text := randomTable(r)
		damaged := []byte(text)
		damaged[r.IntN(len(damaged))] = pick(r, byte(r.Uint32()), '0'+byte(r.IntN(10)), ' ', '#', '\n')
		program, err := Parse(damaged)
		if err != nil {
			continue
		}
		accepted++
		for _, rule := range program.Rules {
			if rule.Write >= MaxSymbols || rule.Next > Halt || rule.Move > 1 && rule.Move != Cells-1 {
				t.Fatalf("%+v comes from %q", rule, damaged)
			}
		}
	}
	if accepted == 0 || accepted > 500 {
		t.Errorf("%d of 1000 were accepted", accepted)
	}
}

func TestABadTableIsRefusedAtItsLine(t *testing.T) {
	const good = "A 0 1 R A\nA 1 0 L A\n"
	var tooMany strings.Builder
	for state := range MaxStates + 1 {
		fmt.Fprintf(&tooMany, "s%d 0 0 R halt\n", state)
	}
	for table, want := range map[string]string{
		"":                                         "no rules",
		"# only a comment\r\n":                     "no rules",
		"A\x000\x00":                               "save it as UTF-8",
		good + "A,0,1,R,B":                         "line 3: a rule has 5 fields",
		good + "\r\n\rB 4 0 R A":                   `line 5: a symbol is a digit from 0 to 3, not "4"`,
		good + "B 0 -1 R A":                        `line 3: a symbol is a digit from 0 to 3, not "-1"`,
		good + "B 0 1 > A":                         `line 3: the move must be L, R or N, not ">"`,
		good + "A 1 1 R A":                         "line 3: state \"A\" already has a rule for symbol 1, on line 2",
		good + "halt 0 0 R A":                      "line 3: halt stops the machine",
		good + "tape full":                         "line 3: the tape must be random or blank",
		"tape blank\ntape random\n" + good:         "line 2: the tape is already set on line 1",
		"A 0 1 R A\nA 1 0 L HALT":                  `line 2: state "HALT" has no rule for symbol 0`,
		"A 0 2 R A\nA 1 0 L A":                     `line 1: state "A" has no rule for symbol 2`,
		tooMany.String():                           "line 65: a machine may have at most 64 states",
		good + strings.Repeat("\n", MaxTableBytes): "at most 1048576 bytes",
		"A 0 1 " + strings.Repeat("R", MaxTableBytes/2) + " A": "line 1: the move",
	} {
		if _, err := Parse([]byte(table)); err == nil || !strings.Contains(err.Error(), want) ||
			len(err.Error()) > 200 {
			t.Errorf("%.60q gave %.300v, want %q", table, err, want)
		}
	}
	if _, err := Parse([]byte(good + strings.Repeat("\n", MaxTableBytes-len(good)))); err != nil {
		t.Errorf("a table of exactly the limit gave %v", err)
	}
}
