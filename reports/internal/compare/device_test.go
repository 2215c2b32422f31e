package compare

import (
	"testing"

	"assay/internal/engine"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

// tunnelled makes a run against a loopback endpoint with one stated fact.
func tunnelled(key, value string) Run {
	r := runOf(around(100))
	r.Lock.Machines[0].CPU = "AMD EPYC 7B13"
	r.Lock.Plan.Provisions[0] = plan.Provision{
		Kind: plan.KindEndpoint, Name: "it", Endpoint: &plan.Endpoint{URLs: []string{"http://127.0.0.1:1"}},
		Facts: map[string]string{key: value},
	}
	return r
}

func publishedOn(key, value string) *plan.Plan { return table(row(100, nil, plan.Method{key: value})) }

func TestAStatedDeviceCountsWhereNoCardWasSeenAtWork(t *testing.T) {
	on := func(device string) Run { return tunnelled("device", device) }
	expect(t, Runs(on("H100"), on("L4"), Options{}), NotComparable, "H100", "L4")
	expect(t, Runs(on("H100"), on("NVIDIA H100"), Options{}), Reproduced)
	expect(t, Runs(on("Xeon 8481C"), on("Graviton3"), Options{}), NotComparable)
	expect(t, Published(publishedOn("device", "H100"), on("H100"), Options{}), Reproduced)

	onCPU := on("H100")
	onCPU.Results.Cells[0].Backend = engine.BackendCPU
	expect(t, Published(publishedOn("device", "H100"), onCPU, Options{}), NotComparable, "EPYC")

	for use, verdict := range map[float64]string{0: Reproduced, 90: NotComparable} {
		beside := on("H100").onCards("NVIDIA L4")
		beside.Results.Cells[0].Metrics[metric.GPUUtil] = record.Figure{Median: &use}
		expect(t, Published(publishedOn("device", "H100"), beside, Options{}), verdict)
	}
}

func TestAPublishedProcessorMatchesARunOnIt(t *testing.T) {
	run := tunnelled("version", "1")
	for device, verdict := range map[string]string{
		"AMD EPYC": Reproduced, "cpu": Reproduced, "EPYC 9654": NotComparable, "Xeon": NotComparable,
		"GPU": NotComparable,
	} {
		expect(t, Published(publishedOn("device", device), run, Options{}), verdict)
	}
	run.Lock.Machines[0].CPU = "Kunpeng 920"
	expect(t, Published(publishedOn("device", "Kunpeng 920"), run, Options{}), Reproduced)
}

func TestTheSpellingOfAPrecisionBarsNoVerdict(t *testing.T) {
	for precision, verdict := range map[string]string{"fp16": Reproduced, "bf16": NotComparable} {
		expect(t, Published(publishedOn("precision", precision), tunnelled("precision", "f16"), Options{}), verdict)
		expect(t, Runs(tunnelled("precision", precision), tunnelled("precision", "f16"), Options{}), verdict)
	}
}
