//go:build linux && cgo && bench

package telemetry

import (
	"os"
	"testing"
	"time"

	"assay/internal/record"
	"assay/stages/internal/provision/process"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "supervise" {
		os.Exit(process.Supervise(os.Args[2:]))
	}
	m.Run()
}

// BenchmarkSampling gives the share of a core that sampling takes at the default interval, with one
// card and a server of five processes. The card is the double, so a real driver's own time is not in it.
func BenchmarkSampling(b *testing.B) {
	server, err := process.Start(process.Spec{
		Helper:  []string{os.Args[0], "supervise"},
		Command: []string{"sh", "-c", "for i in 1 2 3 4; do sleep 600 & done; wait"},
	})
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = server.Stop(0) }()
	bed := newBed(b, 1)
	bed.doubles[0].AddProcess(server.PIDs()[0])
	bed.config.Interval, bed.config.Own, bed.config.ServerCPU = defaultInterval, server.PIDs, server.CPUTime
	bed.config.Samples = func([]record.Sample) error { return nil }
	bed.start()

	before, _ := ownCPUTime()
	for b.Loop() {
		time.Sleep(defaultInterval)
	}
	after, _ := ownCPUTime()
	b.ReportMetric(100*(after-before).Seconds()/b.Elapsed().Seconds(), "%core")
}
