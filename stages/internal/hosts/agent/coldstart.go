//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"assay/internal/fault"
	"assay/internal/record"
	"assay/stages/internal/measure/load"
	"assay/stages/internal/provision"
)

// PrepareCold makes a cold start's prompt before the launch, when no server can count its tokens.
var PrepareCold = define("prepare cold", func(s *Agent, ctx context.Context, _ None) (Prepared, error) {
	err := s.prepareInputs(ctx, nil)
	return s.attempt.prepared(), err
})

// Cold asks for a target and its first request.
type Cold struct {
	Order provision.Order
	Phase load.Phase
	// NotBefore is the soonest time of the launch.
	NotBefore int64
}

// Started is a target that has given its first good reply.
type Started struct {
	Prepared
	Server record.Server
	Window record.Window
	// Refused says why the target, once it was up, would not take the request.
	Refused string
}

// StartCold times the target from its launch to its first good reply. No health route is asked,
// since some take a second to answer. The tries that fail are stored as warm-up.
var StartCold = define("start cold", func(s *Agent, ctx context.Context, cold Cold) (Started, error) {
	s.await(cold.NotBefore)
	defer s.watchForPauses()()
	cold.Phase.Inputs = s.attempt.inputs[record.PhaseMeasure]
	var first record.Window
	var refused string
	target, launched, err := s.pool.ProvideCold(ctx, cold.Order,
		func(ctx context.Context, target *provision.Instance) (err error) {
			for _, members := range s.coldBodies() {
				s.attempt.setMembers(members)
				first, err = s.tryFirstRequest(ctx, target, cold.Phase)
				if !fault.IsBadInput(err) {
					break
				}
			}
			if fault.IsBadInput(err) {
				refused = err.Error()
			}
			return err
		})
	window := record.Window{Start: launched, End: first.End}
	return Started{s.attempt.prepared(), target.Describe(), window, refused}, err
})

func (s *Agent) tryFirstRequest(
	ctx context.Context, target *provision.Instance, phase load.Phase,
) (record.Window, error) {
	if err := s.chooseModel(ctx, target); err != nil {
		return record.Window{}, err
	}
	var failed *record.Request
	var complaint string
	generator, err := s.newGenerator(target, func(rows []record.Request) error {
		for i := range rows {
			if row := &rows[i]; row.Outcome != record.OK {
				row.Phase = record.PhaseWarmup
				failed = &record.Request{Status: row.Status, Error: row.Error}
			}
		}
		err := s.store(rows)
		complaint = Complaint(&rows[0]) // once it has been scrubbed
		return err
	})
	if err != nil {
		return record.Window{}, err
	}
	defer generator.Close()
	window, err := generator.Run(ctx, phase)
	if failed != nil {
		err = errors.Join(err, refusal(failed.Status, cmp.Or(s.troubleOf(generator).Words, complaint, failed.Error)))
	}
	return window, err
}

// refusal is bad input if the server is up and rejects the request itself, since waiting will not mend that.
func refusal(status int16, cause string) error {
	switch status {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge,
		http.StatusUnprocessableEntity:
		return fault.BadInputf("the target refused the request: %s", cause)
	}
	return errors.New(cause)
}
