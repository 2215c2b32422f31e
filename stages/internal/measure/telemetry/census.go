package telemetry

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"assay/internal/record"
	"assay/stages/internal/provision/gpu"
)

// census tells the run's processes on a card from those of others.
type census struct {
	own   func() []int
	blind error // why they cannot be told apart
	// ours were the run's when first listed. The driver may list one for a while after it has left its tree.
	ours []int
}

func (c *census) take(ctx context.Context, card *gpu.Card) []gpu.Reading {
	listed, err := card.Processes(ctx)
	all := count(record.FieldProcesses, listed, err)
	var foreign []int
	if err == nil && c.blind == nil {
		foreign = c.strangers(listed)
		if len(foreign) > 0 {
			// A short-lived child of a server may have ended between the driver's list and the run's.
			listed, err = card.Processes(ctx)
			foreign = slices.DeleteFunc(foreign, func(pid int) bool { return !slices.Contains(listed, pid) })
		}
	}
	if err != nil {
		err = fmt.Errorf("unknown: %w", err)
	} else {
		err = c.blind
	}
	return []gpu.Reading{all, count(record.FieldForeignProcesses, foreign, err)}
}

// strangers asks for the run's processes only when the card has one that is not known to be among them.
func (c *census) strangers(listed []int) (foreign []int) {
	known := c.ours
	if slices.ContainsFunc(listed, func(pid int) bool { return !slices.Contains(known, pid) }) {
		known = slices.Concat(known, c.own(), []int{os.Getpid()})
	}
	c.ours = nil
	for _, pid := range listed {
		if slices.Contains(known, pid) {
			c.ours = append(c.ours, pid)
		} else {
			foreign = append(foreign, pid)
		}
	}
	return foreign
}

func count(field string, pids []int, err error) gpu.Reading {
	if err != nil {
		return gpu.Reading{Field: field, Err: err}
	}
	ids := make([]string, len(pids))
	for i, pid := range pids {
		ids[i] = strconv.Itoa(pid)
	}
	return gpu.Reading{Field: field, Value: float64(len(pids)), Detail: strings.Join(ids, " ")}
}
