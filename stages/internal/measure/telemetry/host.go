package telemetry

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"time"

	"assay/internal/record"
)

// ticksPerSecond is the unit of /proc/stat, on every architecture that Go supports.
const ticksPerSecond = 100

// host samples every core of the machine, whoever may use it, and the client and the servers.
type host struct {
	config Config
	stat   *os.File // nil if cores are not watched, or cannot be
	lines  *bufio.Reader
	err    error // why they cannot be

	clientCores, serverCores float64
}

func newHost(config Config) *host {
	h := &host{config: config}
	if config.NoHost == "" {
		h.stat, h.err = os.Open("/proc/stat")
		h.lines = bufio.NewReaderSize(nil, 32<<10)
	}
	return h
}

func (h *host) close() { h.stat.Close() }

// countCores is too dear for every sweep, and its answer seldom changes.
func (h *host) countCores() {
	quota := cpuQuota(os.DirFS("/"))
	h.clientCores = min(float64(allowedCores(nil)), float64(runtime.GOMAXPROCS(0)), quota)
	if h.config.ToolCPU != nil {
		h.clientCores = min(float64(allowedCores(nil)), quota)
	}
	if h.config.ServerCPU != nil {
		h.serverCores = min(float64(allowedCores(h.config.Own())), quota)
	}
}

// sample times each device as it is read, because a busy share divides by the time between two samples.
func (h *host) sample() []record.Sample {
	clientCPU := h.config.ToolCPU
	if clientCPU == nil {
		clientCPU = ownCPUTime
	}
	var samples []record.Sample
	if !h.config.NoClient {
		samples = h.sampleProcesses(nil, record.DeviceClient, clientCPU, h.clientCores)
	}
	if h.config.ServerCPU != nil {
		samples = h.sampleProcesses(samples, record.DeviceServer, h.config.ServerCPU, h.serverCores)
	}
	if h.config.NoHost != "" {
		return samples
	}
	now := h.config.Clock.Now()
	cores, err := h.readCores()
	if err != nil {
		return append(samples, reading(now, record.DeviceNoHost, record.FieldCPUBusyS, 0, err))
	}
	for _, c := range cores {
		samples = append(samples,
			reading(now, c.name, record.FieldCPUBusyS, float64(c.busy)/ticksPerSecond, nil),
			reading(now, c.name, record.FieldCPUTotalS, float64(c.busy+c.idle)/ticksPerSecond, nil))
	}
	return append(samples, h.sampleShares(now, cores)...)
}

func (h *host) sampleProcesses(
	samples []record.Sample, device string, cpuTime func() (time.Duration, error), cores float64,
) []record.Sample {
	busy, err := cpuTime()
	now := h.config.Clock.Now()
	return append(samples,
		reading(now, device, record.FieldCPUBusyS, busy.Seconds(), err),
		reading(now, device, record.FieldCPUCores, cores, nil))
}

type core struct {
	name       string
	busy, idle uint64 // ticks
	// programs and stolen are parts of busy.
	programs, stolen uint64
}

func (h *host) readCores() ([]core, error) {
	if h.err != nil {
		return nil, h.err
	}
	if _, err := h.stat.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	h.lines.Reset(h.stat)
	return parseCores(h.lines)
}

// parseCores reads the lines that open /proc/stat and stops before the rest, which is far longer.
func parseCores(lines *bufio.Reader) (cores []core, err error) {
	var ticks uint64
	for {
		line, _ := lines.ReadSlice('\n')
		if !bytes.HasPrefix(line, []byte("cpu")) {
			break
		}
		fields := bytes.Fields(line)
		if len(fields[0]) == len("cpu") {
			continue // the sum
		}
		// The columns are user, nice, system, idle, iowait, irq, softirq and steal. Stolen time is busy: the
		// core had work and no room for more. Those that follow are guests' time, which user and nice include.
		const idle, iowait, steal, columns = 3, 4, 7, 8
		if len(fields) <= columns {
			return nil, fmt.Errorf("/proc/stat has too few columns for %s", fields[0])
		}
		c := core{name: string(fields[0])}
		for i, field := range fields[1 : 1+columns] {
			value, err := strconv.ParseUint(string(field), 10, 64)
			if err != nil {
				return nil, fmt.Errorf("/proc/stat has %q for %s", field, c.name)
			}
			if i == idle || i == iowait {
				c.idle += value
			} else {
				c.busy += value
			}
			if i < idle {
				c.programs += value
			} else if i == steal {
				c.stolen = value
			}
			ticks |= value
		}
		cores = append(cores, c)
	}
	if ticks == 0 { // as in a sandbox that only imitates the file
		return nil, errors.New("this system does not count the time of its cores")
	}
	return cores, nil
}
