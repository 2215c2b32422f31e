package importers

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/record"
)

// gauge is a field of telemetry, and the columns that give it, best first.
type gauge struct {
	field   string
	columns []string
	units   map[string]float64
	// most is above any true reading, and below the numbers that drivers give for none.
	least, most float64
}

var (
	megahertz = map[string]float64{"MHz": 1}
	watts     = map[string]float64{"W": 1, "mW": 1e-3}

	gauges = []gauge{
		{record.FieldSMMHz, []string{"clocks.sm", "clocks.current.sm"}, megahertz, 1, 20_000},
		{record.FieldMemoryMHz, []string{"clocks.mem", "clocks.current.memory"}, megahertz, 1, 50_000},
		{record.FieldTempC, []string{"temperature.gpu"}, map[string]float64{"C": 1, "°C": 1}, 1, 150},
		{record.FieldPowerW, []string{"power.draw", "power.draw.average", "power.draw.instant"}, watts, 0.001, 10_000},
		{record.FieldPowerLimitW, []string{"enforced.power.limit", "power.limit"}, watts, 0.001, 10_000},
		{record.FieldUtilPct, []string{"utilization.gpu"}, map[string]float64{"%": 1}, 0, 100},
		{record.FieldMemoryMiB, []string{"memory.used"}, map[string]float64{"MiB": 1, "GiB": 1024}, 0, 1 << 24},
	}
	maxClock = gauge{"", []string{"clocks.max.sm"}, megahertz, 1, 20_000}
)

const reasonsPrefix = "clocks_event_reasons."

// reasonBits gives NVML's bit for each column that names a reason.
var reasonBits = map[string]uint64{
	"gpu_idle": 0x1, "applications_clocks_setting": 0x2, "sw_power_cap": 0x4, "hw_slowdown": 0x8,
	"sync_boost": 0x10, "sw_thermal_slowdown": 0x20, "hw_thermal_slowdown": 0x40, "hw_power_brake_slowdown": 0x80,
}

// smiHeader says where a log's columns are.
type smiHeader struct {
	names, units []string
	comma        byte
}

var columnTitle = regexp.MustCompile(`^(.*?)\s*(?:\[(.*)\])?$`)

func newSMIHeader(cells []string, comma byte) *smiHeader {
	h := &smiHeader{comma: comma}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	for _, cell := range cells {
		title := columnTitle.FindStringSubmatch(strings.Join(strings.Fields(cell), " "))
		h.names = append(h.names,
			strings.Replace(strings.ToLower(title[1]), "clocks_throttle_reasons.", reasonsPrefix, 1))
		h.units = append(h.units, title[2])
	}
	return h
}

// find gives the place of the first of the names that the log has, or -1.
func (h *smiHeader) find(names ...string) int {
	for _, name := range names {
		if i := slices.Index(h.names, name); i >= 0 {
			return i
		}
	}
	return -1
}

func (h *smiHeader) cell(cells []string, names ...string) string {
	if i := h.find(names...); i >= 0 && noValue(cells[i]) == "" {
		return cells[i]
	}
	return ""
}

func (h *smiHeader) hasReadings() bool {
	return slices.ContainsFunc(gauges, func(g gauge) bool { return h.find(g.columns...) >= 0 }) ||
		slices.ContainsFunc(h.names, func(name string) bool { return strings.HasPrefix(name, reasonsPrefix) })
}

// noValue gives the reason if a cell is one of the markers that stand for no reading.
func noValue(cell string) string {
	switch marker := strings.ToLower(strings.Trim(cell, "[]")); marker {
	case "":
		return "the log has an empty cell"
	case "n/a", "#n/a", "na", "nan", "null", "err!", "not supported", "unknown error", "insufficient permissions",
		"gpu is lost", "gpu requires reset":
		return "nvidia-smi gave " + strings.Replace(marker, "n/a", "N/A", 1)
	}
	if strings.HasPrefix(cell, "[") && strings.HasSuffix(cell, "]") {
		return "nvidia-smi gave no value"
	}
	return ""
}

// read gives a column's reading in the field's unit, or why it has none.
func (g gauge) read(cell, headerUnit string) (value float64, missing string, err error) {
	missing = noValue(cell)
	if missing != "" {
		return 0, missing, nil
	}
	digits := strings.TrimRightFunc(cell, func(r rune) bool { return r < '0' || r > '9' })
	value, err = parseDecimal(digits)
	if err != nil {
		return 0, "", err
	}
	if unit := cmp.Or(strings.TrimSpace(cell[len(digits):]), headerUnit); unit != "" {
		scale, known := g.units[unit]
		if !known {
			return 0, "", errors.New("has the unit of something else")
		}
		value *= scale
	}
	if value < g.least || value > g.most {
		return 0, "nvidia-smi gave a number that no card reads", nil
	}
	return value, "", nil
}

// clockEvents reads the mask or, failing that, puts one together from the named reasons.
// Its Field is empty if the log has neither.
func (h *smiHeader) clockEvents(cells []string) (record.Sample, error) {
	sample := record.Sample{Field: record.FieldClockEvents}
	var mask, covered uint64
	if i := h.find(reasonsPrefix + "active"); i >= 0 {
		sample.Missing = noValue(cells[i])
		if sample.Missing != "" {
			return sample, nil
		}
		digits, isHex := strings.CutPrefix(strings.ToLower(cells[i]), "0x")
		var err error
		mask, err = strconv.ParseUint(digits, 16, 64)
		if err != nil || !isHex {
			return sample, fmt.Errorf("%s is not a mask such as 0x0000000000000004", h.names[i])
		}
		covered = record.ThermalBits
	} else {
		named := false
		for i, name := range h.names {
			reason, isReason := strings.CutPrefix(name, reasonsPrefix)
			bit := reasonBits[reason]
			if !isReason || bit == 0 {
				continue
			}
			named = true
			switch {
			case strings.EqualFold(cells[i], "Active"):
				mask, covered = mask|bit, covered|bit
			case strings.EqualFold(cells[i], "Not Active"):
				covered |= bit
			case noValue(cells[i]) == "":
				return sample, fmt.Errorf("%s is neither Active nor Not Active", name)
			}
		}
		if !named {
			return record.Sample{}, nil
		}
	}
	// Leaving out only the samples that show no slowdown would make the share of the rest 1.
	if covered&record.ThermalBits != record.ThermalBits {
		sample.Missing = "the log lacks sw_thermal_slowdown or hw_thermal_slowdown"
		return sample, nil
	}
	sample.Value, sample.Detail = float64(mask&(1<<53-1)), fmt.Sprintf("%#x", mask)
	return sample, nil
}

// parseTimestamp reads nvidia-smi's form, and the ISO forms of a log that was saved again. It has no zone to go by.
func parseTimestamp(cell string) (time.Time, error) {
	for _, layout := range []string{"2006/1/2 15:04:05", "2006-01-02 15:04:05", "2006-01-02T15:04:05", time.RFC3339} {
		if stamp, err := time.Parse(layout, cell); err == nil {
			return stamp, nil
		}
	}
	return time.Time{}, errors.New("timestamp is not a time such as 2026/04/25 16:06:06.780")
}
