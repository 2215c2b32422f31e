package compile

import (
	"regexp"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var gpuKind = provisionKind{spec: gpuSpec, compile: compileGPU}

var gpuSpec = &schema.Spec{Type: "provision", Kind: plan.KindGPU, Name: schema.Named, Settings: []schema.Setting{
	{
		Name: "devices", Type: oneOrMore(str), Unset: "the first",
		Doc: "indices among the cards that `CUDA_VISIBLE_DEVICES` shows, or UUIDs",
	},
	{Name: "host", Type: reference("host"), Unset: "that of the servers that name it", Doc: "where the cards are"},
	{Name: "lock_sm_mhz", Type: whole(1, 10000), Doc: "hold the SM clock here during the run"},
	{Name: "solo", Type: boolean, Default: false, Doc: "no other process may use the cards in a window"},
}}

var device = regexp.MustCompile(`^(0|[1-9][0-9]{0,3}|(GPU|MIG)-[0-9a-fA-F-]+)$`)

func compileGPU(s settings, p *plan.Provision) {
	gpu := &plan.GPU{
		Devices: getList[string](s, "devices"), LockSMMHz: int(get[int64](s, "lock_sm_mhz")),
		Solo: get[bool](s, "solo"),
	}
	seen := map[string]bool{}
	for _, name := range gpu.Devices {
		if !device.MatchString(name) {
			s.fail("devices", `has %.70q, which is neither an index such as 0 nor a UUID such as "GPU-8f6c..."`, name)
		} else if seen[name] {
			s.fail("devices", "names %s twice", name)
		}
		seen[name] = true
	}
	p.GPU = gpu
}
