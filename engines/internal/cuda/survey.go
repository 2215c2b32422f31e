package cuda

import "fmt"

// Machine is an opened driver and what it shows.
type Machine struct {
	Driver  Driver
	Version Version
	Devices []Device // at least one
}

// Survey opens a driver and lists its GPUs. The error wraps ErrNoGPU if there is none.
func Survey(open func() (Driver, error)) (m Machine, err error) {
	m.Driver, err = open()
	if err != nil {
		return m, err
	}
	m.Version, err = m.Driver.Version()
	if err != nil {
		return m, err
	}
	m.Devices, err = m.Driver.Devices()
	if err == nil && len(m.Devices) == 0 {
		err = fmt.Errorf("%w: the driver lists no device", ErrNoGPU)
	}
	return m, err
}
