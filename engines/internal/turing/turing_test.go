package turing

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
)

func builtin(t *testing.T, name string) *Program {
	t.Helper()
	table, err := Builtin(name)
	if err != nil {
		t.Fatal(err)
	}
	program, err := Parse(table)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// S(4) = 107 and Σ(4) = 13.
func TestTheBusyBeaverHaltsAsKnown(t *testing.T) {
	var m machine
	steps, ones := m.run(builtin(t, "beaver"), 1000), 0
	for _, symbol := range m.tape {
		ones += int(symbol)
	}
	if steps != 107 || ones != 13 || m.state != Halt {
		t.Errorf("%d steps, %d ones, state %d", steps, ones, m.state)
	}
}

func TestRule110MatchesTheAutomatonComputedDirectly(t *testing.T) {
	program, r := builtin(t, "rule110"), rand.New(rand.NewPCG(1, 1))
	var m machine
	for cell := range m.tape {
		m.tape[cell] = uint8(r.IntN(2))
	}
	var left, centre uint8
	for sweep := range 50 {
		var want [Cells]uint8
		for cell, right := range m.tape {
			want[cell] = 110 >> (left<<2 | centre<<1 | right) & 1
			left, centre = centre, right
		}
		m.run(program, Cells)
		if m.tape != want {
			t.Fatalf("sweep %d gives %v, want %v", sweep, m.tape, want)
		}
	}
}

func TestTheCounterCounts(t *testing.T) {
	program := builtin(t, "counter")
	var m machine
	for want := range 300 {
		for m.run(program, 1); m.head != 0; {
			m.run(program, 1)
		}
		got := 0
		for place, digit := range m.tape[1:] {
			got |= int(digit) << place
		}
		if got != want+1 {
			t.Fatalf("got %d, want %d", got, want+1)
		}
	}
}

func TestTheChecksumDependsOnEveryInput(t *testing.T) {
	seen := map[uint64]bool{0: true}
	for _, name := range []string{"rule110", "counter", "beaver"} {
		for _, job := range []Job{{2, 50, 0}, {3, 50, 0}, {2, 51, 0}, {2, 50, 1}} {
			result, err := builtin(t, name).Run(t.Context(), job)
			if err != nil || seen[result.Checksum] || result.Steps != uint64(job.Machines*job.Steps) {
				t.Errorf("%s, %+v: %+v, %v", name, job, result, err)
			}
			seen[result.Checksum] = true
		}
	}
}

func TestRunGivesUpWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := builtin(t, "counter").Run(ctx, Job{Machines: 1 << 30, Steps: 1 << 20}); !errors.Is(err,
		context.Canceled) {
		t.Errorf("got %v", err)
	}
}
