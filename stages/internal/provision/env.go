package provision

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/stages/internal/provision/gpu"
)

// Environ is this process's environment less the pipeline's variables, for which a child has no use.
// Some of them are secrets.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "ASSAY_VAR_") })
}

func setEnv(env []string, name, value string) []string {
	env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}

// checkEnvs refuses a server or a tool whose env sends it to a card that is not watched.
// An idle card would pass for the one at work.
func (c *Cards) checkEnvs() error {
	for i := range c.plan.Cells {
		cell := &c.plan.Cells[i]
		for _, index := range cell.Provisions {
			if provision := &c.plan.Provisions[index]; c.part.Has(i, index) {
				if err := c.checkEnv(provision.Program().Env, cell); err != nil {
					return fmt.Errorf("provision %q: %w", provision.Name, err)
				}
			}
		}
		if tool := cell.Request.Command; tool != nil && c.part.Generates(i) {
			if err := c.checkEnv(tool.Env, cell); err != nil {
				return fmt.Errorf("measure %q: %w", cell.Measure, err)
			}
		}
	}
	return nil
}

func (c *Cards) checkEnv(env map[string]plan.Text, cell *plan.Cell) error {
	watched := c.watched(cell)
	if len(watched) == 0 || len(env) == 0 {
		return nil
	}
	shown, err := c.driver.Visible(env[gpu.CardsVariable].Reveal(), orderUnder(env))
	if err != nil {
		return fmt.Errorf("its env sets %s: %w", gpu.CardsVariable, err)
	}
	for _, card := range shown {
		if !slices.Contains(watched, card) {
			return fault.BadInputf(`its env sets %s to show %s, which the run does not watch; %s instead`,
				gpu.CardsVariable, card.UUID(), nameTheCards)
		}
	}
	return nil
}

// orderUnder is how a child with its own env counts cards.
func orderUnder(own map[string]plan.Text) string {
	if order, set := own[gpu.OrderVariable]; set {
		return order.Reveal()
	}
	return gpu.BusOrder
}

// show shows a child exactly these cards, if there are any. The child's own env is to be set afterwards.
func (c *Cards) show(env []string, cards []*gpu.Card, own map[string]plan.Text) []string {
	if len(cards) == 0 {
		return env
	}
	env = setEnv(env, gpu.OrderVariable, gpu.BusOrder)
	return setEnv(env, gpu.CardsVariable, c.driver.List(cards, orderUnder(own)))
}
