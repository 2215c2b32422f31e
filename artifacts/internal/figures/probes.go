package figures

import (
	"cmp"
	"fmt"

	"assay/internal/expr"
	"assay/internal/record"
)

// probed gathers one probe's results from the replicas.
type probed struct {
	replicas, failed float64
	status           float64
	whyNoStatus      string
}

func (p *probed) add(row record.Counter, _ record.Window) {
	switch {
	case row.Series == record.ProbeOK:
		p.replicas++
		if row.Value != 1 || row.Missing != "" {
			p.failed++
		}
	case row.Series != record.ProbeStatus:
	case row.Missing != "":
		p.whyNoStatus = cmp.Or(p.whyNoStatus, fmt.Sprintf("replica %d gave no reply (%s)", row.Replica, row.Missing))
	case p.status != 0 && p.status != row.Value:
		p.whyNoStatus = cmp.Or(p.whyNoStatus,
			fmt.Sprintf("replica %d answered %v, and another %v", row.Replica, row.Value, p.status))
	default:
		p.status = row.Value
	}
}

func (p *probed) scope() map[string]any {
	if p.replicas == 0 {
		null := expr.Null{Reason: "the probe was not made"}
		return map[string]any{"ok": null, "status": null, "failed": null, "replicas": null}
	}
	scope := map[string]any{"ok": p.failed == 0, "status": p.status, "failed": p.failed, "replicas": p.replicas}
	if p.whyNoStatus != "" {
		scope["status"] = expr.Null{Reason: p.whyNoStatus}
	}
	return scope
}
