package describe

import (
	"testing"

	"assay/internal/plan"
)

func TestEveryKindOfLoadHasWords(t *testing.T) {
	for _, kind := range plan.LoadKinds() {
		if loadWords[kind] == nil {
			t.Errorf("loadWords lacks %q", kind)
		}
	}
	if lines := loads([]*plan.Cell{{Load: plan.Load{Kind: "of a later release"}}}); len(lines) != 1 {
		t.Errorf("an unknown kind is described as %v", lines)
	}
}
