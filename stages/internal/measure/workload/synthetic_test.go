package workload

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/stat"

	"assay/internal/llmtest"
	"assay/internal/plan"
)

func TestNoLeadingBlockRepeatsAcrossPhasesCellsAndAttempts(t *testing.T) {
	p := campaign(t, closed(300), plan.OpenAI{InputTokens: tokens(64)})
	seen := map[string]bool{}
	for _, at := range [][3]int{{0, 1, 1}, {0, 1, 2}, {0, 2, 1}, {2, 1, 1}} {
		warmup, measure, described := inputsOf(t, p, at[0], at[1], at[2], nil)
		for n := range int64(300) {
			for _, source := range []Source{warmup, measure} {
				start := strings.Join(strings.Fields(textOf(source, n))[:4], " ")
				if seen[start] || described.Repeated {
					t.Fatalf("%q repeats in %v", start, at)
				}
				seen[start] = true
			}
		}
	}
}

func TestTailsDifferFromTheirFirstToken(t *testing.T) {
	for _, prefix := range []int{0, 32} {
		p := campaign(t, closed(5), plan.OpenAI{InputTokens: tokens(64), SharedPrefixTokens: prefix})
		warmup, measure, _ := inputsOf(t, p, 0, 1, 1, nil)
		for n := int64(1); n < maxOpeners; n++ {
			if shared := sharedWords(textOf(measure, 0), textOf(measure, n)); shared != prefix {
				t.Fatalf("prompt %d shares %d tokens with the first, want %d", n, shared, prefix)
			}
		}
		_, next, _ := inputsOf(t, p, 0, 2, 1, nil)
		if sharedWords(textOf(measure, 0), textOf(warmup, 0)) != prefix ||
			sharedWords(textOf(measure, 0), textOf(next, 0)) != 0 {
			t.Error("the prefix must be its attempt's alone")
		}
	}
}

func TestPromptsDependOnNeitherTargetNorClients(t *testing.T) {
	p := campaign(t, closed(200), plan.OpenAI{InputTokens: varied})
	p.Cells[1].Load.Clients = 8
	_, one, _ := inputsOf(t, p, 0, 1, 1, serving(llmtest.New(llmtest.Config{Dialect: llmtest.Llama})))
	_, other, _ := inputsOf(t, p, 1, 1, 1, serving(llmtest.New(llmtest.Config{})))
	var clients sync.WaitGroup
	for client := range int64(8) {
		clients.Go(func() {
			for n := 199 - client; n >= 0; n -= 8 {
				if textOf(one, n) != textOf(other, n) {
					t.Errorf("prompt %d differs", n)
				}
			}
		})
	}
	clients.Wait()
}

// A rerun by a later build must send the same bytes.
func TestASeedAlwaysGivesTheSamePrompt(t *testing.T) {
	_, measure, _ := inputsOf(t, campaign(t, closed(5),
		plan.OpenAI{InputTokens: plan.Length{Min: 10, Max: 30, Mean: 16, StdDev: 3}}), 0, 1, 1, nil)
	if got := textOf(measure, 3); got != "court car reason an bad" {
		t.Errorf("got %q", got)
	}
}

func TestLengthsFollowTheirDistribution(t *testing.T) {
	for _, c := range []struct {
		length       plan.Length
		mean, stddev float64
	}{
		{plan.Length{Min: 10, Max: 20}, 15, 3.16},
		{plan.Length{Min: 1, Max: 999, Mean: 100, StdDev: 10}, 100, 10},
		{plan.Length{Min: 100, Max: 999, Mean: 99.5, StdDev: 10}, 107.48, 6.03}, // half a normal
	} {
		_, measure, _ := inputsOf(t,
			campaign(t, closed(5), plan.OpenAI{InputTokens: tokens(9), OutputTokens: c.length}), 0, 1, 1, nil)
		var drawn []float64
		for n := range int64(20000) {
			drawn = append(drawn, float64(measure.Input(n).OutputTokens))
		}
		mean, stddev := stat.MeanStdDev(drawn, nil)
		if max(mean-c.mean, c.mean-mean, stddev-c.stddev, c.stddev-stddev) > 0.2 ||
			slices.Min(drawn) < float64(c.length.Min) || slices.Max(drawn) > float64(c.length.Max) {
			t.Errorf("%+v: mean %.2f, deviation %.2f, from %v to %v", c.length, mean, stddev, slices.Min(drawn),
				slices.Max(drawn))
		}
	}
}

func TestPromptsThatMustRepeatSaySo(t *testing.T) {
	for _, openai := range []plan.OpenAI{{InputTokens: tokens(usualTemplate + 1)}, {Prompt: plan.NewText("Hello")}} {
		if _, _, described := inputsOf(t, campaign(t, closed(500), openai), 0, 1, 1, nil); !described.Repeated {
			t.Errorf("%+v", described)
		}
	}
}
