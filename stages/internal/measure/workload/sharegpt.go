package workload

import (
	"context"
	"fmt"
	"slices"

	"assay/internal/dataset"
	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
)

// rowsPerRequest is how many conversations are set aside for a request, since the limits on lengths refuse many.
const rowsPerRequest = 3

// openings draws prompts and lengths from ShareGPT as the clients of vLLM and SGLang do: from each conversation of a
// shuffled file that is within the limits, the first message and the length of the second.
type openings struct {
	*dataset.Openings
	count counter

	// What Draw has chosen.
	warmup, window chosen
	repeated       bool
}

// chosen is the inputs of a phase.
type chosen []Input

func (c chosen) Input(n int64) Input { return c[n%int64(len(c))] }

func (l *Library) openingsOf(cell *plan.Cell) (*dataset.Openings, error) {
	file := cell.Request.OpenAI.ShareGPT.File
	if !slices.ContainsFunc(l.plan.Files, func(known plan.File) bool { return known.Path == file }) {
		return nil, fault.BadInputf("there is no file %s. Download it into the pipeline's folder, or give its path",
			file)
	}
	return cached(l, l.openings, file, file, dataset.ReadOpenings)
}

func (l *Library) prepareOpenings(ctx context.Context, w *Workload, model string, server Server) error {
	rows, err := l.openingsOf(w.cell)
	if err != nil {
		return err
	}
	count, _ := newRoutes(ctx, w.cell, model, server).find()
	if file := l.tokenizers[w.cell.Request.OpenAI.Tokenizer]; file != nil {
		count = func(text string) (int, error) { return len(file.Frame(file.Encode(text))), nil }
	}
	if count == nil {
		return fault.BadInputf("sharegpt needs the lengths of texts, and the server has no route that counts tokens. " +
			"Give the request a tokenizer")
	}
	w.openings = &openings{Openings: rows, count: count}
	return nil
}

// Draw chooses the inputs of an attempt, where that takes calls to the target. It comes before For.
func (w *Workload) Draw(attempt *record.Attempt) error {
	o := w.openings
	if o == nil {
		return nil
	}
	// A body that is sent verbatim has no cache salt, so each run has an order of its own.
	order := shuffled(len(o.Rows), seedOf(uint64(w.plan.Seed)).with(forOrder)^keyOf(attempt.TextSeed))
	first := w.firstOpening(attempt)
	var inputs []Input
	for taken := int64(0); int64(len(inputs)) < requestsOf(w.cell); taken++ {
		o.repeated = first+taken >= int64(len(order))
		if taken >= int64(len(order)) {
			break
		}
		lap := uint64(len(inputs))
		input, err := o.input(o.Rows[order[(first+taken)%int64(len(order))]], w.cell.Request.OpenAI,
			seedOf(attempt.Seed).with(lap))
		if err != nil {
			return fmt.Errorf("count the tokens of a conversation: %w", err)
		}
		if input.Messages != nil {
			inputs = append(inputs, input)
		}
	}
	if len(inputs) == 0 {
		return fault.BadInputf("no conversation of %s is within the limits on tokens",
			w.cell.Request.OpenAI.ShareGPT.File)
	}
	o.share(inputs, w.cell.Load.Requests, keyOf(attempt.TextSeed).with(attempt.Seed))
	w.sharing = textSharing(chosen(inputs), int64(len(inputs)))
	return nil
}

// share gives the window its inputs first. If none is left, the warm-up has synthetic ones.
func (o *openings) share(inputs []Input, requests int64, s seed) {
	for n := int64(0); n < requests; n++ {
		input := inputs[n%int64(len(inputs))]
		input.Lap = uint64(n / int64(len(inputs)))
		o.window = append(o.window, input)
	}
	o.warmup = inputs[min(requests, int64(len(inputs))):]
	if len(o.warmup) == 0 {
		for n, input := range inputs {
			input.InputTokens = record.Unknown
			o.warmup = append(o.warmup, standInFor(input, s.serial(int64(n))))
		}
	}
}

// input has no messages if the conversation is beyond the limits.
func (o *openings) input(row dataset.Opening, openai *plan.OpenAI, s seed) (Input, error) {
	limits := openai.ShareGPT
	within := func(tokens, most int) bool { return tokens >= limits.MinTokens && (most == 0 || tokens <= most) }
	prompt, err := o.count(row.Prompt)
	if err != nil || !within(prompt, limits.MaxPromptTokens) {
		return Input{}, err
	}
	reply := int(s.outputLength(openai, 0, 0))
	if openai.OutputTokens.Max == 0 {
		if row.Reply == "" {
			return Input{}, nil
		}
		reply, err = o.count(row.Reply)
		if err != nil || !within(reply, 0) {
			return Input{}, err
		}
	}
	if !within(prompt+reply, limits.MaxTotalTokens) {
		return Input{}, nil
	}
	input := Input{Row: row.Row, Messages: userSays(row.Prompt), InputTokens: int64(prompt), OutputTokens: int64(reply)}
	if plan.HasChatTemplate(openai.API) {
		input.InputTokens = record.Unknown
	}
	return input, nil
}

func requestsOf(cell *plan.Cell) int64 {
	if cell.Warmup == nil {
		return cell.Load.Requests
	}
	return cell.Load.Requests + cell.Warmup.Requests
}

// firstOpening gives where an attempt starts in the shuffled file: after the trials before it, and a retry after all.
func (w *Workload) firstOpening(attempt *record.Attempt) int64 {
	starts, total := map[hand]int64{}, int64(0)
	for _, trial := range w.plan.Schedule() {
		cell := &w.plan.Cells[trial.Cell]
		key := handOf(w.plan, cell, trial.Repeat)
		if _, dealt := starts[key]; !dealt && cell.Request.OpenAI != nil && cell.Request.OpenAI.ShareGPT != nil {
			starts[key] = total
			total += rowsPerRequest * requestsOf(cell)
		}
	}
	return starts[handOf(w.plan, w.cell, max(attempt.Repeat, 1))] + total*int64(max(attempt.Try, 1)-1)
}
