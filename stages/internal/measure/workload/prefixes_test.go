package workload

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"assay/internal/dataset"
	"assay/internal/plan"
	"assay/internal/record"
)

func TestADataSetOnDiskGivesTheSameRequests(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var content strings.Builder
	for i := range 300 {
		text := strings.Repeat("shared ", random.IntN(20)) + fmt.Sprint(i/2) + strings.Repeat(" own", random.IntN(200))
		shapes := []string{`{"prompt":%q}`, `{"turns":[%q,"and then?"]}`, `{"prompt":%q,"tools":[{"name":"f"}]}`}
		fmt.Fprintf(&content, shapes[i%3]+"\n", text)
		if i%7 == 0 {
			content.WriteString(`{"prompt":""}` + "\n")
		}
	}
	p := withDataset(t, campaign(t, closed(10), plan.OpenAI{OutputTokens: tokens(8)}), content.String())
	held, err := prepare(t, p, 2, nil)
	defer func(limit int) { dataset.MaxHeldBytes = limit }(dataset.MaxHeldBytes)
	dataset.MaxHeldBytes = 10 << 10
	spilled, spillErr := prepare(t, p, 2, nil)
	if err != nil || spillErr != nil || held.partition.set.OnDisk() || spilled.partition.set.Items != nil {
		t.Fatal("one set must be in memory and one on disk:", err, spillErr)
	}
	if held.LongestPrompt() != spilled.LongestPrompt() {
		t.Errorf("the longest prompt is %d, want %d", spilled.LongestPrompt(), held.LongestPrompt())
	}
	for try := 1; try <= 3; try++ {
		attempt := &record.Attempt{Cell: 2, Repeat: 2, Try: try, Seed: 9}
		wantWarmup, want, wantDescribed := held.For(attempt)
		warmup, got, described := spilled.For(attempt)
		for n := range int64(300) {
			wanted := []any{wantWarmup.Input(n), want.Input(n), wantDescribed}
			if !reflect.DeepEqual([]any{warmup.Input(n), got.Input(n), described}, wanted) {
				t.Fatalf("input %d of try %d is %+v, want %+v", n, try, got.Input(n), want.Input(n))
			}
		}
	}
	var all, allExact int64
	for row := range held.partition.set.Read {
		x := &record.Exchange{Row: row, InputTokens: 1000}
		got, exact := spilled.Unshared(x), held.Unshared(x)
		all, allExact = all+got, allExact+exact
		if got > exact {
			t.Errorf("row %d has %d unshared tokens, not %d", row, exact, got)
		}
	}
	if 2*all < allExact {
		t.Errorf("only %d of %d unshared tokens were found", all, allExact)
	}
}
