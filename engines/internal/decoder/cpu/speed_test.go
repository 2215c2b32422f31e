package cpu

import (
	"fmt"
	"testing"

	"assay/engines/internal/decoder/model"
	"assay/engines/internal/weights"
)

// BenchmarkStep is for profiling, in SmolLM2's shape.
func BenchmarkStep(b *testing.B) {
	m, err := model.Synthetic("smollm2-135m")
	if err != nil {
		b.Fatal(err)
	}
	for _, format := range []weights.Format{weights.F16, weights.Int8} {
		backend, err := New(m, model.Limits{Format: format, Pages: 1024, Batch: 32, Chunk: 512, Context: 4096}, 0)
		if err != nil {
			b.Fatal(err)
		}
		// A page that nobody has written is the system's one page of zeros, and too quick to read.
		for page := range int32(1024) {
			for head := range len(m.Layers) * m.KVHeads {
				backend.cache.Store([]int32{page}, 0, head, m.FinalNorm, m.FinalNorm)
			}
		}
		for _, c := range []struct{ spans, tokens, start int }{
			{1, 1, 64}, {1, 1, 2048}, {4, 1, 64}, {32, 1, 64}, {1, 512, 0}, {1, 512, 2048},
		} {
			var step model.Step
			for i := range c.spans {
				step.Prefill = append(step.Prefill, model.Span{
					Tokens: make([]int32, c.tokens), Start: c.start, Pages: pagesFrom(32*i, 256), Sample: true,
				})
			}
			b.Run(fmt.Sprintf("%s/%dx%d_from_%d", format, c.spans, c.tokens, c.start), func(b *testing.B) {
				for b.Loop() {
					run(b, backend, step)
				}
				b.ReportMetric(float64(b.N*c.spans*c.tokens)/b.Elapsed().Seconds(), "tokens/s")
			})
		}
		if err := backend.Close(); err != nil {
			b.Fatal(err)
		}
	}
}
