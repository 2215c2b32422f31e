//go:build linux

package hosts

import (
	"context"

	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/measure/clock"
)

const clockReadings = 8

// Offset measures a machine's clock less the runner's. The machine reads its own between two readings of the
// runner's, so the true offset is within half that time of the estimate, however unequal the two ways are.
func (m *Machine) Offset(ctx context.Context, own clock.Clock) (offset, uncertainty int64, err error) {
	if m.Agent() != nil {
		return 0, 0, nil
	}
	return bestOffset(own.Now, func() (int64, error) { return agent.Now.On(ctx, m, agent.None{}) })
}

func bestOffset(own func() int64, other func() (int64, error)) (offset, uncertainty int64, err error) {
	for i := range clockReadings {
		before := own()
		reading, err := other()
		if err != nil {
			return 0, 0, err
		}
		if half := (own() - before + 1) / 2; i == 0 || half < uncertainty {
			offset, uncertainty = reading-before-half, half
		}
	}
	return offset, uncertainty, nil
}
