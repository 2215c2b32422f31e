package figures

import (
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
)

func TestAWaitThatTheTargetAskedForIsNotTheClients(t *testing.T) {
	for limited, want := range map[bool][2]float64{false: {0.7, 0.5}, true: {0.1, 1}} {
		s := stored{
			windowMs: 100, rateLimited: limited, cell: plan.Cell{Load: plan.Load{Kind: plan.LoadClosed, Clients: 2}},
		}
		s.request(0, 0, 10, record.OK)
		s.request(20, 20, 30, record.Failed).Status = 429
		s.request(90, 90, 100, record.OK)
		c := s.compute(t)
		c.is("client_turnaround_share", want[0])
		c.is("clients_reached_share", want[1])
	}
}
