// Package kernel is the host's side of the resident kernel: it launches it, proves it against its
// CPU twin, passes jobs through its slots, watches it and stops it.
package kernel

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"assay/engines/internal/cuda"
	"assay/engines/internal/turing"
	"assay/internal/fault"
)

//go:embed persistent.ptx
var ptx string

// SHA256 identifies the kernel's code.
func SHA256() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(ptx))) }

var errStopped = errors.New("the engine is stopping")

// Grid is the shape of the resident kernel.
type Grid struct{ Blocks, Threads, SlotsPerBlock int }

// Slots counts the slots, which are numbered block by block.
func (g Grid) Slots() int { return g.Blocks * g.SlotsPerBlock }

// Config says what a kernel is to run.
type Config struct {
	Grid    Grid
	Program *turing.Program
	// Largest is the largest job that it will be given. The self-check covers jobs of that shape.
	Largest turing.Job
}

// Kernel is a resident kernel.
type Kernel struct {
	grid    Grid
	gpu     *cuda.Context
	smsUsed int

	mailbox mailbox
	mapping sync.RWMutex // held for reading by whoever posts, so that Close cannot free the mailbox under them

	pending  []atomic.Uint64 // for each block, a bit for each slot that awaits its answer
	posted   chan struct{}   // wakes the collector
	answers  []chan turing.Result
	life     context.Context // its cause says why the kernel takes no more jobs
	end      context.CancelCauseFunc
	watchers sync.WaitGroup
}

// Start launches the kernel, and returns it once every block runs and every slot has given the CPU's answers.
func Start(ctx context.Context, driver cuda.Driver, device cuda.Device, config Config) (*Kernel, error) {
	return start(ctx, driver, device, config, time.NewTicker(watchInterval))
}

func start(
	ctx context.Context, driver cuda.Driver, device cuda.Device, config Config, watch *time.Ticker,
) (*Kernel, error) {
	if value := os.Getenv("CUDA_LAUNCH_BLOCKING"); value != "" && value != "0" {
		return nil, errors.New(
			"unset CUDA_LAUNCH_BLOCKING: it makes a launch wait for its kernel, and this kernel stays")
	}
	gpu, err := cuda.NewContext(driver, device)
	if err != nil {
		return nil, err
	}
	k := &Kernel{
		grid:    config.Grid,
		gpu:     gpu,
		pending: make([]atomic.Uint64, config.Grid.Blocks),
		posted:  make(chan struct{}, 1),
	}
	if err := k.launch(device, config.Program); err != nil {
		return nil, errors.Join(err, gpu.Close())
	}
	for range k.grid.Slots() {
		k.answers = append(k.answers, make(chan turing.Result, 1))
	}
	k.life, k.end = context.WithCancelCause(context.Background())
	k.watchers.Go(k.collect)
	k.watchers.Go(k.watchStream)
	k.watchers.Go(func() { k.watchBlocks(watch) })

	stopWatchingCtx := context.AfterFunc(ctx, func() {
		k.end(fmt.Errorf("starting the kernel: %w", context.Cause(ctx)))
	})
	err = k.awaitBlocks()
	if err == nil {
		err = k.selfCheck(config)
	}
	if !stopWatchingCtx() && err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		k.end(err)
		return nil, k.Close()
	}
	return k, nil
}

// launch makes every call that could wait for a kernel before it starts one that never ends.
func (k *Kernel) launch(device cuda.Device, program *turing.Program) error {
	functions, err := k.gpu.Load(ptx, "serve_slots")
	if err != nil {
		return err
	}
	capacity, err := k.gpu.ResidentBlocks(functions[0], k.grid.Threads)
	if err != nil {
		return err
	}
	if k.grid.Blocks > capacity {
		return fault.BadInputf(
			"%d blocks of %d threads cannot be resident at once: %s holds %d; lower blocks or threads",
			k.grid.Blocks, k.grid.Threads, device.Name, capacity)
	}
	rules := encodeRules(program)
	rulesAt, err := k.gpu.Alloc(len(rules))
	if err != nil {
		return err
	}
	if err := k.gpu.CopyIn(rulesAt, rules); err != nil {
		return err
	}
	k.mailbox, err = newMailbox(k.gpu, k.grid)
	if err != nil {
		return err
	}
	var randomTape uint32
	if program.RandomTape {
		randomTape = 1
	}
	return k.gpu.Launch(functions[0], k.grid.Blocks, k.grid.Threads,
		rulesAt.Arg(), cuda.Uint32(randomTape), cuda.Uint32(uint32(k.grid.SlotsPerBlock)),
		k.mailbox.doorbellsAt.Arg(), k.mailbox.slotsAt.Arg(), k.mailbox.pulsesAt.Arg())
}

// awaitBlocks returns when every block has signed in. watchBlocks gives it its deadline.
func (k *Kernel) awaitBlocks() error {
	sms := map[uint32]bool{}
	for block := range k.mailbox.pulses {
		sm := &k.mailbox.pulses[block].smPlusOne
		for sm.Load() == 0 {
			select {
			case <-k.life.Done():
				return context.Cause(k.life)
			case <-time.After(time.Millisecond):
			}
		}
		sms[sm.Load()] = true
	}
	k.smsUsed = len(sms)
	return nil
}

// SMsUsed counts the multiprocessors on which the blocks started.
func (k *Kernel) SMsUsed() int { return k.smsUsed }

// Run computes a job of at least one machine in a slot that the caller holds. It cannot be
// cancelled, because the slot is the kernel's until it has answered.
func (k *Kernel) Run(slot int, job turing.Job) (turing.Result, error) {
	k.post(slot, job)
	return k.await(slot)
}

func (k *Kernel) post(slot int, job turing.Job) {
	k.mapping.RLock()
	defer k.mapping.RUnlock()
	if k.life.Err() != nil {
		return
	}
	k.mailbox.post(slot, job)
	k.pending[slot/k.grid.SlotsPerBlock].Or(1 << (slot % k.grid.SlotsPerBlock))
	select {
	case k.posted <- struct{}{}:
	default:
	}
}

func (k *Kernel) await(slot int) (turing.Result, error) {
	if k.life.Err() == nil { // or else the channel may hold the answer to a job that was given up
		select {
		case result := <-k.answers[slot]:
			return result, nil
		case <-k.life.Done():
		}
	}
	return turing.Result{}, context.Cause(k.life)
}

// Broken is closed when the kernel takes no more jobs. Close then says why.
func (k *Kernel) Broken() <-chan struct{} { return k.life.Done() }

// Close stops the kernel and fails the jobs that it still had. If it will not stop, its memory is
// left to the end of the process, since freeing that would wait for it.
func (k *Kernel) Close() error {
	k.end(errStopped)
	cause := context.Cause(k.life)
	limit := patience
	if errors.Is(cause, errHung) {
		limit = time.Second
	}
	_, err := cuda.Guard(context.Background(), limit, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, k.stop(ctx)
	})
	switch {
	case errors.Is(cause, errStopped):
		return err
	case errors.Is(cause, errFaulted):
		return cause // stopping only meets the same fault again
	}
	return errors.Join(cause, err)
}

func (k *Kernel) stop(ctx context.Context) error {
	k.mapping.Lock()
	defer k.mapping.Unlock()
	k.mailbox.postStop()
	k.watchers.Wait()
	k.mailbox = mailbox{}
	if err := k.gpu.Wait(ctx); err != nil {
		_ = k.gpu.Close() // it succeeds after a fault, and refuses under a kernel that still runs
		return fmt.Errorf("the kernel did not stop cleanly: %w", err)
	}
	return k.gpu.Close()
}
