package method

import (
	"testing"
	"time"

	"assay/internal/plan"
)

func command(words ...string) (texts []plan.Text) {
	for _, word := range words {
		texts = append(texts, plan.NewText(word))
	}
	return texts
}

func TestACellsMethodIsWhatItDoesAndThenWhatIsStated(t *testing.T) {
	closed := plan.Load{Kind: plan.LoadClosed, Clients: 8, Requests: 100}
	open := plan.Load{Kind: plan.LoadOpen, Rate: 0.1, MaxInFlight: 64, Duration: plan.Duration(30 * time.Second)}
	external := plan.Load{Kind: plan.LoadExternal}
	stating := func(facts map[string]string) plan.Provision { return plan.Provision{Facts: facts} }
	for name, c := range map[string]struct {
		cell    plan.Cell
		servers []plan.Provision
		want    plan.Method // nil for a key that must be unstated
	}{
		"assay's own load": {
			cell: plan.Cell{Load: closed},
			want: plan.Method{"tool": "assay", "load": "closed", "clients": 8.0, "requests": 100.0, "n": 3.0,
				"warmup": "none", "timed_at": "client", "duration": nil},
		},
		"a rate for a time states no count, and the cap stands for clients": {
			cell: plan.Cell{Load: open},
			want: plan.Method{"requests": nil, "clients": 64.0, "duration": "30s"},
		},
		"facts overrule what is assumed, and not what is done": {
			cell: plan.Cell{Load: closed},
			servers: []plan.Provision{stating(map[string]string{
				"warmup": "at start-up", "timed_at": "server", "clients": "2", "gpus": "4", "solo": "true",
				"rack": "7"})},
			want: plan.Method{
				"warmup": "at start-up", "timed_at": "server", "clients": 8.0, "gpus": 4.0, "solo": true, "rack": "7",
			},
		},
		"a proxy has the model behind it, but not the version": {
			cell:    plan.Cell{Load: closed},
			servers: []plan.Provision{stating(map[string]string{"model": "m", "version": "1"}), {}},
			want:    plan.Method{"model": "m", "version": nil},
		},
		"a warm-up is given by its length, whatever its name": {
			cell: plan.Cell{Load: closed, Warmup: &plan.Warmup{Name: "none", Requests: 5}},
			want: plan.Method{"warmup": "5 requests"},
		},
		"wrk's command line": {
			cell: plan.Cell{
				Load: external, Request: plan.Request{Command: &plan.Command{Command: command("/bin/wrk", "-c", "1k")}},
			},
			want: plan.Method{"tool": "wrk", "clients": 1000.0, "threads": 2.0, "warmup": "none", "load": nil},
		},
		"another tool may warm up by itself": {
			cell: plan.Cell{Load: external, Request: plan.Request{Tool: "vllm"}},
			want: plan.Method{"tool": "vllm", "warmup": nil, "timed_at": nil},
		},
		"drawn lengths, and a flag that turns the cache off": {
			cell: plan.Cell{
				Load: closed, Request: plan.Request{OpenAI: &plan.OpenAI{InputTokens: plan.Length{Min: 10, Max: 30}}},
			},
			servers: []plan.Provision{{Process: &plan.Process{Command: command("vllm", "--no-enable-prefix-caching")}}},
			want: plan.Method{
				"input_tokens": 20.0, "output_tokens": nil, "shared_prefix_tokens": 0.0, "cache": "off",
			},
		},
	} {
		p := &plan.Plan{Measures: []plan.Measure{{Repeats: 3}}, Provisions: c.servers}
		if c.servers == nil {
			p.Provisions = []plan.Provision{{}}
		}
		for i := range p.Provisions {
			c.cell.Provisions = append(c.cell.Provisions, i)
		}
		got := Of(p, &c.cell)
		for key, want := range c.want {
			if got[key] != want {
				t.Errorf("%s: %s is %#v, and should be %#v", name, key, got[key], want)
			}
		}
	}
}
