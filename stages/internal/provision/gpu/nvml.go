//go:build linux && cgo

package gpu

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

const libraryName = "libnvidia-ml.so.1"

// binding guards go-nvml, where calling a function that the driver lacks ends the process.
var binding struct {
	sync.Mutex
	// handle is never closed, since the program keeps the addresses of the functions that it has called.
	handle *dl.DynamicLibrary
	found  sync.Map // by symbol, whether the library has it
}

func has(symbol string) bool {
	found, known := binding.found.Load(symbol)
	if !known {
		found = binding.handle.Lookup(symbol) == nil
		binding.found.Store(symbol, found)
	}
	return found.(bool)
}

// need is nil if the library has any of a function's versions, among which go-nvml chooses.
func need(versions ...string) error {
	if slices.ContainsFunc(versions, has) {
		return nil
	}
	return fmt.Errorf("%w %s", errOldDriver, versions[0])
}

// call makes a call only if the library has it.
func call[T any](f func() (T, nvml.Return), versions ...string) (result T, err error) {
	if err := need(versions...); err != nil {
		return result, err
	}
	result, code := f()
	return result, explain(code)
}

var reasons = map[nvml.Return]error{
	nvml.SUCCESS:                       nil,
	nvml.ERROR_INVALID_ARGUMENT:        errBadArgument,
	nvml.ERROR_NOT_SUPPORTED:           errUnsupported,
	nvml.ERROR_NO_PERMISSION:           errNoPermission,
	nvml.ERROR_GPU_IS_LOST:             ErrLost,
	nvml.ERROR_RESET_REQUIRED:          fmt.Errorf("%w until it is reset", ErrLost),
	nvml.ERROR_FUNCTION_NOT_FOUND:      fmt.Errorf("%w the function", errOldDriver),
	nvml.ERROR_DRIVER_NOT_LOADED:       errors.New("the NVIDIA kernel module is not loaded"),
	nvml.ERROR_LIB_RM_VERSION_MISMATCH: errors.New("the NVIDIA library and kernel module differ in version"),
	nvml.ERROR_OPERATING_SYSTEM:        errors.New("the operating system blocks access to the GPU"),
	nvml.ERROR_TIMEOUT:                 errNoAnswer,
}

// explain does not ask the library for its words, which is one more call that it might lack.
func explain(code nvml.Return) error {
	if reason, known := reasons[code]; known {
		return reason
	}
	return fmt.Errorf("NVML error %d", int32(code))
}

type nvmlLibrary struct{}

func loadLibrary() (library, error) {
	binding.Lock()
	defer binding.Unlock()
	if binding.handle == nil {
		handle := dl.New(libraryName, dl.RTLD_LAZY|dl.RTLD_GLOBAL)
		if err := handle.Open(); err != nil {
			if strings.HasPrefix(err.Error(), libraryName+": cannot open") {
				return nil, errors.New("no NVIDIA driver")
			}
			return nil, fmt.Errorf("the NVIDIA driver cannot be loaded: %w", err)
		}
		binding.handle = handle
	}
	if err := need("nvmlInit_v2", "nvmlInit"); err != nil {
		return nil, err
	}
	if err := explain(nvml.Init()); err != nil {
		return nil, fmt.Errorf("the NVIDIA driver did not start: %w", err)
	}
	return nvmlLibrary{}, nil
}

func (nvmlLibrary) shutdown() {
	if has("nvmlShutdown") {
		_ = nvml.Shutdown()
	}
}

func (nvmlLibrary) version() (string, error) {
	return call(nvml.SystemGetDriverVersion, "nvmlSystemGetDriverVersion")
}

func (nvmlLibrary) count() (int, error) {
	return call(nvml.DeviceGetCount, "nvmlDeviceGetCount_v2", "nvmlDeviceGetCount")
}

func (nvmlLibrary) device(index int) (device, error) {
	handle, err := call(func() (nvml.Device, nvml.Return) { return nvml.DeviceGetHandleByIndex(index) },
		"nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex")
	return nvmlDevice{handle}, err
}
