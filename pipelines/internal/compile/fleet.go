package compile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

// MaxProvisions bounds the provisions that one cell needs.
const MaxProvisions = 64

// fleet gathers the provisions of one cell, each evaluated at the cell's sweep point.
type fleet struct {
	c       *compiler
	scope   scope
	index   map[*schema.Block]int // into Plan.Provisions
	order   []int                 // each after what it needs
	pending []string              // the provisions being evaluated, outermost first

	target *schema.Block
	rivals []*schema.Block // the measure's targets
}

func (c *compiler) newFleet(p point, cell string) *fleet {
	return &fleet{c: c, scope: c.serverScope(p, cell), index: map[*schema.Block]int{}}
}

func (c *compiler) serverScope(p point, cell string) scope {
	s := c.global.withShape("sweep", p.value, c.anySweep)
	s.cell = cell
	return s
}

func (f *fleet) setTarget(target *schema.Block, m *measure) {
	f.target, f.rivals = target, m.targets
	f.add(target, target.At)
}

// add evaluates a provision and all that it needs. It gives -1 if a mistake prevents that.
func (f *fleet) add(block *schema.Block, neededAt hcl.Range) int {
	if index, done := f.index[block]; done {
		return index
	}
	if i := slices.Index(f.pending, block.Name); i >= 0 {
		f.c.problems.Add(neededAt, "Cycle", "These provisions wait for each other to start: %s -> %s.",
			strings.Join(f.pending[i:], " -> "), block.Name)
		return -1
	}
	if len(f.pending)+len(f.index) >= MaxProvisions {
		f.c.problems.Add(f.c.root.At, "Too many provisions", "One cell needs more than the limit of %d provisions.",
			MaxProvisions)
		return -1
	}
	if block.Spec == nil {
		return -1
	}
	f.pending = append(f.pending, block.Name)
	provision := f.compileProvision(block)
	f.pending = f.pending[:len(f.pending)-1]
	f.checkPort(&provision, block)
	f.index[block] = f.c.share(provision)
	f.order = append(f.order, f.index[block])
	return f.index[block]
}

// addBeside adds a server that a warm-up or a scrape names.
func (f *fleet) addBeside(block *schema.Block, s settings, setting string) {
	if _, present := f.index[block]; present {
		return
	}
	if slices.Contains(f.rivals, block) {
		s.fail(setting, "names %q, which is not running in %s: one target runs at a time", block.Name, f.scope.cell)
		return
	}
	index := f.add(block, s.at(setting))
	if target, known := f.index[f.target]; known && index >= 0 && f.dependsOn(index, target) {
		s.fail(setting, "names %q, which needs the target and so cannot start before it", block.Name)
	}
}

func (f *fleet) dependsOn(index, other int) bool {
	dependents := map[int]bool{other: true}
	for _, i := range f.order {
		dependents[i] = dependents[i] ||
			slices.ContainsFunc(f.c.plan.Provisions[i].Needs, func(need int) bool { return dependents[need] })
	}
	return dependents[index]
}

func (f *fleet) checkPort(provision *plan.Provision, block *schema.Block) {
	port := provision.FixedPort()
	if port == 0 {
		return
	}
	for _, index := range f.order {
		if other := f.c.plan.Provisions[index]; other.Host == provision.Host && other.FixedPort() == port {
			f.c.noSettings(block).fail("port", "is also that of %q, which runs at the same time", other.Name)
		}
	}
}

// inOrder lists the provisions with the target last.
func (f *fleet) inOrder() []int {
	target, known := f.index[f.target]
	if !known {
		return f.order
	}
	return append(slices.DeleteFunc(f.order, func(index int) bool { return index == target }), target)
}

// share gives the index of an equal provision, adding it to the plan if there is none.
func (c *compiler) share(provision plan.Provision) int {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(provision) // plain data, into a hash
	// The JSON hides what is sensitive, and two evaluations may differ only there.
	for _, texts := range textsOf(&provision) {
		for _, text := range texts {
			fmt.Fprintf(hash, "%q", text.Reveal())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(provision.Secrets)) {
		fmt.Fprintf(hash, "%q", provision.Secrets[name].Reveal())
	}
	identity := [32]byte(hash.Sum(nil))
	if _, known := c.provisioned[identity]; !known {
		c.provisioned[identity] = len(c.plan.Provisions)
		c.plan.Provisions = append(c.plan.Provisions, provision)
	}
	return c.provisioned[identity]
}
