package pipelines_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/pipelines"
)

func initialised(t *testing.T, campaign string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new", "folder")
	written, err := pipelines.Init(campaign, dir)
	if err != nil {
		t.Fatal(err)
	}
	onDisk, _ := filepath.Glob(filepath.Join(dir, "*"))
	equal(t, "written", written, onDisk)
	return dir
}

func sendingTime(p *plan.Plan) (total time.Duration) {
	for _, trial := range p.Schedule() {
		one, _ := p.Cells[trial.Cell].Estimate()
		total += one.Std()
	}
	return total
}

func TestEveryCampaignIsTidyAndTheHTTPOnesHaveASmallForm(t *testing.T) {
	for _, campaign := range pipelines.Campaigns() {
		dir := initialised(t, campaign.Name)
		if !strings.HasPrefix(read(filepath.Join(dir, "main.hcl")), "# "+campaign.Summary+"\n") {
			t.Errorf("%s has the summary %q", campaign.Name, campaign.Summary)
		}
		if changed, err := pipelines.Format(dir, false); changed != nil || err != nil {
			t.Errorf("%s is not formatted: %v, %v", campaign.Name, changed, err)
		}
		if !slices.Contains([]string{"demo", "http", "persistent-kernel"}, campaign.Name) {
			continue
		}
		small := load(t, dir, pipelines.Options{VarFiles: []string{filepath.Join(dir, "small.vars.hcl")}})
		for _, p := range []*plan.Plan{small, load(t, dir, pipelines.Options{})} {
			assertSound(t, p)
			equal(t, "a server that the run starts, on any machine", p.Provisions[0].Engine["backend"], "auto")
		}
		if took := sendingTime(small); took > 20*time.Second {
			t.Errorf("the small form of %s sends for %v", campaign.Name, took)
		}
	}
	if took := sendingTime(load(t, initialised(t, "demo"), pipelines.Options{})); took > 35*time.Second {
		t.Errorf("the demo sends for %v", took)
	}
}

func TestThePersistentKernelCampaignHasThePublishedMethod(t *testing.T) {
	p := load(t, initialised(t, "persistent-kernel"), pipelines.Options{})
	equal(t, "paths", each(p.Cells, func(c plan.Cell) string {
		return c.Request.Path.Reveal()
	}), []string{"/health", "/light", "/medium", "/heavy"})
	equal(t, "extracts", each(p.Cells, func(c plan.Cell) int { return len(c.Request.Extract) }), []int{0, 1, 1, 1})
	for _, cell := range p.Cells {
		equal(t, "load", []any{cell.Load, cell.Warmup.Duration}, []any{
			plan.Load{Kind: "closed", Clients: 300, Duration: seconds(20)}, seconds(5),
		})
	}
	grid := p.Provisions[0].Engine
	equal(t, "grid", []string{grid["blocks"], grid["threads"], grid["slots_per_block"], grid["io_threads"]},
		[]string{"32", "128", "8", "30"})
}

func TestTheStarterTurnsToAUsersServerGivenItsURL(t *testing.T) {
	p := load(t, initialised(t, "http"), pipelines.Options{Vars: []string{"url=http://127.0.0.1:9000/"}})
	equal(t, "target", []any{len(p.Provisions), p.Provisions[0].Endpoint.URLs, p.Cells[0].Request.Path.Reveal()},
		[]any{1, []string{"http://127.0.0.1:9000"}, "/"})
}

func TestInitNeverOverwrites(t *testing.T) {
	dir := folder(t, "small.vars.hcl", "mine")
	for _, c := range [][3]string{
		{"demo", dir, "there already"}, {"demo", filepath.Join(dir, "small.vars.hcl"), "cannot be a folder"},
		{"dmeo", dir, `Did you mean "demo"?`},
	} {
		if written, err := pipelines.Init(c[0], c[1]); written != nil || !fault.IsBadInput(err) ||
			!strings.Contains(err.Error(), c[2]) {
			t.Errorf("Init(%s, %s) gave %v, %v", c[0], c[1], written, err)
		}
	}
	entries, _ := os.ReadDir(dir)
	equal(t, "folder", []any{len(entries), read(filepath.Join(dir, "small.vars.hcl"))}, []any{1, "mine"})
}
