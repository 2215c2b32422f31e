package protocol

import (
	"context"

	"assay/internal/fault"
	"assay/internal/record"
	"assay/stages/internal/protocol/http1"
)

// judgedRoutes is the part that the protocols share whose replies are judged whole, and not read as they come.
type judgedRoutes struct {
	routes  []route
	rules   *rules
	compare bool
}

func newJudgedRoutes(config Config, spec http1.Spec) (*judgedRoutes, error) {
	rules, err := newRules(config.Cell)
	if err != nil {
		return nil, err
	}
	routes, err := newRoutes(config, spec)
	return &judgedRoutes{routes, rules, config.Compare}, err
}

// judgedLine is the part that their callers share.
type judgedLine struct {
	line
	judge   *judge
	keep    http1.Keep
	refusal error // why the last reply was too large to judge
}

func (r *judgedRoutes) newLine(replica int) judgedLine {
	judge := newJudge(r.rules)
	return judgedLine{line: newLine(&r.routes[replica]), judge: judge, keep: judge.keep}
}

func (l *judgedLine) Call(ctx context.Context, row *record.Request, deadline int64) {
	l.refusal = nil
	if err := l.do(ctx, row, l.keep, deadline); err != nil && fault.IsBadInput(err) {
		row.Outcome, row.Error, l.refusal = record.Failed, classTooLarge, err
	}
}

func fail(row *record.Request, class string) { row.Outcome, row.Error = record.Failed, class }
