package persistent

import (
	"context"
	"time"

	"assay/engines/internal/cuda"
	"assay/engines/internal/device"
	"assay/engines/internal/persistent/kernel"
	"assay/engines/internal/sensors"
	"assay/engines/internal/turing"
)

const warpThreads = 32

// gpuBackend runs requests in the resident kernel.
type gpuBackend struct {
	*kernel.Kernel
	grid   kernel.Grid
	device cuda.Device
	card   *sensors.Card
}

func startGPU(ctx context.Context, gpu device.GPU, config kernel.Config) (*gpuBackend, error) {
	started, err := kernel.Start(ctx, gpu.Driver, gpu.Device, config)
	if err != nil {
		return nil, err
	}
	return &gpuBackend{Kernel: started, grid: config.Grid, device: gpu.Device, card: sensors.Open(gpu.Device.UUID)}, nil
}

func (b *gpuBackend) run(_ context.Context, slot int, job turing.Job) (turing.Result, error) {
	return b.Run(slot, job)
}

func (b *gpuBackend) addStats(s stats) {
	threads, capacity := b.grid.Blocks*b.grid.Threads, b.device.SMs*b.device.ThreadsPerSM
	s["blocks"] = b.grid.Blocks
	s["threads_per_block"] = b.grid.Threads
	s["threads_total"] = threads
	s["warps"] = b.grid.Blocks * ((b.grid.Threads + warpThreads - 1) / warpThreads)
	s["sm_count"] = b.device.SMs
	s["sms_used"] = b.SMsUsed()
	s["sm_share"] = float64(b.SMsUsed()) / float64(b.device.SMs)
	s["thread_capacity"] = capacity
	s["thread_share"] = float64(threads) / float64(capacity)

	sample := b.card.Read()
	for name, reading := range map[string]sensors.Reading{
		"power_w": sample.PowerW, "sm_mhz": sample.SMMHz, "temp_c": sample.TempC,
	} {
		s[name] = reading.Value
		if reading.Missing != "" {
			s.setMissing(name, reading.Missing)
		}
	}
}

// ownThreads counts the one that collects the kernel's answers.
func (*gpuBackend) ownThreads() int { return 1 }

func (*gpuBackend) About() map[string]string {
	return map[string]string{"kernel_sha256": kernel.SHA256()}
}

func (b *gpuBackend) Close() error {
	err := b.Kernel.Close()
	// A card that has hung can hold up NVML too, and there is nothing to add if it does.
	_, _ = cuda.Guard(context.Background(), time.Second, func(context.Context) (struct{}, error) {
		b.card.Close()
		return struct{}{}, nil
	})
	return err
}
