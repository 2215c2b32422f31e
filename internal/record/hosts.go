package record

import (
	"slices"

	"assay/internal/plan"
)

// Allocated reports whether a scheduler chose the machine, so that another run may get another of its kind.
func (m *Machine) Allocated() bool { return m.Reach == plan.ReachSlurm }

// RoundTrip is the time of a TCP handshake from a generator's machine to a target's port, outside any window.
type RoundTrip struct {
	From string `json:"from"`
	// To is a machine or, for an endpoint with no host, the address in its URL.
	To      string `json:"to"`
	Min     int64  `json:"min_ns"`
	Median  int64  `json:"median_ns"`
	Samples int    `json:"samples"`
}

// Participant is a machine's part in one attempt.
type Participant struct {
	Name      string `json:"name"` // one of the lock's Machines
	Generator bool   `json:"generator,omitempty"`
	// Target is set if the cell's target runs here, as far as is known.
	Target bool `json:"target,omitempty"`
	// Provisions names the servers that run here.
	Provisions []string `json:"provisions,omitempty"`
	// Node and Job are Slurm's. A resumed run may have others than its lock.
	Node string `json:"node,omitempty"`
	Job  string `json:"job,omitempty"`

	// ClockOffset is the machine's monotonic clock less the runner's, just before the attempt. It has been
	// taken off the times of the machine's rows, which thus agree with the runner's to within ClockUncertainty.
	ClockOffset      int64 `json:"clock_offset_ns"`
	ClockUncertainty int64 `json:"clock_uncertainty_ns"`
	// ClockDrift is by how much the offset had grown after the attempt, if that could be measured.
	ClockDrift *int64 `json:"clock_drift_ns,omitempty"`
}

// Participant finds the machine that a row names as its Host.
// It gives nil if the attempt has no Hosts, or not that one.
func (a *Attempt) Participant(rowHost string) *Participant {
	if rowHost == "" {
		rowHost = a.Host
	}
	if i := slices.IndexFunc(a.Hosts, func(p Participant) bool { return p.Name == rowHost }); i >= 0 {
		return &a.Hosts[i]
	}
	return nil
}
