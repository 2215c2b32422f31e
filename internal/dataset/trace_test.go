package dataset

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

const (
	azureHeader = "TIMESTAMP;ContextTokens;GeneratedTokens\n"
	burstHeader = "Timestamp;Request tokens;Response tokens\n"
)

func withTimes(header string, times ...string) string {
	return header + strings.Join(times, ";10;5\n") + ";10;5\n"
}

func mustTrace(t *testing.T, name, content string) *Arrivals {
	t.Helper()
	trace, err := Trace(save(t, name, content), 0, Want{})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func offsets(trace *Arrivals) (all []time.Duration) {
	for _, request := range trace.Requests {
		all = append(all, time.Duration(request.At))
	}
	return all
}

func TestTracesAreRecognisedByTheirColumns(t *testing.T) {
	for format, content := range map[string]string{
		"azure": "Conversations\n\ntimestamp,context tokens,generated tokens\n2023-11-16 18:15:47.5,20,7\n" +
			"2023-11-16 18:15:46,\"1,313\",5\n2023-11-16 18:15:48,9,0\n",
		"burstgpt": "Timestamp;Model;Request tokens;Response tokens\n6,5;GPT-4;20,0;7\n5;ChatGPT;1.313;5\n" +
			"9;GPT-4;0;0\n",
		"mooncake": `{"timestamp":1500,"input_length":20,"output_length":7}{"timestamp":0,"input_length":1313,` +
			`"output_length":5}{"timestamp":2,"input_length":1,"output_length":0}`,
		"bailian": "parent_chat_id,timestamp,input_length,output_length\n-1,1.500,20,7\n-1,0,1313,5\n-1,2,1,0\n",
	} {
		trace := mustTrace(t, "a.csv", content)
		want := []Request{{0, 1, 1313, 5, 0}, {1.5e9, 0, 20, 7, 0}}
		if !slices.Equal(trace.Requests, want) ||
			!cmp.Equal(trace.Counts, Counts{format, 3, 2, map[string]int64{skipNoOutput: 1}}) {
			t.Errorf("%s: %+v", format, trace)
		}
	}
}

func TestTimesKeepEveryDigitInAnySpelling(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		header, first, second string
		gap                   time.Duration
	}{
		{azureHeader, "2023-11-16 18:15:46.6805900", "2023-11-16 18:15:46.6815901", 1000100},
		{azureHeader, "2024-05-10 00:00:00.009930+00:00", "2024-05-10T02:00:00.01+0200", 70000},
		{azureHeader, "2024-05-10T00:00:00Z", "2024-05-09 18:30:01 -05:30", time.Second},
		{azureHeader, "16.11.2023 18:15:46,5", "17.11.2023 18:15:46,5", day},
		{azureHeader, "11/16/2023 11:59:59 AM", "11/16/2023 12:00:00 pm", time.Second},
		{azureHeader, "Nov 16, 2023 8:00:00", "17-Nov-23 08:00:00", day},
		{azureHeader, "12/11/2023 00:00:00", "13/11/2023 00:00:00", day},
		{azureHeader, "11/12/2023 00:00:00", "11/13/2023 00:00:00", day},
		{azureHeader, "1/2/2024 00:00:00", "1/2/2024 00:00:01", time.Second},
		{azureHeader, "1700158546.680590001", "1700158546.680590002", 1},
		{azureHeader, "1700158546680", "1700158546681", time.Millisecond},
		{burstHeader, "5270400,000000001", "5270400,000000002", 1},
		{burstHeader, "0,5", "1,250", 750 * time.Millisecond},
		{burstHeader, "1e3", "1.000,5", 500 * time.Millisecond},
	} {
		if got := offsets(mustTrace(t, "a.csv", withTimes(c.header, c.first, c.second))); got[1] != c.gap {
			t.Errorf("from %s to %s is %v, want %v", c.first, c.second, got[1], c.gap)
		}
	}
}

func TestADoubtfulTraceIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		withTimes(azureHeader, "1/2/2024 00:00:00",
			"1/3/2024 00:00:00"): `a.csv:3: "1/3/2024" could have the month or the day first`,
		withTimes(azureHeader, "13/2/2024 00:00:00",
			"2/14/2024 00:00:00"): "a.csv:3: timestamp: some dates have the month first",
		withTimes(azureHeader, "2024-01-02 00:00:00Z",
			"2024-01-02 00:00:01"): "but the first time is a date with a time zone",
		withTimes(azureHeader,
			"15:46.7"): "a spreadsheet may have cut it short",
		withTimes(azureHeader, "11/16/2023 18:15"): "a time with seconds",
		withTimes(azureHeader, "45246.76096"):      "not a date",
		withTimes(burstHeader, "5", "1.250"):       `a.csv:3: the mark in "1.250"`,
		withTimes(burstHeader,
			"NaN"): `a.csv:2: timestamp: "NaN" is not a time`,
		withTimes(burstHeader, "1e30"): "is not a time",
		burstHeader +
			"1;1.000;5\n": `Request tokens: the mark in "1.000"`,
		burstHeader + "1;-4;5\n": `"-4" is not a whole number`,
		burstHeader +
			"1;4;0\n": "none of its 1 rows can be used (no output tokens: 1)",
		"time,tokens\n1,2\n": `not a known trace: ` +
			`its columns are ["time" "tokens"]`,
		`{"timestamp":0,"input_length":9,"output_length":1,"hash_ids":[1.2e19]}`:        "is not a whole number",
		`{"timestamp":0,"input_length":9,"output_length":1,"hash_ids":[1,2,3,4,5,6,7]}`: "no size of block fits",
	} {
		_, err := Trace(save(t, "a.csv", content), 0, Want{})
		refused(t, err, want)
	}
}

func TestBlockIdsOfAnyWidthStayApart(t *testing.T) {
	ids := []string{
		"1", "4294967297", "9007199254740992", "9007199254740993", "18446744073709551615", "-1", "18446744073709551617",
	}
	var content strings.Builder
	for _, id := range ids {
		fmt.Fprintf(&content, `{"timestamp":0,"input_length":600,"output_length":1,"hash_ids":[0,%s]}`+"\n", id)
	}
	trace := mustTrace(t, "a.jsonl", content.String())
	first, second := map[uint64]bool{}, map[uint64]bool{}
	for _, request := range trace.Requests {
		first[trace.Blocks(request)[0]], second[trace.Blocks(request)[1]] = true, true
	}
	if len(first) != 1 || len(second) != len(ids) || trace.BlockTokens != 512 {
		t.Errorf("%d and %d distinct blocks of %d tokens", len(first), len(second), trace.BlockTokens)
	}
	if small := mustTrace(t, "a.json",
		`{"timestamp":0,"input_length":60,"output_length":1,"hash_ids":[1,2,3,4]}`); small.BlockTokens != 16 {
		t.Errorf("blocks of %d tokens, want 16", small.BlockTokens)
	}
}

func TestAnyTimesInAnyOrderSurviveExactly(t *testing.T) {
	layouts := []string{
		time.RFC3339Nano, "2006-01-02 15:04:05.000000000", "02.01.2006 15:04:05,000000000",
		"Jan 2, 2006 3:04:05.999999999 PM", "02/01/2006 15:04:05.000000000",
	}
	origin := time.Date(2024, 2, 28, 0, 0, 0, 0, time.UTC)
	rapid.Check(t, func(r *rapid.T) {
		layout := rapid.SampledFrom(layouts).Draw(r, "layout")
		want := append(rapid.SliceOfN(rapid.Map(rapid.Int64Range(0, 1e16), func(n int64) time.Duration {
			return time.Duration(n)
		}), 1, 20).Draw(r, "times"), 0)
		var times []string
		for _, offset := range want {
			times = append(times, origin.Add(offset).Format(layout))
		}
		slices.Sort(want)
		if got := offsets(mustTrace(t, "a.csv", withTimes(azureHeader, times...))); !slices.Equal(got, want) {
			r.Fatalf("%q gives %v", times, got)
		}
	})
}

func FuzzTrace(f *testing.F) {
	fuzz(f, func(t *testing.T, path string) error {
		trace, err := Trace(path, 0, Want{})
		if err == nil {
			addsUp(t, trace.Counts, len(trace.Requests))
			if times := offsets(trace); times[0] != 0 || !slices.IsSorted(times) {
				t.Errorf("times %v", times)
			}
			for _, request := range trace.Requests {
				if request.InputTokens < 1 || request.OutputTokens < 1 ||
					len(trace.Blocks(request)) > 0 && trace.BlockTokens < 1 {
					t.Errorf("%+v", request)
				}
			}
		}
		return err
	}, withTimes(azureHeader, "1/2/2024 1:00:00 PM", "13/2/2024 00:00:00,5"),
		`{"timestamp":0,"input_length":600,"output_length":1,"hash_ids":[0,1]}`, withTimes(burstHeader, "1,5", "-4e9"))
}
