package kernel

import (
	"fmt"

	"assay/engines/internal/turing"
)

// checkSteps bounds the work of one job of the self-check, since the CPU must do it too.
const checkSteps = 1 << 20

// selfCheck compares the kernel with its CPU twin. Every slot is used twice, which shows a stale
// read; every thread of every block runs a machine; and the largest job is tried in width and in length.
func (k *Kernel) selfCheck(config Config) error {
	largest := config.Largest
	narrow, wide := make([]turing.Job, k.grid.Slots()), make([]turing.Job, k.grid.Slots())
	for slot := range narrow {
		n := uint32(slot)
		narrow[slot] = turing.Job{Machines: 1 + n%3, Steps: 101 + n%13, Seed: ^uint64(slot)}
		wide[slot] = turing.Job{Machines: 2 + n%5, Steps: 1 + n%17, Seed: uint64(slot)<<32 | 1}
		if slot%k.grid.SlotsPerBlock == 0 {
			wide[slot].Machines += uint32(k.grid.Threads)
		}
	}
	for _, jobs := range [][]turing.Job{
		narrow,
		wide,
		{{Machines: largest.Machines, Steps: max(1, min(largest.Steps, checkSteps/largest.Machines))}},
		{{Machines: 1, Steps: largest.Steps, Seed: 1}},
	} {
		if err := k.compare(config.Program, jobs); err != nil {
			return err
		}
	}
	return nil
}

// compare runs all the jobs at once, each in the slot of its index.
func (k *Kernel) compare(program *turing.Program, jobs []turing.Job) error {
	for slot, job := range jobs {
		k.post(slot, job)
	}
	for slot, job := range jobs {
		got, err := k.await(slot)
		if err != nil {
			return err
		}
		want, err := program.Run(k.life, job)
		if err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf(
				"the kernel disagrees with its CPU twin in slot %d, on %d machines of %d steps with seed %d: "+
					"it gives %d steps and checksum %016x, the CPU %d and %016x",
				slot, job.Machines, job.Steps, job.Seed, got.Steps, got.Checksum, want.Steps, want.Checksum)
		}
	}
	return nil
}
