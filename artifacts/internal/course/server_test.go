package course

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
)

const (
	ms     = float64(time.Millisecond)
	second = int64(time.Second)
	origin = 1000 * second
)

// server is an invented server under a load.
type server struct {
	load plan.Load
	// first gives the milliseconds of work before the first token, or the whole reply,
	// for a request that starts at a share of the window.
	first   func(random *rand.Rand, share float64) float64
	tokens  func(*rand.Rand) int // nil if replies are not streamed; each takes about 20 ms
	workers int                  // how many requests it works on at once; zero for all
	stallMs float64              // how long it stands still, from 2 s on and every 5 s
}

func constant(level float64) func(*rand.Rand, float64) float64 { return logNormal(level, 0) }

func logNormal(median, sigma float64) func(*rand.Rand, float64) float64 {
	return func(random *rand.Rand, _ float64) float64 { return median * math.Exp(sigma*random.NormFloat64()) }
}

func pareto(least, shape float64) func(*rand.Rand, float64) float64 {
	return func(random *rand.Rand, _ float64) float64 { return least * math.Exp(random.ExpFloat64()/shape) }
}

func exponential(mean float64) func(*rand.Rand, float64) float64 {
	return func(random *rand.Rand, _ float64) float64 { return mean * random.ExpFloat64() }
}

func climb(from, to float64) func(*rand.Rand, float64) float64 {
	return func(random *rand.Rand, share float64) float64 { return logNormal(from+(to-from)*share, 0.1)(random, 0) }
}

func upTo(most int) func(*rand.Rand) int {
	return func(random *rand.Rand) int { return most/2 + random.IntN(most/2) }
}

func closed(clients int) plan.Load {
	return plan.Load{Kind: plan.LoadClosed, Clients: clients, Duration: plan.Duration(30 * time.Second)}
}

func open(rate float64) plan.Load {
	return plan.Load{Kind: plan.LoadOpen, Rate: rate, Duration: plan.Duration(30 * time.Second)}
}

func batches(clients int) plan.Load {
	return plan.Load{Kind: plan.LoadBatch, Clients: clients, Duration: plan.Duration(30 * time.Second)}
}

func counted(load plan.Load, requests int64) plan.Load {
	load.Duration, load.Requests = 0, requests
	return load
}

// after gives the time at which some work is done.
func (s server) after(now int64, workMs float64) int64 {
	work := int64(workMs * ms)
	for s.stallMs > 0 {
		into := (now - origin + 3*second) % (5 * second)
		if stall := int64(s.stallMs * ms); into < stall {
			now += stall - into
		} else if left := 5*second - into; work >= left {
			now, work = now+left, work-left
		} else {
			break
		}
	}
	return now + work
}

func (s server) run(seed uint64) ([]Request, record.Window) {
	random := rand.New(rand.NewPCG(seed, 17))
	window := record.Window{Start: origin, End: origin + int64(s.load.Duration)}
	var all []Request
	free := make([]int64, s.workers)
	serve := func(due int64) int64 {
		now, worker := due, 0
		if s.workers > 0 {
			worker = slices.Index(free, slices.Min(free))
			now = max(now, free[worker])
		}
		now = s.after(now, s.first(random, float64(now-origin)/float64(30*second)))
		r := Request{Request: &record.Request{InputID: int64(len(all)), Due: due, Sent: due, FirstByte: now}}
		if s.tokens != nil {
			r.Tokens, r.Exchange = []int64{now}, record.NewExchange()
			for range s.tokens(random) {
				now = s.after(now, 18+4*random.Float64())
				r.Tokens = append(r.Tokens, now)
			}
			r.TPOT, r.Exchange.OutputTokens = (now-r.Tokens[0])/int64(len(r.Tokens)-1), int64(len(r.Tokens))
		}
		if s.workers > 0 {
			free[worker] = now
		}
		r.End = now
		all = append(all, r)
		return now
	}
	next := slices.Repeat([]int64{origin}, max(s.load.Clients, 1))
	for slices.Min(next) < window.End || int64(len(all)) < s.load.Requests {
		client := slices.Index(next, slices.Min(next))
		end := serve(next[client])
		switch {
		case s.load.Paced():
			next[client] += int64(random.ExpFloat64() / s.load.Rate * 1e9)
		case s.load.BackToBack() || len(all)%len(next) != 0:
			next[client] = end
		default:
			next[client] = end
			next = slices.Repeat([]int64{slices.Max(next)}, len(next))
		}
	}
	for i := 0; s.load.Requests > 0 && i < len(all); i++ {
		window.End = max(window.End, all[i].End)
	}
	return all, window
}

func (s server) course(seed uint64) *record.Course {
	course, _ := s.follow(seed, nil)
	return course
}

func (s server) follow(seed uint64, expected *record.Course) (course *record.Course, passes int) {
	requests, window := s.run(seed)
	f := Follow(window, s.load, s.tokens != nil)
	f.Expect(expected)
	for done := false; !done; done = f.EndPass() {
		passes++
		for i := range requests {
			f.Add(&requests[i])
		}
	}
	return f.Course(), passes
}

// cell gives a cell of some trials.
func (s server) cell(seed uint64, trials int) *record.CellRun {
	cell := &record.CellRun{}
	for trial := range uint64(trials) {
		cell.Trials = append(cell.Trials, &record.Attempt{Course: s.course(seed<<8 + trial)})
	}
	return cell
}
