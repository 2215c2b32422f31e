//go:build linux && cgo

package sensors

import (
	"fmt"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// Card is one GPU's sensors. Calling a symbol that the driver lacks would end the process, so each is looked up first.
type Card struct {
	mu          sync.Mutex
	lib         nvml.Interface
	initialised bool
	device      nvml.Device
	missing     string // why there is no device
}

// Open finds a card by its UUID. It cannot fail: a card that is not found says why in every reading.
func Open(uuid string) *Card {
	c := &Card{lib: nvml.New()}
	code := c.lib.Init()
	if code == nvml.ERROR_LIBRARY_NOT_FOUND {
		c.missing = "the NVML library, libnvidia-ml.so.1, cannot be loaded"
		return c
	}
	c.initialised = code == nvml.SUCCESS
	if !c.initialised {
		c.missing = c.describe("nvmlInit", code)
		return c
	}
	c.missing = c.call("nvmlDeviceGetHandleByUUID", func() (code nvml.Return) {
		c.device, code = c.lib.DeviceGetHandleByUUID(uuid)
		return code
	})
	return c
}

// Read samples the sensors.
func (c *Card) Read() Sample {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.missing != "" {
		return allMissing(c.missing)
	}
	power := c.read("nvmlDeviceGetPowerUsage", 10_000_000, c.device.GetPowerUsage)
	power.Value /= 1000
	return Sample{
		PowerW: power,
		SMMHz: c.read("nvmlDeviceGetClockInfo", 20_000, func() (uint32, nvml.Return) {
			return c.device.GetClockInfo(nvml.CLOCK_SM)
		}),
		TempC: c.temperature(),
	}
}

func (c *Card) temperature() Reading {
	const old, hottest = "nvmlDeviceGetTemperature", 200
	if c.has(old) {
		return c.read(old, hottest, func() (uint32, nvml.Return) {
			return c.device.GetTemperature(nvml.TEMPERATURE_GPU)
		})
	}
	return c.read(old+"V", hottest, func() (uint32, nvml.Return) {
		t, code := c.device.GetTemperatureV().V1()
		return uint32(t.Temperature), code
	})
}

// read refuses a value above highest, since drivers have been seen to give markers in place of readings.
func (c *Card) read(symbol string, highest uint32, get func() (uint32, nvml.Return)) Reading {
	var value uint32
	missing := c.call(symbol, func() (code nvml.Return) {
		value, code = get()
		return code
	})
	switch {
	case missing != "":
		return Reading{Missing: missing}
	case value > highest:
		return Reading{Missing: fmt.Sprintf("%s gave %d, which cannot be a reading", symbol, value)}
	}
	return Reading{Value: float64(value)}
}

// call returns why the call gave nothing, or "".
func (c *Card) call(symbol string, f func() nvml.Return) string {
	if !c.has(symbol) {
		return "the driver lacks " + symbol
	}
	if code := f(); code != nvml.SUCCESS {
		return c.describe(symbol, code)
	}
	return ""
}

func (c *Card) has(symbol string) bool { return c.lib.Extensions().LookupSymbol(symbol) == nil }

func (c *Card) describe(symbol string, code nvml.Return) string {
	if !c.has("nvmlErrorString") {
		return fmt.Sprintf("%s: NVML error %d", symbol, int(code))
	}
	return symbol + ": " + code.Error()
}

// Close releases NVML. Later readings are missing.
func (c *Card) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.initialised {
		c.call("nvmlShutdown", c.lib.Shutdown)
	}
	c.initialised, c.missing = false, "the engine is stopping"
}
