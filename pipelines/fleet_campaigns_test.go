package pipelines_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"assay/internal/plan"
	"assay/pipelines"
)

// fleetRows spells each cell of a measure: its clients, its requests and the encoder's delay.
func fleetRows(p *plan.Plan, measure string) []string {
	return each(p.CellsOf(measure), func(c *plan.Cell) string {
		return fmt.Sprint(c.Load.Clients, c.Load.Requests, " ", p.Provisions[c.Provisions[0]].Engine["max_delay"])
	})
}

func TestTheFleetCampaignsHaveThePublishedMethod(t *testing.T) {
	capacityDir, delayDir := initialised(t, "fleet-capacity"), initialised(t, "batching-delay")
	capacity, delay := load(t, capacityDir, pipelines.Options{}), load(t, delayDir, pipelines.Options{})
	equal(t, "capacity", fleetRows(capacity, "capacity"),
		[]string{"36 44322 15ms", "144 44322 15ms", "288 44322 15ms", "432 44322 15ms"})
	equal(t, "fleet", fleetRows(delay, "fleet"),
		[]string{"288 44322 15ms", "288 44322 8ms", "288 44322 5ms", "288 44322 1ms", "288 44322 0s"})
	equal(t, "confirmation", []any{fleetRows(delay, "confirmation"), delay.Measure("confirmation").Trim}, []any{
		[]string{"432 44322 5ms"}, seconds(2),
	})
	equal(t, "direct", []any{fleetRows(delay, "direct")[0], delay.CellsOf("direct")[0].Warmup.Requests},
		[]any{"36 8640 15ms", int64(360)})
	for _, p := range []*plan.Plan{capacity, delay} {
		cell, measure := &p.Cells[0], p.Measures[0]
		gateways := p.Target(cell)
		equal(t, "fleet", fmt.Sprintln(gateways.Replicas, gateways.Engine["workers"], measure.Restart, measure.Inputs,
			3*cell.Request.Corpus.Tokens), "12 3 rolling same 8819613\n")
	}
	for _, shared := range []string{"fleet.hcl", "hosts.hcl"} {
		equal(t, shared, read(filepath.Join(delayDir, shared)), read(filepath.Join(capacityDir, shared)))
	}
}

func TestTheFleetCampaignsMoveByVariablesAlone(t *testing.T) {
	for _, campaign := range []string{"fleet-capacity", "batching-delay"} {
		dir := initialised(t, campaign)
		p := load(t, dir, pipelines.Options{
			Vars: []string{`partitions={gateways = "cpu", gpu = "l4"}`, `client_ssh=["a.invalid", "b.invalid"]`},
		})
		equal(t, "machines", each(p.Hosts, func(h plan.Host) string {
			return fmt.Sprint(h.Name, len(h.Machines()))
		}), []string{"gateways12", "gpu1", "clients2"})

		deployed := []string{
			`gateway_urls=["http://a.invalid", "http://b.invalid"]`, `restart_command=["true"]`, "token=hush",
		}
		refusal(t, dir, pipelines.Options{Vars: deployed}, `needs "url"`)
		p = load(t, dir, pipelines.Options{Vars: append(deployed, "triton_url=http://gpu.invalid")})
		equal(t, "servers", each(p.Provisions, func(v plan.Provision) string {
			return fmt.Sprint(v.Name, " ", v.Started())
		}), []string{"triton false", "deployed false"})
		equal(t, "the token is a secret", p.Cells[0].Request.Headers["Authorization"].Sensitive(), []string{"token"})
	}
}
