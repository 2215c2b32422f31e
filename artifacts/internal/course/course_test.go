package course

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/samber/lo"

	"assay/internal/plan"
	"assay/internal/record"
)

func near(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if math.Abs(got-want) > share*want {
		t.Errorf("%s is %v, want %v within %v%%", what, got, want, 100*share)
	}
}

func TestASteadyServerNeitherDriftsNorStallsIn50Runs(t *testing.T) {
	for name, s := range map[string]server{
		"closed":                         {load: closed(8), first: logNormal(100, 0.3)},
		"closed, in lockstep":            {load: closed(16), first: constant(500)},
		"one client, heavy tail":         {load: closed(1), first: pareto(30, 1.2)},
		"four clients, heavy tail":       {load: closed(4), first: logNormal(40, 1.5)},
		"twelve clients, heavy tail":     {load: closed(12), first: pareto(60, 1.1)},
		"closed, draining":               {load: counted(closed(64), 400), first: logNormal(200, 0.3), workers: 8},
		"closed, with a slow start":      {load: closed(64), first: constant(50), tokens: upTo(30), workers: 16},
		"open":                           {load: open(50), first: logNormal(50, 0.5)},
		"open, heavy tail":               {load: open(20), first: pareto(50, 1.2)},
		"open, a queue at 70%":           {load: open(35), first: exponential(20), workers: 1},
		"open, one worker, heavy tail":   {load: open(15), first: logNormal(20, 1), workers: 1},
		"closed, one worker, heavy tail": {load: closed(16), first: logNormal(20, 1), workers: 1},
		"open, slow to fill":             {load: open(30), first: logNormal(4000, 0.5)},
		"open, draining":                 {load: counted(open(30), 600), first: logNormal(2000, 0.5)},
		"a low rate":                     {load: open(0.5), first: logNormal(300, 1)},
		"a low rate of streams":          {load: open(1), first: logNormal(200, 1), tokens: upTo(40)},
		"streams":                        {load: closed(8), first: logNormal(50, 0.2), tokens: upTo(40)},
		"one stream, heavy tail":         {load: closed(1), first: pareto(40, 1.2), tokens: upTo(10)},
		"open streams, heavy tail":       {load: open(10), first: logNormal(100, 1.2), tokens: upTo(20)},
		"batches":                        {load: batches(32), first: constant(700)},
		"batches, heavy tail":            {load: batches(16), first: logNormal(100, 1)},
		"batches of streams":             {load: batches(8), first: constant(600), tokens: upTo(60)},
		"one batch, which queues":        {load: counted(batches(100), 100), first: logNormal(400, 0.2), workers: 4},
		"one batch of streams, at once":  {load: counted(batches(16), 16), first: constant(900), tokens: upTo(400)},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(50) {
				// With one trial, no other can outvote a chance finding.
				cell := s.cell(seed, 1)
				if drifts := cell.Drifts(); drifts != nil {
					t.Fatalf("seed %d drifts: %+v", seed, drifts)
				}
				if stalls := cell.Stalls(); stalls != nil {
					t.Fatalf("seed %d stalls: %+v", seed, *stalls[0])
				}
			}
		})
	}
}

func TestAClimbAndStallsAreNamed(t *testing.T) {
	for name, s := range map[string]server{
		"closed streams":  {load: closed(8), tokens: upTo(20)},
		"open streams":    {load: open(20), tokens: upTo(20)},
		"two streams":     {load: closed(2), tokens: upTo(10)},
		"closed requests": {load: closed(16)},
		"open requests":   {load: open(200)},
		"one client":      {load: closed(1)},
	} {
		t.Run(name, func(t *testing.T) {
			s.first, s.stallMs = climb(48, 127), 400
			for seed := range uint64(10) {
				course := s.course(seed)
				if len(course.Drifts) == 0 || course.Stalls == nil {
					t.Fatalf("seed %d gives the drifts %+v and the stalls %+v", seed, course.Drifts, course.Stalls)
				}
				drift, stalls := course.Drifts[0], course.Stalls
				if drift.Of != lo.Ternary(s.tokens != nil, record.DriftTTFT, record.DriftLatency) || stalls.Count != 6 {
					t.Errorf("seed %d gives %+v and %+v", seed, drift, stalls)
				}
				near(t, "the early level", drift.From, 48, 0.25) // of the first twelfth
				near(t, "the late level", drift.To, 127, 0.12)
				// One client's silence includes the work on its request.
				near(t, "a stall", milliseconds(stalls.Median), 400, lo.Ternary(s.load.Clients == 1, 0.3, 0.2))
				near(t, "the interval", milliseconds(stalls.Every), 5000, 0.02)
			}
		})
	}
}

func TestEachFaultIsFoundWithoutTheOther(t *testing.T) {
	stalling := server{load: open(100), first: logNormal(1000, 0.2), stallMs: 400}.course(1)
	if stalling.Drifts != nil || stalling.Stalls == nil || stalling.Stalls.Count != 6 {
		t.Errorf("stalls shorter than a request give %+v and %+v", stalling.Drifts, stalling.Stalls)
	}
	brief := counted(open(400), 2400)
	if once := (server{load: brief, first: logNormal(30, 0.3), stallMs: 400}).course(1).Stalls; once == nil ||
		once.Count != 1 || once.Every != 0 {
		t.Errorf("a single stall gives %+v", once)
	}
	step := func(random *rand.Rand, share float64) float64 {
		return logNormal(lo.Ternary(share < 0.5, 100.0, 60), 0.2)(random, 0)
	}
	falling := server{load: closed(4), first: step}.course(1)
	if len(falling.Drifts) != 1 || falling.Stalls != nil {
		t.Fatalf("a step gives %+v and %+v", falling.Drifts, falling.Stalls)
	}
	near(t, "the level before the step", falling.Drifts[0].From, 100, 0.1)
	near(t, "the level after it", falling.Drifts[0].To, 60, 0.1)

	recorded := server{load: open(50), first: climb(48, 127)}
	recorded.load.Kind = plan.LoadTrace
	if drifts := recorded.course(1).Drifts; drifts != nil {
		t.Errorf("a trace drifts: %+v", drifts)
	}
}

func TestAQueueThatGrowsIsNamed(t *testing.T) {
	for _, load := range []plan.Load{open(65), counted(open(65), 2000)} {
		drifts := server{load: load, first: logNormal(20, 0.1), workers: 1}.cell(1, 3).Drifts()
		if len(drifts) == 0 || drifts[0][0].Of != record.DriftQueue {
			t.Fatalf("got %+v", drifts)
		}
		near(t, "the queue", drifts[0][0].To, 15*28, 0.25)
	}
}

func TestADriftCountsOnlyInMostTrials(t *testing.T) {
	cell := server{load: closed(4), first: logNormal(80, 0.1)}.cell(1, 4)
	for i, want := range []int{0, 0, 1} {
		cell.Trials[i].Course = server{load: closed(4), first: climb(48, 127)}.course(uint64(i))
		if got := cell.Drifts(); len(got) != want {
			t.Errorf("%d of 4 trials give %+v", i+1, got)
		}
	}
}

func TestTheSeriesAndTheSlowestAgreeWithTheRows(t *testing.T) {
	for seed := range uint64(10) {
		s := server{load: open(40), first: logNormal(80, 1), tokens: upTo(10)}
		requests, window := s.run(seed)
		course := s.course(seed)
		for i := range course.PerS {
			from := window.Start + int64(i)*second/4
			to := from + second/4
			var inFlightNs, tokens int64
			var ttfts []int64
			for _, r := range requests {
				inFlightNs += max(0, min(r.End, to)-max(r.Due, from))
				tokens += int64(lo.CountBy(r.Tokens, func(time int64) bool { return from <= time && time < to }))
				if from <= r.Due && r.Due < to {
					ttfts = append(ttfts, r.Tokens[0]-r.Due)
				}
			}
			slices.Sort(ttfts)
			near(t, "the load", *course.InFlight[i], float64(inFlightNs)*4/1e9, 0.005)
			near(t, "the throughput", *course.PerS[i], float64(4*tokens), 0.005)
			near(t, "the median", *course.TTFTP50[i], milliseconds(ttfts[(len(ttfts)-1)/2]), 0.013)
			near(t, "the maximum", *course.TTFTMax[i], milliseconds(slices.Max(ttfts)), 0.005)
		}
		slices.SortFunc(requests, func(a, b Request) int { return cmp.Compare(b.End-b.Due, a.End-a.Due) })
		for i, want := range requests[:mostSlowest] {
			beside := lo.CountBy(requests, func(r Request) bool { return r.Due <= want.Due && want.Due < r.End })
			if got := course.Slowest[i]; got.InputID != want.InputID || got.InFlight != int64(beside) ||
				got.Due != want.Due-origin || *got.First != want.Tokens[0]-want.Sent {
				t.Errorf("seed %d: the slowest but %d is %+v", seed, i, got)
			}
		}
	}
}

func TestAnExpectedCourseSparesAPassAndChangesNothing(t *testing.T) {
	steady := server{load: open(200), first: logNormal(50, 0.3)}
	stalling := server{load: open(200), first: logNormal(50, 0.3), stallMs: 400}
	for name, c := range map[string]struct {
		server
		change func(*record.Course)
		passes int
	}{
		"right":              {steady, func(*record.Course) {}, 1},
		"with a wrong count": {steady, func(c *record.Course) { c.Slowest[3].InFlight++ }, 1},
		"with a wrong time":  {steady, func(c *record.Course) { c.Slowest[3].Due += 1e9 }, 2},
		"too short":          {steady, func(c *record.Course) { c.Slowest = c.Slowest[:2] }, 2},
		"right, with stalls": {stalling, func(*record.Course) {}, 2},
		"without its stalls": {stalling, func(c *record.Course) { c.Stalls = nil }, 2},
	} {
		for seed := range uint64(3) {
			expected := c.course(seed)
			c.change(expected)
			if got, passes := c.follow(seed, expected); !reflect.DeepEqual(got, c.course(seed)) || passes != c.passes {
				t.Errorf("%s, seed %d: %d passes give %+v", name, seed, passes, got)
			}
		}
	}
}

// A stranger's rows may hold any times.
func TestAnyTimesGiveACourse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	times := []int64{record.Never, math.MaxInt64, -1, 0, 1, second, 2 * second, 5 * second, 1 << 62}
	some := func() int64 { return times[random.IntN(len(times))] }
	for range 300 {
		window := record.Window{Start: some(), End: some()}
		f := Follow(window, open(1), random.IntN(2) == 0)
		if f == nil {
			continue
		}
		requests := lo.Times(100, func(int) *Request {
			return &Request{&record.Request{
				Due: some(), Sent: some(), FirstByte: some(), End: some(), Exchange: record.NewExchange(),
			}, []int64{some(), some()}, some()}
		})
		for done := false; !done; done = f.EndPass() {
			lo.ForEach(requests, func(r *Request, _ int) { f.Add(r) })
		}
		for _, value := range slices.Concat(f.Course().InFlight, f.Course().PerS) {
			if math.IsNaN(*value) || math.IsInf(*value, 0) {
				t.Fatalf("the window %v gives %v", window, *value)
			}
		}
	}
}
