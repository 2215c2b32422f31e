package workload

import (
	"cmp"
	"fmt"
	"math/bits"
	"strings"
	"sync/atomic"

	"assay/internal/dataset"
	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
)

// corpus is a list of texts: the first rows of a data set, or synthetic.
type corpus struct {
	plan.Corpus
	texts     []Text
	columns   []string // as the request spells them
	described record.Workload

	set   *dataset.Set // nil if synthetic
	words *alphabet
	seed  seed
	// firstNonce differs from run to run, since a data set's texts do not.
	firstNonce int64
}

func (l *Library) corpusOf(cell *plan.Cell) (*corpus, error) {
	want := l.wanted(cell)
	key := fmt.Sprintf("%q %#v %#v", cell.Request.Dataset, *cell.Request.Corpus, want)
	if l.corpora[key] != nil {
		return l.corpora[key], nil
	}
	c := &corpus{Corpus: *cell.Request.Corpus, columns: want.Columns}
	if cell.Request.Dataset == "" {
		c.makeUp(seedOf(uint64(l.plan.Seed)).with(forCorpus))
	} else if err := c.read(l, cell, want); err != nil {
		return nil, err
	}
	l.corpora[key] = c
	return c, nil
}

func (c *corpus) read(l *Library, cell *plan.Cell, want dataset.Want) error {
	file := cell.Request.Dataset
	want.Count = c.TokensColumn
	set, err := l.rowsOf(cell, want)
	if err != nil {
		return err
	}
	if c.Texts > set.Used {
		return fault.BadInputf("the corpus is to have %d texts, but %s has only %d", c.Texts, file, set.Used)
	}
	c.set, c.described = set, describe(file, set.Counts)
	for i := range int(cmp.Or(c.Texts, set.Used)) {
		text := Text{Tokens: record.Unknown}
		if c.TokensColumn != "" {
			text.Tokens = int64(set.Item(i).Count)
		}
		c.texts = append(c.texts, text)
	}
	return nil
}

// makeUp shares the tokens out so that most texts are short and a few are four times the mean. It
// uses whole numbers only, so every machine makes the same corpus.
func (c *corpus) makeUp(s seed) {
	c.words, c.seed, c.described = estimate(plan.APICompletions), s, record.Workload{Format: record.SyntheticCorpus}
	weight := func(i int64) uint64 {
		drawn := s.with(forInputLength).with(uint64(i))
		return uint64(1+drawn.below(1000)) * uint64(1+drawn.with(0).below(1000))
	}
	var total, sum, given uint64
	for i := range c.Texts {
		total += weight(i)
	}
	for i := range c.Texts {
		sum += weight(i)
		high, low := bits.Mul64(sum, uint64(c.Tokens-plan.ShortestText*c.Texts))
		upTo, _ := bits.Div64(high, low, total)
		c.texts, given = append(c.texts, Text{Tokens: plan.ShortestText + int64(upTo-given), Synthetic: true}), upTo
	}
}

// input gives a text, ended by a nonce.
func (c *corpus) input(i int64, nonce rune) Input {
	input := Input{
		Row: i, Text: &c.texts[i], InputTokens: record.Unknown, Columns: make(map[string]string, len(c.columns)),
	}
	if c.set == nil {
		var text strings.Builder
		text.Grow(int(input.Text.Tokens+1) * bytesPerWord)
		c.words.write(&text, c.seed.serial(i), int(input.Text.Tokens))
		text.WriteRune(nonce)
		input.Columns[c.Column] = text.String()
		return input
	}
	item := c.set.Item(int(i))
	input.Row, input.Expected = item.Row, item.Expected
	for j, name := range c.columns {
		input.Columns[name] = item.Values[j]
		if dataset.Find(c.columns[j:j+1], c.Column) == 0 {
			input.Columns[name] += string(nonce)
		}
	}
	return input
}

// Windows take their nonces from the private-use area of the basic plane and then from plane 15.
// Warm-ups take theirs from plane 16.
const (
	basicNonces = 0xF8FF - 0xE000 + 1
	nonces      = 0xFFFE
	// timedRepetitions is how many nonces are set aside for a phase of unknown length.
	timedRepetitions = 64
)

func nonceOf(phase int, n int64) rune {
	n %= nonces
	switch {
	case phase == forWarmup:
		return rune(0x100000 + n)
	case n < basicNonces:
		return rune(0xE000 + n)
	}
	return rune(0xF0000 + n - basicNonces)
}

// repetitions goes through a corpus again and again.
type repetitions struct {
	*corpus
	phase          int
	first, allowed int64 // nonces
	overran        atomic.Bool
}

func (r *repetitions) Input(n int64) Input {
	size := int64(len(r.texts))
	if n/size >= r.allowed {
		r.overran.Store(true)
	}
	return r.input(n%size, nonceOf(r.phase, r.firstNonce+r.first+n/size))
}

// fromCorpus gives each hand and try nonces of its own. With inputs = "same" all have the first ones.
func (w *Workload) fromCorpus(attempt *record.Attempt) (warmup, measure Source, described record.Workload) {
	first, allowed := int64(0), int64(nonces)
	if own := handOf(w.plan, w.cell, max(attempt.Repeat, 1)); own != (hand{}) {
		places := map[hand]int64{{}: 0}
		allowed = 1
		for _, trial := range w.plan.Schedule() {
			if cell := &w.plan.Cells[trial.Cell]; cell.Request.Corpus != nil {
				if key := handOf(w.plan, cell, trial.Repeat); key != (hand{}) && places[key] == 0 {
					places[key] = int64(len(places))
				}
				allowed = max(allowed, repetitionsOf(cell))
			}
		}
		first = (int64(max(attempt.Try, 1)-1)*int64(len(places)) + places[own]) * allowed
	}
	described = w.corpus.described
	described.Repeated = first+allowed > nonces
	return &repetitions{corpus: w.corpus, phase: forWarmup, first: first, allowed: allowed},
		&repetitions{corpus: w.corpus, phase: forWindow, first: first, allowed: allowed}, described
}

// repetitionsOf gives the most that a phase of the cell is expected to take.
func repetitionsOf(cell *plan.Cell) int64 {
	requests, texts := cell.Load.Requests, cell.Request.Corpus.Texts
	if requests == 0 || texts == 0 || warmsUp(cell) && cell.Warmup.Requests == 0 {
		return timedRepetitions
	}
	if warmsUp(cell) {
		requests = max(requests, cell.Warmup.Requests)
	}
	return (requests + texts - 1) / texts
}
