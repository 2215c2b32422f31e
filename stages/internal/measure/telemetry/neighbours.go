package telemetry

import (
	"errors"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/record"
	"assay/stages/internal/measure/clock"
)

// sampleShares gives what, with the run's own processor time, tells how much of the cores went to others.
func (h *host) sampleShares(now int64, cores []core) []record.Sample {
	var programs, stolen uint64
	for _, c := range cores {
		programs, stolen = programs+c.programs, stolen+c.stolen
	}
	samples := []record.Sample{
		reading(now, record.DeviceHost, record.FieldProgramsS, float64(programs)/ticksPerSecond, nil),
		reading(now, record.DeviceHost, record.FieldStolenS, float64(stolen)/ticksPerSecond, nil),
	}
	if h.config.EndpointCPU != nil {
		used, err := h.config.EndpointCPU()
		samples = append(samples, reading(now, record.DeviceHost, record.FieldEndpointS, used.Seconds(), err))
	}
	return samples
}

// sampleWaits reads how long work has waited for a core, and for its control group's next quota.
func sampleWaits(now int64, root fs.FS) []record.Sample {
	pressure, whyNoPressure := cpuPressure(root)
	throttled, whyNoThrottling := cpuThrottled(root)
	return []record.Sample{
		reading(now, record.DeviceHost, record.FieldPressureS, pressure, whyNoPressure),
		reading(now, record.DeviceHost, record.FieldThrottledS, throttled, whyNoThrottling),
	}
}

// cpuPressure is the seconds in which some task was ready to run and had no core.
func cpuPressure(root fs.FS) (float64, error) {
	for _, word := range wordsOf(root, "proc/pressure/cpu") { // the line "some" comes first
		if microseconds, found := strings.CutPrefix(word, "total="); found {
			total, err := strconv.ParseFloat(microseconds, 64)
			return total / 1e6, err
		}
	}
	return 0, errors.New("this system does not report pressure")
}

// cpuThrottled is the seconds for which the tightest quota has held this process's control group back.
func cpuThrottled(root fs.FS) (float64, error) {
	quota, dir := tightestGroup(root)
	if math.IsInf(quota, 1) {
		return 0, nil
	}
	words := wordsOf(root, path.Join(dir, "cpu.stat"))
	for key, perSecond := range map[string]float64{"throttled_usec": 1e6, "throttled_time": 1e9} { // versions 2 and 1
		if i := slices.Index(words, key); i >= 0 && i+1 < len(words) {
			total, err := strconv.ParseFloat(words[i+1], 64)
			return total / perSecond, err
		}
	}
	return 0, errors.New("the control group does not report throttling")
}

// timeReferenceWork does the same arithmetic and scattered writes on one core every time. It shows what no counter
// does: a lower clock, or another guest on the same core and caches. The quickest of a few tries counts, since one
// wait for a core would multiply so short a time.
// Runs are compared by it, so the work must never change.
func timeReferenceWork(c clock.Clock) record.Sample {
	table := slices.Repeat([]uint64{1}, 1<<15) // written, so that no page fault is timed
	quickest, state := time.Duration(math.MaxInt64), uint64(1)
	for range 5 {
		began := c.Now()
		for range 1 << 17 {
			slot := &table[state>>49]
			state = state*6364136223846793005 + *slot
			*slot = state | 1
		}
		quickest = min(quickest, time.Duration(c.Now()-began))
	}
	return reading(c.Now(), record.DeviceHost, record.FieldReferenceS, quickest.Seconds(), nil)
}
