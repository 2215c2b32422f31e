package compile

import (
	"slices"
	"testing"

	"assay/internal/plan"
)

func TestEveryKindOfLoadThatAssaySendsHasABlock(t *testing.T) {
	for _, name := range plan.LoadKinds() {
		hasBlock := slices.ContainsFunc(loadKinds, func(kind loadKind) bool { return kind.name == name })
		if external := (plan.Load{Kind: name}).External(); hasBlock == external {
			t.Errorf("%s: has a block is %v, and external is %v", name, hasBlock, external)
		}
	}
}
