//go:build linux

package hosts

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"assay/internal/plan"
	"assay/stages/internal/hosts/agent"
)

// assign gives an agent the plan, and the files that it lacks.
func (m *Machine) assign(ctx context.Context, p *plan.Plan, pack func() (plan.Parcel, error)) error {
	if own := m.Agent(); own != nil {
		own.Adopt(p, m.Name)
		return nil
	}
	parcel, err := pack()
	if err != nil {
		return err
	}
	lacking, err := agent.Assign.On(ctx, m, agent.Assignment{Plan: parcel, Machine: m.Name})
	for i := 0; err == nil && i < len(lacking); i++ {
		err = m.put(ctx, p, lacking[i])
	}
	return err
}

const pieceBytes = 1 << 20

func (m *Machine) put(ctx context.Context, p *plan.Plan, index int) error {
	var content io.Reader = bytes.NewReader(p.Files[index].Content)
	if p.Files[index].Content == nil {
		file, err := os.Open(p.Locate(p.Files[index].Path))
		if err != nil {
			return err
		}
		defer file.Close()
		content = file
	}
	for piece := (agent.FilePiece{Index: index}); !piece.Last; {
		var err error
		piece.Content, err = io.ReadAll(io.LimitReader(content, pieceBytes))
		if err != nil {
			return err
		}
		piece.Last = len(piece.Content) < pieceBytes
		if _, err := agent.Put.On(ctx, m, piece); err != nil {
			return err
		}
	}
	return nil
}

// CollectLogs appends what the machines' logs have gained to the run's. A lost machine's are passed over.
func CollectLogs(ctx context.Context, machines []*Machine, open func(name string) (io.WriteCloser, error)) error {
	for _, m := range machines {
		for more := m.Agent() == nil && !m.Lost(); more; {
			pieces, err := agent.Logs.On(ctx, m, agent.None{})
			for _, piece := range pieces {
				log, failed := open(piece.Name)
				if failed == nil {
					_, failed = log.Write(piece.Text)
					failed = errors.Join(failed, log.Close())
				}
				err = errors.Join(err, failed)
			}
			if err != nil {
				return err
			}
			more = slices.ContainsFunc(pieces, func(piece agent.LogPiece) bool { return piece.More })
		}
	}
	return nil
}
