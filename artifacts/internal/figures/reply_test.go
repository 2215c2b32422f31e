package figures

import (
	"math/rand/v2"
	"slices"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
)

func holding(tokens int32, chunk record.Chunk) record.Chunk {
	chunk.Tokens = tokens
	return chunk
}

func blank(chunks []record.Chunk) []record.Chunk {
	for i := range chunks {
		chunks[i].Kind = record.ChunkEmpty
	}
	return chunks
}

func TestTPOTIsThePaceAfterTheFirstEvent(t *testing.T) {
	opening := []record.Chunk{holding(0, at(5, record.ChunkEmpty))}
	finishAt := func(timeMs int64) []record.Chunk { return []record.Chunk{at(timeMs, record.ChunkFinish)} }
	for name, c := range map[string]struct {
		chunks     []record.Chunk
		finish     string
		ttft, tpot float64
		caveat     string
	}{
		"ten tokens in the first event": {
			chunks: append([]record.Chunk{holding(10, at(100, record.ChunkContent))}, every(10, 110, 10)...),
			ttft:   100, tpot: 10,
		},
		"only the first event counted": {
			chunks: append([]record.Chunk{holding(10, at(100, record.ChunkContent))}, every(20, 120, 5)...),
			ttft:   100, tpot: 10,
		},
		"ten events in the first read": {
			chunks: slices.Concat(every(0, 100, 10), every(10, 110, 10)), ttft: 100, tpot: 10,
		},
		"no text at first": {
			chunks: slices.Concat(blank(every(10, 100, 9)), every(10, 190, 11), finishAt(290)), ttft: 100, tpot: 10,
		},
		"no text at last": {
			chunks: slices.Concat(opening, every(10, 100, 5), blank(every(10, 150, 15))), ttft: 100, tpot: 10,
		},
		"no text at all": {
			chunks: slices.Concat(opening, blank(every(10, 100, 19)), finishAt(290)), ttft: 100, tpot: 10,
		},
		"an end that is counted": {
			chunks: slices.Concat(opening, every(10, 100, 19), finishAt(900)), finish: "stop", ttft: 100, tpot: 10,
		},
		"an opening with no role": {
			chunks: slices.Concat(blank(every(0, 5, 1)), every(10, 100, 19), finishAt(290)), finish: "stop",
			ttft: 100, tpot: 10,
		},
		"blanks that keep the line open": {
			chunks: slices.Concat(blank(every(20, 20, 4)), every(10, 100, 20)), ttft: 100, tpot: 10,
		},
		"no counts to be had": {
			chunks: every(38, 100, 6), ttft: 100, tpot: 10, caveat: "taken for one token",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := llm(1000)
			s.reply(0, 20, c.chunks...).FinishReason = c.finish
			computed := s.compute(t)
			computed.is("ttft_mean_ms", c.ttft)
			computed.is("tpot_mean_ms", c.tpot)
			computed.says("tpot_mean_ms", c.caveat)
		})
	}
}

func TestTPOTIsTheServersPaceHoweverItGroupsAndHidesItsTokens(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		gapMs, runningCounts := 1+random.Int64N(30), random.IntN(2) == 0
		chunks, tokens := []record.Chunk{holding(0, at(1, record.ChunkEmpty))}, int64(0)
		for range 2 + random.IntN(40) {
			chunk, size := at(0, []record.ChunkKind{
				record.ChunkContent, record.ChunkReasoning, record.ChunkEmpty,
			}[random.IntN(3)]), int32(1)
			if runningCounts {
				size = 1 + random.Int32N(8)
				chunk.Tokens = size
			}
			tokens += int64(size)
			chunk.Time = (50 + tokens*gapMs) * ms
			chunks = append(chunks, chunk)
		}
		s := llm(20_000)
		s.reply(0, tokens, append(chunks, at(15_000, record.ChunkFinish))...)
		c := s.compute(t)
		c.is("tpot_mean_ms", float64(gapMs))
		c.says("tpot_mean_ms", "")
		c.is("ttft_mean_ms", milliseconds(chunks[1].Time))
	}
}

func TestTokensWithoutTextAreNoStall(t *testing.T) {
	s := llm(1000)
	s.reply(0, 20, slices.Concat(every(10, 10, 5), blank(every(10, 60, 10)), every(10, 160, 5))...)
	c := s.compute(t)
	c.is("chunk_gap_max_ms", 10)
	c.is("vllm_itl_max_ms", 10)
	s.version = 1
	s.compute(t).is("chunk_gap_max_ms", 110)
}

func TestSGLangDividesAGapAmongItsTokens(t *testing.T) {
	s := llm(1000)
	s.reply(0, 6, holding(1, at(100, record.ChunkContent)), holding(4, at(140, record.ChunkContent)),
		holding(1, at(180, record.ChunkContent)))
	c := s.compute(t)
	c.is("sglang_itl_p50_ms", 10)
	c.is("sglang_itl_mean_ms", 16)
	c.is("vllm_itl_p50_ms", 40)
}

func TestAReplyWithNoTokenIsNeverGoodput(t *testing.T) {
	s := llm(1000)
	s.cell.SLO = &plan.Expr{Source: "request.latency_ms < 100"}
	s.reply(0, 0, at(1, record.ChunkFinish))
	s.reply(0, 1, holding(1, at(1, record.ChunkFinish))).FinishReason = "stop"
	s.reply(0, 50, at(1, record.ChunkFinish)).ReasoningTokens = 50
	s.reply(0, 1, at(1, record.ChunkContent))
	c := s.compute(t)
	c.is("goodput_per_s", 1)
	c.is("slo_share", 0.25)
	s.version = 1
	s.compute(t).is("goodput_per_s", 4)
}
