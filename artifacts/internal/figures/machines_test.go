package figures

import (
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
)

func TestMachinesAreKeptApart(t *testing.T) {
	s := stored{windowMs: 1000, cell: plan.Cell{Load: plan.Load{Kind: plan.LoadClosed, Clients: 4}},
		hosts: []record.Participant{
			{Name: plan.Local, Generator: true},
			{Name: "clients", Generator: true},
			{Name: "web.1", Target: true, Provisions: []string{"web"}},
			{Name: "web.2", Target: true, Provisions: []string{"web"}},
			{Name: "gpu", Provisions: []string{"encoder"}},
		}}
	rise := func(host, device, field string, from, to float64) {
		s.samples = append(s.samples,
			record.Sample{Host: host, Device: device, Field: field, Value: from},
			record.Sample{Host: host, Device: device, Field: field, Value: to, Time: 1000 * ms})
	}
	for host, busy := range map[string]float64{"": 0.9, "clients": 0.8, "web.1": 0.1, "web.2": 0.3, "gpu": 0.7} {
		rise(host, "cpu0", record.FieldCPUBusyS, 50*busy, 51*busy)
		rise(host, "cpu0", record.FieldCPUTotalS, 50, 51)
		process := record.DeviceServer
		if busy >= 0.8 {
			process = record.DeviceClient
		}
		rise(host, process, record.FieldCPUBusyS, 0, busy)
		rise(host, process, record.FieldCPUCores, 10, 10)
	}
	rise("gpu", "GPU-1", record.FieldPowerW, 70, 70)
	rise("web.1", "GPU-1", record.FieldPowerW, 70, 70)

	c := s.compute(t)
	for name, want := range map[string]float64{
		"host_cpu_mean_pct": 20, "host_cpu_hottest_pct": 30, "server_cpu_pct": 3, "gpu_power_mean_w": 70,
		"client_cpu_pct": 45, "client_cpu_pct@clients": 40, // each generator has two connections, so two cores of use
		"host_cpu_mean_pct@gpu": 70, "host_cpu_hottest_pct@web.1": 10, "server_cpu_pct@gpu": 7,
		"host_cpu_mean_pct@local": 90,
	} {
		c.is(name, want)
	}

	s.hosts = append(s.hosts, record.Participant{Name: "silent", Target: true})
	s.compute(t).isNull("host_cpu_mean_pct", "not watched")
}

func TestPercentilesAreOfAllGeneratorsRows(t *testing.T) {
	s := stored{windowMs: 1000, cell: plan.Cell{Load: plan.Load{Kind: plan.LoadClosed, Clients: 2}},
		hosts: []record.Participant{
			{Name: "near", Generator: true, ClockOffset: -7e15, ClockUncertainty: 4 * ms},
			{Name: "far", Generator: true, ClockOffset: 9e15, ClockUncertainty: 4 * ms},
			{Name: "server", Target: true, ClockUncertainty: 500 * ms},
		}}
	for i := range int64(100) {
		row := s.request(10*i, 10*i, 10*i+10, record.OK)
		row.Host, row.Client = "near", 0
	}
	for i := range int64(2) {
		row := s.request(500*i, 500*i, 500*i+500, record.OK)
		row.Host, row.Client = "far", 1
	}
	c := s.compute(t)
	// The mean of the two generators' medians would be 255.
	for name, want := range map[string]float64{
		"latency_p50_ms": 10, "latency_p99_ms": 495.1, "requests_per_s": 102, "concurrency_mean": 2,
		"concurrency_max": 2, "client_turnaround_share": 0,
	} {
		c.is(name, want)
	}
	c.says("requests_per_s", "")

	s.hosts[1].ClockDrift = new(-3 * ms)
	c = s.compute(t)
	c.says("requests_per_s", "clocks may have been apart")
	c.says("latency_p50_ms", "")
}
