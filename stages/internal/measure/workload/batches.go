package workload

import "assay/internal/record"

// batches gives each request the next few prompts of a source.
type batches struct {
	prompts Source
	size    int64
}

func (b batches) Input(n int64) Input {
	first := b.prompts.Input(n * b.size)
	batch := Input{Row: first.Row, Messages: first.Messages, InputTokens: first.InputTokens}
	repeats := first.Lap
	for i := int64(1); i < b.size; i++ {
		next := b.prompts.Input(n*b.size + i)
		batch.Messages = append(batch.Messages, next.Messages...)
		if next.InputTokens != record.Unknown {
			batch.InputTokens += next.InputTokens
		}
		if next.Row != record.Unknown {
			batch.OtherRows = append(batch.OtherRows, next.Row)
		}
		repeats = next.Lap
	}
	// A batch may span two laps of its file, so each one that repeats a row is a lap of its own.
	if repeats != 0 {
		batch.Lap = uint64(seed(repeats).with(uint64(n)))
	}
	return batch
}
