package figures

import (
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
)

func TestACardCountsOnlyIfTheServerIsKnownToUseIt(t *testing.T) {
	engine, process, endpoint := map[string]string{}, &plan.Process{}, &plan.Endpoint{}
	for name, test := range map[string]struct {
		server       plan.Provision
		backend      string
		stated, want float64
	}{
		"an engine on cuda":              {plan.Provision{Engine: engine}, "cuda", 0, 2},
		"an engine on the CPU":           {plan.Provision{Engine: engine, Needs: []int{0}}, "cpu", 4, 0},
		"a process with a gpu block":     {plan.Provision{Process: process, Needs: []int{0}}, "", 0, 2},
		"a process beside watched cards": {plan.Provision{Process: process}, "", 0, 0},
		"an endpoint with no devices":    {plan.Provision{Endpoint: endpoint, Needs: []int{0}}, "", 0, 0},
		"an endpoint with devices":       {plan.Provision{Endpoint: endpoint, Needs: []int{1}}, "", 0, 2},
		"an endpoint with gpus stated":   {plan.Provision{Endpoint: endpoint}, "", 8, 8},
	} {
		test.server.Name = "it"
		p := &plan.Plan{Provisions: []plan.Provision{
			{GPU: &plan.GPU{}}, {GPU: &plan.GPU{Devices: []string{"0", "1"}}}, test.server,
		}}
		got := CountGPUs(p, &plan.Cell{Provisions: []int{2}, GPUs: test.stated}, &record.Attempt{
			Servers: []record.Server{
				{Provision: "it", GPUs: []string{"a", "b"}, About: map[string]string{"backend": test.backend}},
			},
		})
		if known := got.Number != nil; known && *got.Number != test.want ||
			!known && (test.want > 0 || got.Missing == "") {
			t.Errorf("%s gives %+v", name, got)
		}
	}
}
