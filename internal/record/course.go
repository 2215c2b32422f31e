package record

import "slices"

// Course is how an attempt's window went. Like a metric, it follows from the rows. It is kept so that a page
// need not read them. Its times are nanoseconds from the start of the window.
type Course struct {
	// Each series has a value for each of some equal slices of the window.
	// A time belongs to the slice in which its request was due, and is nil if none of those succeeded.
	LatencyP50 []*float64 `json:"latency_p50_ms,omitempty"`
	LatencyMax []*float64 `json:"latency_max_ms,omitempty"`
	TTFTP50    []*float64 `json:"ttft_p50_ms,omitempty"`
	TTFTMax    []*float64 `json:"ttft_max_ms,omitempty"`
	// PerS counts output tokens if replies are streamed, and otherwise successful requests.
	PerS []*float64 `json:"per_s,omitempty"`
	// InFlight is the mean number of requests that were due and had not ended.
	InFlight []*float64 `json:"in_flight,omitempty"`

	Slowest []SlowRequest `json:"slowest,omitempty"` // the slowest first
	Drifts  []Drift       `json:"drifts,omitempty"`
	Stalls  *Stalls       `json:"stalls,omitempty"`
}

// SlowRequest is one request, and where its time went.
type SlowRequest struct {
	InputID int64 `json:"input_id"`
	Due     int64 `json:"due_ns"`
	Latency int64 `json:"latency_ns"`
	Unsent  int64 `json:"unsent_ns,omitempty"` // from when it was due until it was sent
	// First is from its sending to its first token or, if the reply is not streamed, its first byte.
	First      *int64 `json:"first_ns,omitempty"`
	LongestGap int64  `json:"longest_gap_ns,omitempty"` // between two of its tokens
	// InFlight counts the requests that were due and had not ended when it was due, itself among them.
	InFlight     int64  `json:"in_flight"`
	InputTokens  *int64 `json:"input_tokens,omitempty"`
	OutputTokens *int64 `json:"output_tokens,omitempty"`
	Error        string `json:"error,omitempty"`
	RequestID    string `json:"request_id,omitempty"`
}

// What can drift.
const (
	DriftQueue   = "queue" // the requests in flight under a paced load
	DriftTTFT    = "ttft"
	DriftTPOT    = "tpot"
	DriftLatency = "latency"
)

// Drift is a figure that moved through the window. From and To are its levels early and late:
// median milliseconds, or a mean number of requests.
type Drift struct {
	Of   string  `json:"of"`
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// Stalls are the times when all requests paused together.
type Stalls struct {
	Count   int   `json:"count"`
	Median  int64 `json:"median_ns"`
	Longest int64 `json:"longest_ns"`
	// Every is the time from the start of one to that of the next, if they come at even intervals.
	Every int64    `json:"every_ns,omitempty"`
	First []Window `json:"first"` // the earliest of them
}

// Drifts gives what moved in one direction in over half of the cell's trials: for each figure, the drift in each of
// those. One trial alone may only have wandered, as any queue does.
func (c *CellRun) Drifts() (all [][]Drift) {
	for _, of := range []string{DriftQueue, DriftTTFT, DriftTPOT, DriftLatency} {
		byDirection := map[bool][]Drift{}
		for _, trial := range c.Trials {
			if trial.Course == nil {
				continue
			}
			if i := slices.IndexFunc(trial.Course.Drifts, func(d Drift) bool { return d.Of == of }); i >= 0 {
				drift := trial.Course.Drifts[i]
				byDirection[drift.To > drift.From] = append(byDirection[drift.To > drift.From], drift)
			}
		}
		for _, alike := range byDirection {
			if 2*len(alike) > len(c.Trials) {
				all = append(all, alike)
			}
		}
	}
	return all
}

// Stalls gives those of each trial that had any.
func (c *CellRun) Stalls() (all []*Stalls) {
	for _, trial := range c.Trials {
		if trial.Course != nil && trial.Course.Stalls != nil {
			all = append(all, trial.Course.Stalls)
		}
	}
	return all
}
