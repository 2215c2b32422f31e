package figures

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/internal/record"
)

// series is the readings of one field of one device, in time order.
type series []reading

type reading struct {
	time    int64
	value   float64
	missing string
}

// search gives the index of the first reading at or after time.
func (s series) search(time int64) int {
	i, _ := slices.BinarySearchFunc(s, time, func(r reading, time int64) int { return cmp.Compare(r.time, time) })
	return i
}

func (s series) within(window record.Window) series {
	from := s.search(window.Start)
	return s[from:max(from, s.search(window.End+1))]
}

// around is within, and the nearest reading on each side.
func (s series) around(window record.Window) series {
	if window.End < window.Start { // as a stranger's run may claim
		return nil
	}
	return s[max(0, s.search(window.Start+1)-1):min(len(s), s.search(window.End)+1)]
}

// known gives the readings that have a value, and why any others have none.
func (s series) known() (known series, whyNot string) {
	for _, r := range s {
		if r.missing == "" {
			known = append(known, r)
		} else if whyNot == "" {
			whyNot = r.missing
		}
	}
	return known, whyNot
}

// fewSamples is how many readings a figure needs to go without a caveat.
const fewSamples = 3

const noSample = "it was not sampled"

// gauge reduces the values that were read in the window.
func (s series) gauge(window record.Window, reduce func([]float64) float64) record.Value {
	inside := s.within(window)
	if known, whyNot := s.known(); len(known) == 0 && whyNot != "" {
		return missing(whyNot)
	}
	if len(inside) == 0 {
		return with(s.around(window).reduce(reduce),
			"A window was shorter than telemetry_interval, so this comes from the samples just outside it.")
	}
	value := inside.reduce(reduce)
	if known, _ := inside.known(); value.Number != nil && len(known) < fewSamples {
		value.Caveats = append(value.Caveats, fmt.Sprintf("A window held fewer than %d telemetry samples.", fewSamples))
	}
	return value
}

func (s series) reduce(reduce func([]float64) float64) record.Value {
	known, whyNot := s.known()
	if len(known) == 0 {
		return missing(cmp.Or(whyNot, noSample))
	}
	numbers := lo.Map(known, func(r reading, _ int) float64 { return r.value })
	value := number(reduce(numbers))
	if whyNot != "" {
		value.Caveats = []string{fmt.Sprintf("Some samples had no value and are left out (%s).", whyNot)}
	}
	return value
}

// rise is how much a cumulative reading grew across the window, interpolated at its edges.
func (s series) rise(window record.Window) record.Value {
	known, whyNot := s.known()
	known = known.around(window)
	if len(known) < 2 || known[0].time > window.Start || known[len(known)-1].time < window.End {
		return missing(cmp.Or(whyNot, "the samples do not span the window"))
	}
	if !slices.IsSortedFunc(known, func(a, b reading) int { return cmp.Compare(a.value, b.value) }) {
		return missing("the counter was reset during the window")
	}
	return number(known.at(window.End) - known.at(window.Start))
}

func (s series) at(time int64) float64 {
	i := s.search(time)
	if s[i].time == time {
		return s[i].value
	}
	before, after := s[i-1], s[i]
	return before.value + float64((after.value-before.value)*float64(time-before.time))/float64(after.time-before.time)
}
