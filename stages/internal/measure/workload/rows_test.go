package workload

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"assay/internal/plan"
	"assay/internal/record"
)

func withDataset(t *testing.T, p *plan.Plan, content string) *plan.Plan {
	addFile(t, p, "rows.csv", content)
	for i := range p.Cells {
		p.Cells[i].Request.Dataset = "rows.csv"
	}
	return p
}

func questions(count int) string {
	content := "prompt,expected\n"
	for i := range count {
		content += fmt.Sprintf("question %d,answer %d\n", i, i)
	}
	return content
}

func rowsOf(source Source, count int64) (rows []int64) {
	for n := range count {
		rows = append(rows, source.Input(n).Row)
	}
	return rows
}

func TestAttemptsTakeFreshRowsWhileThereAreAny(t *testing.T) {
	for size, freshAttempts := range map[int]int{500: 6, 72: 6, 60: 6, 45: 3} {
		p := withDataset(t, campaign(t, closed(10), plan.OpenAI{}), questions(size))
		measured, warmed, fresh := map[int64]bool{}, map[int64]bool{record.Unknown: true}, 0
		for _, trial := range p.Schedule() {
			if trial.Cell%2 == 1 {
				continue
			}
			warmup, measure, described := inputsOf(t, p, trial.Cell, trial.Repeat, 1, nil)
			_, other, _ := inputsOf(t, p, trial.Cell+1, trial.Repeat, 1, nil)
			rows := rowsOf(measure, 10)
			if !slices.Equal(rows, rowsOf(other, 10)) || slices.IsSorted(rows) {
				t.Errorf("targets must get the same shuffled rows: %v, %v", rows, rowsOf(other, 10))
			}
			if repeats := slices.ContainsFunc(rows,
				func(row int64) bool { return measured[row] }); repeats != described.Repeated {
				t.Errorf("of %d rows, %+v repeats: %v, but says %v", size, trial, repeats, described.Repeated)
			} else if !repeats {
				fresh++
			}
			for _, row := range rows {
				measured[row] = true
			}
			for _, row := range rowsOf(warmup, 2) {
				warmed[row] = true
			}
		}
		_, retry, described := inputsOf(t, p, 0, 1, 2, nil)
		if repeats := measured[retry.Input(0).Row]; repeats != described.Repeated || repeats == (size == 500) {
			t.Errorf("of %d rows, a retry repeats: %v, and says %v", size, repeats, described.Repeated)
		}
		for row := range warmed {
			if measured[row] {
				t.Errorf("of %d rows, %d is both warmed up with and measured", size, row)
			}
		}
		if fresh != freshAttempts {
			t.Errorf("%d rows gave %d fresh attempts, want %d", size, fresh, freshAttempts)
		}
	}
}

func TestAWindowThatNeedsTheWholeFileGetsIt(t *testing.T) {
	for _, match := range []*plan.Match{nil, {Expected: true}} {
		p := withDataset(t, campaign(t, closed(6), plan.OpenAI{}), questions(6))
		p.Measures[0].Match = match
		if match != nil {
			p.Cells[0].Load = plan.Load{Kind: plan.LoadClosed, Duration: plan.Duration(time.Second)}
		}
		warmup, measure, _ := inputsOf(t, p, 0, 2, 1, nil)
		if rows := slices.Sorted(slices.Values(rowsOf(measure, 6))); !slices.Equal(rows, []int64{0, 1, 2, 3, 4, 5}) {
			t.Errorf("rows %v", rows)
		}
		if input := measure.Input(0); match != nil && input.Expected != fmt.Sprint("answer ", input.Row) {
			t.Errorf("%+v", input)
		}
		if input := warmup.Input(0); input.Row != record.Unknown ||
			strings.HasPrefix(textOf(warmup, 0), "question 0") || textOf(warmup, 0) == textOf(warmup, 1) {
			t.Errorf("the warm-up sends %+v", input)
		}
	}
}

func TestSameInputsAreTheSameRows(t *testing.T) {
	p := withDataset(t, campaign(t, closed(10), plan.OpenAI{}), questions(100))
	p.Measures[0].Inputs = plan.InputsSame
	_, first, _ := inputsOf(t, p, 0, 1, 1, nil)
	if _, last, described := inputsOf(t, p, 3, 3, 2, nil); !slices.Equal(rowsOf(first, 10), rowsOf(last, 10)) ||
		described.Repeated {
		t.Errorf("%v, then %v", rowsOf(first, 10), rowsOf(last, 10))
	}
}

func TestATimedWindowSaysWhenItOverranItsRows(t *testing.T) {
	p := withDataset(t, campaign(t, plan.Load{Kind: plan.LoadClosed, Duration: plan.Duration(time.Second)},
		plan.OpenAI{}), questions(612))
	_, measure, described := inputsOf(t, p, 0, 1, 1, nil)
	rowsOf(measure, 100)
	if described.Repeated || Overran(measure) {
		t.Error("a sixth of the rows must be its own")
	}
	measure.Input(100)
	if !Overran(measure) {
		t.Error("the overrun went unnoticed")
	}
}

func TestAConversationIsAChainOfTurns(t *testing.T) {
	p := withDataset(t, campaign(t, closed(1), plan.OpenAI{}), `{"messages":[]}
		{"system":"S","turns":["one","two"],"output_tokens":9}`)
	_, measure, described := inputsOf(t, p, 0, 1, 1, nil)
	want := Input{
		Row: 1, Messages: []Message{
			{Role: "system", Content: "S"}, {Role: "user", Content: "one"},
		}, InputTokens: record.Unknown, OutputTokens: 9,
		Next: &Input{Row: 1, Messages: userSays("two"), InputTokens: record.Unknown, OutputTokens: 9},
	}
	counts := record.Workload{
		File: "rows.csv", Format: "messages", Read: 2, Used: 1, Skipped: map[string]int64{"no user turn": 1},
	}
	if diff := cmp.Diff(want, measure.Input(0)) + cmp.Diff(counts, described); diff != "" {
		t.Error(diff)
	}
}

func TestPlaceholdersAreFilledOnce(t *testing.T) {
	prompt := plan.RowColumn("a") + " " + plan.RowColumnJSON("user_note") + " " + plan.RowColumnURL("user_note")
	p := withDataset(t, campaign(t, closed(1), plan.OpenAI{Prompt: plan.NewText(prompt)}),
		"A;User Note;id\n${row.id};x \"y\";7\n")
	p.Cells[0].Request.Path = plan.NewText("/" + plan.RowColumnURL("id"))
	_, measure, _ := inputsOf(t, p, 0, 1, 1, nil)
	if input := measure.Input(0); textOf(measure, 0) != `${row.id} x \"y\" x+%22y%22` || input.Columns["id"] != "7" ||
		input.OutputTokens != plan.DefaultOutputTokens {
		t.Errorf("%+v", input)
	}
}

func TestAFileThatChangedIsRefused(t *testing.T) {
	p := withDataset(t, campaign(t, closed(1), plan.OpenAI{}), questions(3))
	if err := os.WriteFile(p.Locate("rows.csv"), []byte(questions(4)), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := NewLibrary(p)
	refused(t, err, "rows.csv has changed since the plan was made")
}

func TestEveryTurnHasItsRowsMembersAndItsOwnLength(t *testing.T) {
	p := withDataset(t, campaign(t, closed(1), plan.OpenAI{}),
		`{"top_k":1,"turns":[{"text":"one","output_length":3},{"text":"two"}]}`)
	warmup, measure, _ := inputsOf(t, p, 0, 1, 1, nil)
	first := measure.Input(0)
	if first.OutputTokens != 3 || first.Next.OutputTokens != plan.DefaultOutputTokens ||
		string(first.Next.Members["top_k"]) != "1" {
		t.Errorf("%+v, then %+v", first, first.Next)
	}
	if input := warmup.Input(0); input.Members != nil || input.Next != nil {
		t.Errorf("the warm-up sends %+v", input)
	}
}

func TestConversationsRepeatOnlyWhenOneIsBegunAgain(t *testing.T) {
	// Twenty requests of one client begin ten conversations of two turns.
	for size, freshRounds := range map[int]int{200: 3, 80: 3, 12: 1, 9: 0} {
		p := withDataset(t, campaign(t, closed(20), plan.OpenAI{}), strings.Repeat(`{"turns":["one","two"]}`, size))
		p.Cells = p.Cells[:1]
		seen, fresh := map[int64]bool{}, 0
		for repeat := 1; repeat <= 3; repeat++ {
			_, measure, described := inputsOf(t, p, 0, repeat, 1, nil)
			repeats := false
			for _, row := range rowsOf(measure, 10) {
				repeats, seen[row] = repeats || seen[row], true
			}
			if said := described.Repeated || Overran(measure); said != repeats {
				t.Errorf("of %d rows, round %d repeats: %v, but says %v", size, repeat, repeats, said)
			}
			if !repeats {
				fresh++
			}
		}
		if fresh != freshRounds {
			t.Errorf("%d rows gave %d fresh rounds, want %d", size, fresh, freshRounds)
		}
	}
}
