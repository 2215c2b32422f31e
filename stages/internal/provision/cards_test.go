//go:build linux && cgo

package provision

import (
	"os"
	"strings"
	"testing"
	"time"

	"assay/internal/fault"
	"assay/internal/nvmltest"
	"assay/internal/plan"
	"assay/stages/internal/provision/gpu"
	"assay/stages/internal/provision/process"
	"assay/stages/internal/provision/secret"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "supervise" {
		os.Exit(process.Supervise(os.Args[2:]))
	}
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		serveForSuite(os.Args[2:])
	}
	m.Run()
}

// onSecondCard has a tool load a server that was given the second of the machine's cards.
func onSecondCard(serverEnv, toolEnv map[string]plan.Text) (*plan.Plan, Part) {
	p := &plan.Plan{
		Provisions: []plan.Provision{
			{Name: "card", GPU: &plan.GPU{Devices: []string{"1"}}},
			{Name: "server", Needs: []int{0}, Process: &plan.Process{Env: serverEnv}},
		},
		Cells: []plan.Cell{{
			Provisions: []int{0, 1},
			Request:    plan.Request{Timeout: plan.Duration(time.Minute), Command: &plan.Command{Env: toolEnv}},
		}},
	}
	return p, Part{plan.Local, p.Placements()}
}

func TestAnEnvCannotMoveWorkToACardThatIsNotWatched(t *testing.T) {
	doubles := nvmltest.Load(t, 2).Cards
	for list, refused := range map[string]bool{
		"": false, "-1": false, "1": false, doubles[1].UUID(): false, "0": true, "1,0": true, doubles[0].UUID(): true,
	} {
		env := map[string]plan.Text{gpu.CardsVariable: plan.NewText(list)}
		for _, envs := range [][2]map[string]plan.Text{{env, nil}, {nil, env}} {
			cards, err := OpenCards(onSecondCard(envs[0], envs[1]))
			if err == nil {
				err = cards.Close()
			}
			if (err != nil) != refused ||
				refused && (!fault.IsBadInput(err) || !strings.Contains(err.Error(), doubles[0].UUID())) {
				t.Errorf("%v: got %v", envs, err)
			}
		}
	}
}

func TestAToolSeesOnlyTheCardsThatAreWatched(t *testing.T) {
	nvmltest.Load(t, 2)
	p, part := onSecondCard(nil, nil)
	cards, err := OpenCards(p, part)
	if err != nil {
		t.Fatal(err)
	}
	defer cards.Close()
	pool := &Pool{
		Cards: cards, Executor: &Executor{
			Plan: p, Supervisor: []string{os.Args[0], "supervise"}, Scrubber: secret.For(p),
		},
	}
	check := []string{
		"sh", "-c", `echo "$CUDA_VISIBLE_DEVICES"; test "$CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER" = "1 PCI_BUS_ID"`,
	}
	if err := pool.RunTool(t.Context(), &p.Cells[0], check, nil, nil, func() error { return nil }); err != nil {
		t.Error(err)
	}
}

func TestWhereTheDriverHidesWhoIsOnACardOnlyAnEmptyOneIsRuledOut(t *testing.T) {
	mine, other := new(gpu.Card), new(gpu.Card)
	for name, c := range map[string]struct {
		seen            whereabouts
		settled, astray bool
	}{
		"nothing to go by":        {whereabouts{shown: []*gpu.Card{mine}}, false, false},
		"both are busy":           {whereabouts{busy: []*gpu.Card{other, mine}}, true, false},
		"only another is busy":    {whereabouts{busy: []*gpu.Card{other}}, false, true},
		"it is shown another":     {whereabouts{shown: []*gpu.Card{mine, other}, busy: []*gpu.Card{mine}}, true, true},
		"the driver knows better": {whereabouts{shown: []*gpu.Card{other}, listed: []*gpu.Card{mine}}, true, false},
	} {
		if settled, astray := c.seen.judge("s", []*gpu.Card{mine}); settled != c.settled ||
			(astray != nil) != c.astray {
			t.Errorf("%s: got %v, %v", name, settled, astray)
		}
	}
}
