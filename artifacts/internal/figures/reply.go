package figures

import (
	"iter"

	"assay/internal/record"
)

// tokensWithoutText is the version of the metrics from which an event without text can be a token, and TPOT is a pace.
const tokensWithoutText = 2

// moments is when the first and the last of some events came. Both are record.Never if none did.
type moments struct {
	first, last int64
	events      int64
}

var noMoments = moments{first: record.Never, last: record.Never}

func (m *moments) add(time int64) {
	if m.events == 0 {
		m.first = time
	}
	m.last = time
	m.events++
}

// stream is what one streamed reply's events show.
type stream struct {
	version  int
	exchange *record.Exchange

	// Of the events that hold a token, that hold text, that hold text past any reasoning, and that have a choice.
	token, text, answer, choice moments
	lastData, lastEvent         int64 // without and with the end marker
	sharedEvents, longestGap    int64
	// unstreamed is how many tokens of reasoning the server counted and did not send.
	unstreamed int64

	// counted is set if it is known how many tokens each event holds.
	counted bool
	// A blank is an event past the opening that has a choice, and neither text, a count nor a finish reason.
	opening         int
	blanks          int64
	blanksAreTokens bool
}

func streamOf(row *record.Request, version int) *stream {
	s := &stream{
		version: version, exchange: row.Exchange, token: noMoments, text: noMoments, answer: noMoments,
		choice:   noMoments,
		lastData: record.Never, lastEvent: record.Never,
	}
	if row.Exchange == nil {
		return s
	}
	s.placeTokens()
	lastShared := false
	for i, chunk := range row.Exchange.Chunks {
		if chunk.Kind == record.ChunkComment {
			continue
		}
		s.lastEvent = chunk.Time
		if chunk.Kind != record.ChunkDone {
			s.lastData = chunk.Time
		}
		if chunk.Kind.HasChoice() {
			s.choice.add(chunk.Time)
		}
		if chunk.Kind.CarriesTokens() {
			s.text.add(chunk.Time)
		}
		if chunk.Kind == record.ChunkContent || chunk.Kind == record.ChunkToolCall {
			s.answer.add(chunk.Time)
		}
		if !s.holdsToken(i) {
			continue
		}
		if s.token.events > 0 {
			s.longestGap = max(s.longestGap, chunk.Time-s.token.last)
		}
		// A token that was read with only its reply's trailer was written with it, and has its own time.
		if lastShared && chunk.Time == s.token.last {
			s.sharedEvents++
		}
		lastShared = chunk.Shared
		s.token.add(chunk.Time)
	}
	return s
}

// placeTokens finds which events hold the tokens that the server counted only in its total. If there are just as
// many of those as of events with text, or of those and the blank events, each holds one.
func (s *stream) placeTokens() {
	chunks := s.exchange.Chunks
	s.opening, s.unstreamed = openingOf(chunks), max(s.exchange.ReasoningTokens, 0)
	var told, texts, closing int64
	for i, chunk := range chunks {
		if chunk.Kind == record.ChunkReasoning {
			s.unstreamed = 0
		}
		switch {
		case chunk.Tokens != record.Unknown:
			told += int64(chunk.Tokens)
		case chunk.Kind.CarriesTokens():
			texts++
		case s.isBlank(i):
			s.blanks++
		case chunk.Kind == record.ChunkFinish:
			closing = 1
		}
	}
	left := s.exchange.OutputTokens - s.unstreamed - told - texts
	// The token that ends a reply may come with its finish reason, or be counted and never sent.
	// It is no part of the pace.
	switch {
	case s.blanks > 0 && (left == s.blanks || left == s.blanks+closing):
		s.counted, s.blanksAreTokens = true, s.version >= tokensWithoutText
	case texts == 0, left == 0, left == closing && s.exchange.FinishReason != "length":
		s.counted = true
	}
}

// openingOf gives the place after a reply's opening event.
// A lone blank before the text is one, even if it names no role.
func openingOf(chunks []record.Chunk) int {
	for i, chunk := range chunks {
		if !chunk.Kind.HasChoice() {
			continue
		}
		if chunk.Kind == record.ChunkEmpty && i+1 < len(chunks) && chunks[i+1].Kind != record.ChunkEmpty {
			return i + 1
		}
		break
	}
	return 0
}

// tokensAt gives the tokens of an event. One with text and no count is taken for one.
func (s *stream) tokensAt(i int) int64 {
	switch chunk := s.exchange.Chunks[i]; {
	case chunk.Tokens != record.Unknown:
		return int64(chunk.Tokens)
	case chunk.Kind.CarriesTokens(), s.blanksAreTokens && s.isBlank(i):
		return 1
	}
	return 0
}

func (s *stream) isBlank(i int) bool {
	chunk := s.exchange.Chunks[i]
	return chunk.Kind == record.ChunkEmpty && chunk.Tokens == record.Unknown && i >= s.opening
}

func (s *stream) holdsText(i int) bool { return s.exchange.Chunks[i].Kind.CarriesTokens() }

func (s *stream) hasChoice(i int) bool { return s.exchange.Chunks[i].Kind.HasChoice() }

func (s *stream) holdsToken(i int) bool {
	return s.holdsText(i) || (s.version >= tokensWithoutText && s.tokensAt(i) > 0)
}

// times gives the place and the time of each event that passes a test.
func (s *stream) times(passes func(int) bool) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		for i, chunk := range s.exchange.Chunks {
			if passes(i) && !yield(i, chunk.Time) {
				return
			}
		}
	}
}

// addGaps adds the time between each two neighbours among the events that pass a test.
func (s *stream) addGaps(to *distribution, passes func(int) bool) {
	last := record.Never
	for _, time := range s.times(passes) {
		if last != record.Never {
			to.Add(milliseconds(time - last))
		}
		last = time
	}
}

// isEmpty reports whether the reply gave nothing: no token, or only the one that ends it.
func (s *stream) isEmpty() bool {
	return s.text.events == 0 &&
		(s.token.events == 0 || s.exchange.OutputTokens == 1 && s.exchange.FinishReason != "length")
}

// pace is a reply's time per output token.
type pace struct {
	ms float64
	// It is not known if all tokens came in one event or one read, since they then took no time that a client can see.
	known bool
	// assumed is set if the first event was taken for one token, for want of its count.
	assumed bool
}

func (s *stream) tpot() pace {
	if s.version < tokensWithoutText {
		return s.tpotFromTotal()
	}
	var atFirst, later int64
	firstCounted := true
	for i, time := range s.times(s.holdsToken) {
		if time > s.token.first {
			later += s.tokensAt(i)
			continue
		}
		atFirst += s.tokensAt(i)
		firstCounted = firstCounted && s.exchange.Chunks[i].Tokens != record.Unknown
	}
	if !s.counted && (!firstCounted || s.blanks > 0) {
		p := s.tpotFromTotal()
		p.assumed = p.known
		return p
	}
	if !s.counted {
		later = s.exchange.OutputTokens - s.unstreamed - atFirst
	}
	return pace{
		ms: milliseconds(s.token.last-s.token.first) / float64(later), known: later > 0 && s.token.last > s.token.first,
	}
}

// tpotFromTotal divides the time from the first text by all the tokens less one,
// and less those known to have come before it.
func (s *stream) tpotFromTotal() pace {
	var before int64
	last := record.Never
	for _, chunk := range s.exchange.Chunks {
		switch {
		case chunk.Kind.CarriesTokens(), chunk.Tokens > 0 && last != record.Never:
			last = chunk.Time
		case chunk.Tokens > 0:
			before += int64(chunk.Tokens)
		}
	}
	tokens := s.exchange.OutputTokens - max(before, s.unstreamed)
	return pace{ms: milliseconds(last-s.text.first) / float64(tokens-1), known: tokens > 1 && last > s.text.first}
}
