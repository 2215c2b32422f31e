package page

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"assay/internal/record"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const mostSlowest = 10

// slowRequest is one of a trial's slowest.
type slowRequest struct {
	record.SlowRequest
	trial *record.Attempt
}

func (s slowRequest) metStall() bool {
	stalls := s.trial.Course.Stalls
	return stalls != nil && slices.ContainsFunc(stalls.First, func(stall record.Window) bool {
		return s.Due < stall.End && stall.Start < s.Due+s.Latency
	})
}

func (c *cell) slowest() (all []slowRequest) {
	for _, trial := range c.followed() {
		for _, slow := range trial.Course.Slowest {
			all = append(all, slowRequest{slow, trial})
		}
	}
	slices.SortStableFunc(all, func(a, b slowRequest) int { return cmp.Compare(b.Latency, a.Latency) })
	return all[:min(len(all), mostSlowest)]
}

// addSlowest adds a table of the cell's slowest requests, without the columns in which none has a value.
func (w *writer) addSlowest(c *cell) {
	rows := c.slowest()
	if len(rows) == 0 {
		return
	}
	var columns []column
	add := func(heading, definition string, of func(slowRequest) string) {
		if slices.ContainsFunc(rows, func(s slowRequest) bool { return of(s) != "" }) {
			k := numberColumn(heading, "", rows, func(s slowRequest) entry { return plain(cmp.Or(of(s), noValue)) })
			k.Definition = definition
			columns = append(columns, k)
		}
	}
	ms := func(ns int64) string { return format.Number(float64(ns) / 1e6) }
	count := func(known *int64) string { return lo.Ternary(known == nil, "", format.Whole(lo.FromPtr(known))) }
	first := lo.Ternary(c.isStreamed(), "first token", "first byte")

	add("Latency (ms)", "From when it was due until it ended. The next columns are its parts.",
		func(s slowRequest) string { return ms(s.Latency) })
	for i, s := range rows {
		if remark := cmp.Or(s.Error, lo.Ternary(s.metStall(), "met a stall", "")); remark != "" {
			columns[0].entries[i].detail = doc.Line(doc.Styled(doc.Warn, format.Shorten(remark, 40)))
		}
	}
	add("Unsent (ms)", "From when it was due until it was sent.", func(s slowRequest) string { return ms(s.Unsent) })
	add("To "+first+" (ms)", "From when it was sent until its "+first+" came.", func(s slowRequest) string {
		return lo.Ternary(s.First == nil, "", ms(lo.FromPtr(s.First)))
	})
	add("The rest (ms)", "From its "+first+" until it ended.", func(s slowRequest) string {
		return lo.Ternary(s.First == nil, "", ms(s.Latency-s.Unsent-lo.FromPtr(s.First)))
	})
	add("Longest gap (ms)", "Between two of its tokens.", func(s slowRequest) string {
		return lo.Ternary(s.LongestGap == 0, "", ms(s.LongestGap))
	})
	add("Input tokens", "", func(s slowRequest) string { return count(s.InputTokens) })
	add("Output tokens", "", func(s slowRequest) string { return count(s.OutputTokens) })
	add("In flight", "The requests that were due and had not ended when it was due, itself among them.",
		func(s slowRequest) string { return format.Whole(s.InFlight) })
	add("Due at (s)", "From the start of its window.", func(s slowRequest) string {
		return format.Number(float64(s.Due) / 1e9)
	})
	add("Attempt", "", func(s slowRequest) string { return format.Whole(s.trial.ID) })
	add("Server’s request id", "What the server called it in its reply.", func(s slowRequest) string {
		return s.RequestID
	})
	w.Add(doc.Heading{Level: 4, Text: "The slowest requests"})
	w.addTable(columns)
}
