package decoder

import (
	"strings"
	"testing"

	"assay/engines/internal/decoder/cpu"
	"assay/engines/internal/decoder/model"
	"assay/internal/engine"
	"assay/internal/fault"
)

func limitsFor(t *testing.T, shape string, given engine.Values) (m *model.Model, limits model.Limits, minPages int) {
	t.Helper()
	m, err := model.Synthetic(shape)
	if err != nil {
		t.Fatal(err)
	}
	settings, err := engine.Decoder().Resolve(given)
	if err != nil {
		t.Fatal(err)
	}
	limits, minPages = limitsOf(m, settings)
	return m, limits, minPages
}

func TestAModelThatDoesNotFitIsRefusedWithTheSizes(t *testing.T) {
	m, limits, minPages := limitsFor(t, "gemma3-27b", nil)
	_, err := cpu.Fit(m, limits, minPages, 32<<30)
	// 27.0 billion weights of two bytes, and 8192 positions of 62 layers of 16 keys and values of 128 halves.
	const want = "32.0 GiB: it needs 50.3 GiB of f16 weights, and 3.9 GiB for a KV cache of 8192 tokens"
	if !fault.IsBadInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestOnlyACacheOfNoGivenSizeShrinksToFit(t *testing.T) {
	for _, c := range []struct {
		kvTokens    string
		room, pages int64
	}{{"0", 1000, 40}, {"0", 50, 25}, {"0", 12, 10}, {"0", 9, 0}, {"640", 50, 40}, {"640", 39, 0}} {
		m, limits, minPages := limitsFor(t, "tiny",
			engine.Values{"context": "160", "max_batch": "4", "kv_tokens": c.kvTokens})
		pages, err := cpu.Fit(m, limits, minPages, m.WeightBytes(limits.Format)+c.room*m.PageBytes())
		if int64(pages) != c.pages || (err != nil) != (c.pages == 0) {
			t.Errorf("%+v: %d pages, %v", c, pages, err)
		}
	}
}
