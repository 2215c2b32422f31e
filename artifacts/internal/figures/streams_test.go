package figures

import (
	"strings"
	"testing"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

func llm(windowMs int64) stored {
	return stored{
		windowMs: windowMs,
		cell:     plan.Cell{Request: plan.Request{Kind: plan.RequestOpenAI, OpenAI: &plan.OpenAI{API: plan.APIChat}}},
	}
}

func at(timeMs int64, kind record.ChunkKind) record.Chunk {
	return record.Chunk{Time: timeMs * ms, Kind: kind, Tokens: record.Unknown}
}

// every gives n events of content, the first at fromMs.
func every(gapMs, fromMs int64, n int) (chunks []record.Chunk) {
	for i := range int64(n) {
		chunks = append(chunks, at(fromMs+i*gapMs, record.ChunkContent))
	}
	return chunks
}

// reply adds a successful request of 100 prompt tokens that ends with its last event.
func (s *stored) reply(sentMs, tokens int64, chunks ...record.Chunk) *record.Exchange {
	row := s.request(sentMs, sentMs, chunks[len(chunks)-1].Time/ms, record.OK)
	row.FirstByte, row.Exchange = chunks[0].Time, record.NewExchange()
	row.Exchange.InputTokens, row.Exchange.OutputTokens, row.Exchange.Chunks = 100, tokens, chunks
	return row.Exchange
}

func TestOneStreamInEveryDialect(t *testing.T) {
	s := llm(200)
	s.reply(0, 5, at(20, record.ChunkEmpty), at(100, record.ChunkContent), at(140, record.ChunkContent),
		at(180, record.ChunkContent),
		at(190, record.ChunkUsage), at(200, record.ChunkDone))
	c := s.compute(t)
	for name, want := range map[string]float64{
		"first_byte_p50_ms": 20, "ttft_p50_ms": 100, "latency_p50_ms": 200, "tpot_p50_ms": 20, "chunk_gap_max_ms": 40,
		"output_tokens_per_s": 25, "output_tokens_per_user_per_s": 50, "prefill_tokens_per_s": 1000,
		"vllm_ttft_p50_ms": 100, "vllm_e2e_p50_ms": 180, "vllm_tpot_p50_ms": 20, "vllm_itl_max_ms": 40,
		"vllm_itl_mean_ms":   40,
		"sglang_ttft_p50_ms": 100, "sglang_e2e_p50_ms": 200, "sglang_tpot_p50_ms": 25, "sglang_itl_mean_ms": 20,
		"aiperf_ttft_p50_ms": 100, "aiperf_e2e_p50_ms": 180, "aiperf_itl_p50_ms": 20,
		"guidellm_ttft_p50_ms": 100, "guidellm_e2e_p50_ms": 200, "guidellm_tpot_p50_ms": 36, "guidellm_itl_p50_ms": 20,
	} {
		c.is(name, want)
	}
	s.version = 1
	c = s.compute(t)
	for name, want := range map[string]float64{
		"vllm_ttft_p50_ms": 20, "vllm_e2e_p50_ms": 190, "vllm_tpot_p50_ms": 42.5, "vllm_itl_max_ms": 80,
		"vllm_itl_mean_ms":   160.0 / 3,
		"sglang_itl_mean_ms": 40,
	} {
		c.is(name, want)
	}
	s.version, s.cell.Request.OpenAI.API = metric.Version, plan.APICompletions
	c = s.compute(t)
	c.is("vllm_ttft_p50_ms", 20)
	c.is("vllm_e2e_p50_ms", 180)
}

func TestGuideLLMWeightsByTokensAndTakesTheNearestRank(t *testing.T) {
	s := llm(1000)
	s.reply(0, 2, every(100, 10, 2)...)
	s.reply(0, 10, every(10, 30, 10)...)
	c := s.compute(t)
	c.is("aiperf_itl_mean_ms", 55)
	c.is("guidellm_itl_mean_ms", 19)
	c.is("ttft_p50_ms", 20)
	c.is("guidellm_ttft_p50_ms", 10)
}

func TestReasoningIsAFirstTokenButNoAnswer(t *testing.T) {
	s := llm(3000)
	s.reply(0, 3, at(1, record.ChunkComment), at(100, record.ChunkReasoning), at(2000, record.ChunkToolCall))
	c := s.compute(t)
	c.is("ttft_p50_ms", 100)
	c.is("first_answer_p50_ms", 2000)

	s = llm(3000)
	s.reply(0, 2, at(100, record.ChunkReasoning), at(200, record.ChunkReasoning))
	c = s.compute(t)
	c.isNull("first_answer_p50_ms", "past its reasoning")
	c.is("output_tokens_total", 2)
}

func TestEventsAreNotTokens(t *testing.T) {
	s := llm(1000)
	s.reply(0, 100, every(40, 40, 25)...)
	c := s.compute(t)
	c.is("output_tokens_total", 100)
	c.is("tpot_p50_ms", 960.0/99)
	c.is("chunk_gap_p50_ms", 40)
	c.says("output_tokens_per_s", "")

	s.requests[0].Exchange.OutputEstimated = true
	c = s.compute(t)
	c.says("output_tokens_per_s", "did not count")
	c.says("tpot_mean_ms", "did not count")
}

func TestTheWaitForTheFirstTokenIsNotInTheTimePerToken(t *testing.T) {
	s := llm(2000)
	s.reply(0, 11, every(10, 1000, 11)...)
	s.compute(t).is("tpot_mean_ms", 10)
	for _, tokens := range []int64{1, 50} {
		s = llm(2000)
		s.reply(0, tokens, at(1000, record.ChunkContent))
		s.compute(t).isNull("tpot_mean_ms", "two events")
	}
}

func TestTokensWithoutTextDoNotSpeedUpAReply(t *testing.T) {
	for _, silent := range [][2]int{{10, 50}, {0, 40}, {1, 50}} {
		s, chunks := llm(2000), every(20, 20, 50)
		for i := range chunks {
			chunks[i].Tokens = 1
			if silent[0] <= i && i < silent[1] {
				chunks[i].Kind = record.ChunkEmpty
			}
		}
		s.reply(0, 50, chunks...)
		s.compute(t).is("tpot_mean_ms", 20)
	}
	s := llm(2000)
	e := s.reply(0, 100, every(20, 1800, 10)...)
	e.ReasoningTokens = 90
	s.compute(t).is("tpot_mean_ms", 20)
	e.Chunks[0].Kind = record.ChunkReasoning
	s.compute(t).is("tpot_mean_ms", 180.0/99)
}

func TestFiguresUseActualLengthsAndShowTheGap(t *testing.T) {
	s := llm(1000)
	e := s.reply(0, 20, every(10, 10, 20)...)
	e.AskedInput, e.InputTokens, e.AskedOutput = 4000, 4120, 256
	c := s.compute(t)
	c.is("input_tokens_per_s", 4120)
	c.is("input_length_gap", 0.03)
	c.is("output_tokens_mean", 20)
	c.is("output_length_gap", 236.0/256)
	c.isNull("cached_token_share", "does not report")

	e.CachedTokens = 4017
	c = s.compute(t)
	c.is("cached_token_share", 0.975)
	c.is("prefill_tokens_per_s", 10300)
	c.says("ttft_mean_ms", "from its cache")
	s.cell.Request.OpenAI.SharedPrefixTokens = 4000
	s.compute(t).says("ttft_mean_ms", "")
}

func TestTokensInFlightAtTheWindowsEndCountAsFarAsTheyCame(t *testing.T) {
	s := llm(3000)
	s.cell.PricePerHour = 0.36
	s.reply(0, 200, every(10, 10, 200)...)
	s.reply(2000, 200, every(10, 2010, 200)...)
	for i := range int64(31) {
		s.samples = append(s.samples,
			record.Sample{Time: i * 100 * ms, Device: "GPU-a", Field: record.FieldEnergyJ, Value: float64(i) * 5})
	}
	c := s.compute(t)
	c.is("output_tokens_per_s", 100)
	c.is("output_tokens_total", 400)
	c.is("guidellm_output_tokens_per_s", 100)
	c.is("vllm_output_tokens_per_s", 100)
	c.is("joules_per_token", 0.5)
	c.is("usd_per_mtok", 1)
}

func TestAFailedStreamCountsInNoSpeed(t *testing.T) {
	s := llm(1000)
	s.reply(0, 3, every(1, 1, 3)...)
	s.requests[0].Outcome = record.Failed
	s.request(0, 0, 500, record.TimedOut).FirstByte = record.Never
	c := s.compute(t)
	c.is("output_tokens_per_s", 0)
	c.isNull("tpot_p50_ms", "no request succeeded")
	if bound := c.Metrics["ttft_p50_ms"].AtLeast; bound == nil || *bound != 500 {
		t.Errorf("TTFT is at least %v", bound)
	}
}

func TestGoodputCountsFailuresAndEmptyRepliesAsMisses(t *testing.T) {
	s := llm(2000)
	s.cell.SLO = &plan.Expr{Source: "request.ttft_ms <= 100 && request.tpot_ms <= 20"}
	s.reply(0, 3, every(20, 100, 3)...)
	s.reply(0, 3, every(20, 101, 3)...)
	s.reply(0, 3, every(21, 100, 3)...)
	s.reply(0, 1, every(20, 100, 1)...)
	s.reply(0, 0, at(5, record.ChunkFinish))
	s.request(0, 0, 1, record.Failed)
	c := s.compute(t)
	c.is("goodput_per_s", 1)
	c.is("slo_share", 2.0/6)
	s.version = 1
	s.compute(t).says("slo_share", "request.ttft_ms is null")
}

func TestMatches(t *testing.T) {
	s := llm(1000)
	s.measure.Match = &plan.Match{}
	for i, text := range []string{"a", "b", " c\n", "d"} {
		e := s.reply(0, 1, at(1, record.ChunkContent))
		e.Output, e.OutputSHA256, e.Expected, s.requests[i].InputID = text, strings.Repeat(text, 64), "c", int64(i)
	}
	s.compute(t).isNull("output_match_share", "no valid trial")
	same, _ := DigestOf(&s.requests[0])
	s.reference.Digests = map[int64]Digest{0: same, 1: same}
	c := s.compute(t)
	c.is("output_match_share", 0.5)
	c.says("output_match_share", "no counterpart")
	s.reference.Itself = true
	s.compute(t).isNull("output_match_share", IsReference)
	s.measure.Match.Expected, s.reference = true, Reference{}
	s.compute(t).is("output_match_share", 0.25)
}

func TestAColdStartEndsAtTheFirstToken(t *testing.T) {
	s := llm(6400)
	s.cell.Load.Kind = plan.LoadColdStart
	s.reply(6000, 2, at(6001, record.ChunkEmpty), at(6340, record.ChunkContent), at(6400, record.ChunkContent))
	s.compute(t).is("cold_start_ms", 6340)
}

func TestAnotherToolsFiguresAreMarkedAsReported(t *testing.T) {
	s := stored{
		windowMs: 1, cell: plan.Cell{Load: plan.Load{Kind: plan.LoadExternal}, Request: plan.Request{Tool: "vllm"}},
	}
	s.measure.Metrics = []plan.UserMetric{{Name: "twice", Value: plan.Expr{Source: "2 * trial.vllm_requests_per_s"}}}
	s.reported = []record.Reported{
		{Tool: "vllm", Metric: "vllm_requests_per_s", Value: 4},
		{Tool: "vllm", Metric: "vllm_ttft_p50_ms", Missing: "all failed"},
	}
	c := s.compute(t)
	c.is("twice", 8)
	c.isNull("vllm_ttft_p50_ms", "all failed")
	c.isNull("requests_ok", "did not report")
	if _, has := c.Metrics["latency_p50_ms"]; has || c.Metrics["twice"].ReportedBy != "vllm" {
		t.Errorf("%+v", c.Metrics)
	}
}

func TestPrometheusDeltas(t *testing.T) {
	scraped := func(series map[string][]float64) computed {
		s := stored{windowMs: 10, cell: plan.Cell{Scrapes: []plan.Scrape{{Name: "s", Kind: plan.ScrapePrometheus}}}}
		for name, source := range map[string]string{
			"sum": "done_total", "short": "done", "one": `done_total{why=\"stop\"}`, "absent": "tokens",
		} {
			s.measure.Metrics = append(s.measure.Metrics,
				plan.UserMetric{Name: name, Value: plan.Expr{Source: `scrape.s.delta["` + source + `"]`}})
		}
		for i, moment := range []string{record.MomentBefore, record.MomentDuring, record.MomentAfter} {
			for name, values := range series {
				if values[i] >= 0 {
					s.counters = append(s.counters,
						record.Counter{Scrape: "s", Moment: moment, Series: name, Value: values[i]})
				}
			}
		}
		return s.compute(t)
	}
	const stop, length = `done_total{why="stop"}`, `done_total{why="length"}`
	c := scraped(map[string][]float64{stop: {5, 10, 20}, length: {-1, 2, 5}})
	c.is("sum", 20)
	c.is("short", 20)
	c.is("one", 15)
	c.isNull("absent", "no such value")
	scraped(map[string][]float64{stop: {1000, 1200, 30}, length: {0, 0, 5000}}).isNull("sum", "reset")
	scraped(map[string][]float64{stop: {5, 10, 20}, record.ProcessStartSeries: {1, 1, 2}}).isNull("sum", "restarted")
}

func TestOnlyATokenReadWithALaterTokenGetsTheCaveat(t *testing.T) {
	s := llm(100)
	chunks := s.reply(0, 3, append(every(10, 10, 3), at(30, record.ChunkDone))...).Chunks
	chunks[2].Shared = true
	s.compute(t).says("tpot_mean_ms", "")
	chunks[1].Shared, chunks[1].Time = true, chunks[2].Time
	s.compute(t).says("tpot_mean_ms", "read together")
}

func TestTokensThatCameInOneReadHaveNoTimePerToken(t *testing.T) {
	s := llm(100)
	s.reply(0, 4, every(0, 10, 4)...)
	s.compute(t).isNull("tpot_p50_ms", "read apart")
}
