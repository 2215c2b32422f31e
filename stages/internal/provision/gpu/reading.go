package gpu

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"assay/internal/record"
)

// quantity is a number that one call gives.
type quantity int

const (
	smClock quantity = iota
	memoryClock
	maxSMClock
	temperature
	power
	powerLimit
	energy
	utilisation
	clockEvents
)

// scales has what a working card can read, in the driver's units. Drivers mark an absent value with
// zero or with a huge number and still report success, so zero is in range only where it can be true.
var scales = map[quantity]struct {
	least, most uint64
	perUnit     float64
}{
	smClock:     {1, 20_000, 1},
	memoryClock: {1, 50_000, 1},
	maxSMClock:  {1, 20_000, 1},
	temperature: {1, 150, 1},
	power:       {1, 10_000_000, 1000},
	powerLimit:  {1, 10_000_000, 1000},
	energy:      {1, exactInFloat, 1000},
	utilisation: {0, 100, 1},
}

const (
	exactInFloat = 1<<53 - 1
	mostMemory   = 1 << 46
	mebibyte     = 1 << 20
)

// outOfRange words every such reading alike, so that they can be counted by reason.
type outOfRange uint64

func (outOfRange) Error() string { return "the driver gave a value out of range" }

func (c *Card) measure(q quantity) (float64, error) {
	raw, err := c.device.read(q)
	if err != nil {
		return 0, err
	}
	scale := scales[q]
	if raw < scale.least || raw > scale.most {
		return 0, outOfRange(raw)
	}
	return float64(raw) / scale.perUnit, nil
}

func (c *Card) memoryMiB() (used, total float64, err error) {
	usedBytes, totalBytes, err := c.device.memory()
	switch {
	case err != nil:
		return 0, 0, err
	case totalBytes == 0 || totalBytes > mostMemory:
		return 0, 0, outOfRange(totalBytes)
	case usedBytes > totalBytes:
		return 0, 0, outOfRange(usedBytes)
	}
	return float64(usedBytes) / mebibyte, float64(totalBytes) / mebibyte, nil
}

// Reading is one field of a card, as package record names it.
type Reading struct {
	Field  string
	Value  float64
	Detail string
	Err    error // why there is no value
}

var fields = []struct {
	name string
	read func(*Card) Reading
}{
	{record.FieldSMMHz, scalar(smClock)},
	{record.FieldClockEvents, (*Card).readClockEvents},
	{record.FieldMemoryMHz, scalar(memoryClock)},
	{record.FieldTempC, scalar(temperature)},
	{record.FieldPowerW, scalar(power)},
	{record.FieldPowerLimitW, scalar(powerLimit)},
	{record.FieldEnergyJ, scalar(energy)},
	{record.FieldUtilPct, scalar(utilisation)},
	{record.FieldMemoryMiB, func(c *Card) Reading {
		used, _, err := c.memoryMiB()
		return Reading{Value: used, Err: err}
	}},
}

func scalar(q quantity) func(*Card) Reading {
	return func(c *Card) Reading {
		value, err := c.measure(q)
		return Reading{Value: value, Err: err}
	}
}

func (c *Card) readClockEvents() Reading {
	mask, err := c.device.read(clockEvents)
	if err != nil {
		return Reading{Err: err}
	}
	// Bits of later drivers are kept, but a marker of no value would read as every slowdown at once.
	if marker := mask | 0xf; marker == math.MaxUint64 || marker == math.MaxInt64 || marker == math.MaxUint32 ||
		marker == math.MaxInt32 {
		return Reading{Err: outOfRange(mask)}
	}
	// Rounding a high bit into the value would lose the low ones.
	return Reading{Value: float64(mask & exactInFloat), Detail: fmt.Sprintf("0x%016x", mask)}
}

// Read gives every field of the card but its processes, each with a value or a reason. It returns when ctx ends.
func (c *Card) Read(ctx context.Context) []Reading {
	readings, err := ask(ctx, c, func() ([]Reading, error) {
		readings := make([]Reading, len(fields))
		for i, field := range fields {
			readings[i] = field.read(c)
		}
		return readings, nil
	})
	if err != nil {
		readings = slices.Repeat([]Reading{{Err: err}}, len(fields))
	}
	for i := range readings {
		readings[i].Field = fields[i].name
		if raw, ok := errors.AsType[outOfRange](readings[i].Err); ok {
			readings[i].Detail = strconv.FormatUint(uint64(raw), 10)
		}
	}
	return readings
}
