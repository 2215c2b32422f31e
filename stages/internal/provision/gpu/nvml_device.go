//go:build linux && cgo

package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

type nvmlDevice struct{ handle nvml.Device }

func (d nvmlDevice) uuid() (string, error) { return call(d.handle.GetUUID, "nvmlDeviceGetUUID") }
func (d nvmlDevice) name() (string, error) { return call(d.handle.GetName, "nvmlDeviceGetName") }

func (d nvmlDevice) busAddress() (uint64, error) {
	pci, err := call(d.handle.GetPciInfo, "nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetPciInfo_v2", "nvmlDeviceGetPciInfo")
	return uint64(pci.Domain)<<32 | uint64(pci.Bus)<<16 | uint64(pci.Device), err
}

func (d nvmlDevice) sliced() (bool, error) {
	return call(func() (bool, nvml.Return) {
		mode, _, code := d.handle.GetMigMode()
		return code == nvml.SUCCESS && mode == nvml.DEVICE_MIG_ENABLE, code
	}, "nvmlDeviceGetMigMode")
}

func (d nvmlDevice) read(q quantity) (uint64, error) {
	switch q {
	case smClock:
		return readClock(d.handle.GetClockInfo, nvml.CLOCK_SM, "nvmlDeviceGetClockInfo")
	case memoryClock:
		return readClock(d.handle.GetClockInfo, nvml.CLOCK_MEM, "nvmlDeviceGetClockInfo")
	case maxSMClock:
		return readClock(d.handle.GetMaxClockInfo, nvml.CLOCK_SM, "nvmlDeviceGetMaxClockInfo")
	case temperature:
		return d.temperature()
	case power:
		return widen(call(d.handle.GetPowerUsage, "nvmlDeviceGetPowerUsage"))
	case powerLimit:
		return widen(call(d.handle.GetEnforcedPowerLimit, "nvmlDeviceGetEnforcedPowerLimit"))
	case energy:
		return call(d.handle.GetTotalEnergyConsumption, "nvmlDeviceGetTotalEnergyConsumption")
	case utilisation:
		rates, err := call(d.handle.GetUtilizationRates, "nvmlDeviceGetUtilizationRates")
		return uint64(rates.Gpu), err
	case clockEvents:
		mask, err := call(d.handle.GetCurrentClocksEventReasons, "nvmlDeviceGetCurrentClocksEventReasons")
		if errors.Is(err, errOldDriver) {
			return call(d.handle.GetCurrentClocksThrottleReasons, "nvmlDeviceGetCurrentClocksThrottleReasons")
		}
		return mask, err
	}
	return 0, fmt.Errorf("no call reads quantity %d", q)
}

func widen(value uint32, err error) (uint64, error) { return uint64(value), err }

func readClock(get func(nvml.ClockType) (uint32, nvml.Return), clock nvml.ClockType, symbol string) (uint64, error) {
	return widen(call(func() (uint32, nvml.Return) { return get(clock) }, symbol))
}

func (d nvmlDevice) temperature() (uint64, error) {
	reading, err := call(d.handle.GetTemperatureV().V1, "nvmlDeviceGetTemperatureV")
	if tryOlder(err) {
		return widen(call(func() (uint32, nvml.Return) { return d.handle.GetTemperature(nvml.TEMPERATURE_GPU) },
			"nvmlDeviceGetTemperature"))
	}
	return uint64(uint32(reading.Temperature)), err
}

func (d nvmlDevice) memory() (used, total uint64, err error) {
	info, err := call(d.handle.GetMemoryInfo_v2, "nvmlDeviceGetMemoryInfo_v2")
	if tryOlder(err) {
		older, err := call(d.handle.GetMemoryInfo, "nvmlDeviceGetMemoryInfo")
		return older.Used, older.Total, err
	}
	return info.Used, info.Total, err
}

// tryOlder is true of the failures that the older form of a call might not have.
func tryOlder(err error) bool { return errors.Is(err, errOldDriver) || errors.Is(err, errUnsupported) }

func (d nvmlDevice) processes() ([]int, error) {
	const compute, graphics = "nvmlDeviceGetComputeRunningProcesses", "nvmlDeviceGetGraphicsRunningProcesses"
	computing, err := call(d.handle.GetComputeRunningProcesses, compute+"_v3", compute+"_v2", compute)
	if err != nil {
		return nil, err
	}
	drawing, err := call(d.handle.GetGraphicsRunningProcesses, graphics+"_v3", graphics+"_v2", graphics)
	if err != nil && !errors.Is(err, errUnsupported) { // a card without graphics has no such processes
		return nil, err
	}
	var pids []int
	for _, process := range append(computing, drawing...) {
		pids = append(pids, int(process.Pid))
	}
	slices.Sort(pids)
	return slices.Compact(pids), nil
}

func (d nvmlDevice) lockClock(mhz int) error {
	// A lock that could not be released is not set.
	if err := cmp.Or(need("nvmlDeviceSetGpuLockedClocks"), need("nvmlDeviceResetGpuLockedClocks")); err != nil {
		return err
	}
	return explain(d.handle.SetGpuLockedClocks(uint32(mhz), uint32(mhz)))
}

func (d nvmlDevice) unlockClock() error {
	if err := need("nvmlDeviceResetGpuLockedClocks"); err != nil {
		return err
	}
	return explain(d.handle.ResetGpuLockedClocks())
}

type nvmlEvents struct{ set nvml.EventSet }

func (d nvmlDevice) watchXIDs() (xidSource, error) {
	err := cmp.Or(need("nvmlDeviceRegisterEvents"), need("nvmlEventSetWait_v2", "nvmlEventSetWait"),
		need("nvmlEventSetFree"))
	if err != nil {
		return nil, err
	}
	set, err := call(nvml.EventSetCreate, "nvmlEventSetCreate")
	if err != nil {
		return nil, err
	}
	events := nvmlEvents{set}
	if err := explain(d.handle.RegisterEvents(nvml.EventTypeXidCriticalError, set)); err != nil {
		events.free()
		return nil, err
	}
	return events, nil
}

func (e nvmlEvents) next() (xid uint64, ok bool, err error) {
	event, code := e.set.Wait(0)
	if code == nvml.ERROR_TIMEOUT {
		return 0, false, nil
	}
	return event.EventData, code == nvml.SUCCESS, explain(code)
}

func (e nvmlEvents) free() { _ = e.set.Free() }
