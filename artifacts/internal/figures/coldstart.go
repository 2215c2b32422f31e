package figures

import (
	"assay/internal/metric"
	"assay/internal/record"
)

// coldStart times the one good reply of a window that began with its server's launch.
type coldStart struct {
	onePass
	version  int
	launched int64
	took     record.Value
}

func (c *coldStart) add(row *record.Request, _ bool) {
	if row.Outcome != record.OK {
		return
	}
	arrived := row.End
	if s := streamOf(row, c.version); s.token.events > 0 {
		arrived = s.token.first
	}
	c.took = number(milliseconds(arrived - c.launched))
}

func (c *coldStart) report(all values) { all[metric.ColdStartMs] = c.took }
