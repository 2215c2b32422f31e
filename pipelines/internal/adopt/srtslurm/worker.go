package srtslurm

import (
	"cmp"
	"slices"
	"strings"

	"assay/internal/credential"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/document"
	"assay/pipelines/internal/adopt/value"
)

// The engines.
const (
	sglang = "sglang"
	vllm   = "vllm"
	trtllm = "trtllm"
)

func (r *recipe) engine() string { return r.Get("backend", "type").Or(sglang) }

// config has the worker's flags, or for TensorRT-LLM its file.
func (r *recipe) config() *document.Node { return r.Get("backend", r.engine()+"_config", "aggregated") }

// flag finds one by any of its names, parted by spaces, with dashes or with underscores.
func (r *recipe) flag(names string) *document.Node {
	for name := range strings.FieldsSeq(names + " " + strings.ReplaceAll(names, "-", "_")) {
		if given := r.config().Get(name); given.IsSet() {
			return given
		}
	}
	return nil
}

// ways gives a degree of parallelism.
func (r *recipe) ways(names string) value.Value { return r.point.fill(r.flag(names).Or("1")) }

const (
	tensorWays = "tensor-parallel-size tp-size tp"
	dataWays   = "data-parallel-size dp-size dp"
)

// cards gives how many the worker uses, and whether it can start on those that the recipe gives it.
func (r *recipe) cards() (cards value.Value, fits bool) {
	cards = value.Compute(r.ways(tensorWays), "*", r.ways("pipeline-parallel-size pp-size pp"))
	// With attention in parallel over the data, SGLang's replicas share the cards of its tensor parallelism.
	shared := r.engine() == sglang && r.flag("enable-dp-attention").Text() == "true"
	if !shared {
		cards = value.Compute(cards, "*", r.ways(dataWays))
	}
	resources := r.Get("resources")
	given := r.point.fill(resources.Get("gpus_per_agg").Or(resources.Get("gpus_per_node").Or("4"))).Float()
	within := r.ways(tensorWays).Float()
	switch {
	case shared && r.ways(dataWays).Float() > within,
		r.engine() != vllm && r.ways("expert-parallel-size ep-size ep moe-expert-parallel-size").Float() > within:
		return cards, false
	case r.dataParallelUnderDynamo():
		return cards, cards.Float() == given // as srtctl demands
	}
	return cards, cards.Float() <= given
}

func (r *recipe) dataParallelUnderDynamo() bool {
	return r.engine() == vllm && r.frontEnd() == dynamo && r.flag("data-parallel-size").IsSet()
}

// mostSettings bounds a map of flags, of environment variables or of a sweep's keys.
const mostSettings = 256

func (r *recipe) settings(of *document.Node) []*document.Node {
	members := of.Members()
	if len(members) > mostSettings || of.IsSet() && !of.IsMap() {
		r.refuse(of, "it must be a map of at most 256 settings")
		return nil
	}
	return slices.DeleteFunc(members, func(n *document.Node) bool { return !n.IsSet() })
}

// flags spells a map as a command's flags, but for some that the launch decides.
// A swept switch joins the server's name.
func (r *recipe) flags(s *campaign.Server, from []*document.Node, except string) (args []value.Value) {
	for _, n := range from {
		name := strings.ReplaceAll(n.Key, "_", "-")
		flag := value.Literal("--" + name)
		switch swept, isSwitch := r.point.switchOf(n); {
		case slices.Contains(strings.Fields(except), name):
		case credential.Named(name) && !n.IsBool():
			r.Campaign.Omit(campaign.LeftOut{
				Where: n.Where(), Text: n.Key, Why: "a key is never copied, so the server starts without it",
			})
		case isSwitch:
			r.omit(n, "srt-slurm would put the word True or False after this flag. It is read as a switch")
			if swept.value.Text() == "true" {
				args, s.Name = append(args, flag), s.Name+"_"+swept.name
			}
		case n.IsBool():
			if n.Text() == "true" {
				args = append(args, flag)
			}
		case n.IsMap():
			r.config().Ignore(n.Key)
			r.omit(n, "srt-slurm would spell this map as Python does. It is passed as JSON")
			args = append(args, flag, r.point.fill(n.Text()))
		default:
			args = append(args, flag)
			for _, item := range n.OneOrMore() {
				args = append(args, r.point.fill(pythonText(item)))
			}
		}
	}
	return args
}

func (r *recipe) workerFlags(s *campaign.Server, except string) []value.Value {
	sorted := slices.SortedFunc(slices.Values(r.settings(r.config())), func(a, b *document.Node) int {
		return cmp.Compare(a.Key, b.Key)
	})
	return r.flags(s, sorted, "served-model-name host port "+except)
}

func (r *recipe) environment(from *document.Node) value.Value {
	env := value.Object()
	for _, n := range r.settings(from) {
		setting := r.point.fill(pythonText(n))
		switch {
		case credential.Named(n.Key):
			setting = campaign.KeyVariable(n.Key)
		case strings.Contains(setting.Text, "{node"):
			r.omit(n, "srt-slurm fills in the node, and assay does not")
		case n.Key == "HF_HUB_CACHE":
			r.omit(n, "var.hub_cache stands for it")
		}
		env = env.With(n.Key, setting)
	}
	return env
}

// worker gives the command that runs the engine. address is where it listens, unless Dynamo finds it.
func (r *recipe) worker(s *campaign.Server, address []value.Value) []value.Value {
	model, served := value.Of(r.Model), words("--served-model-name", r.servedName())
	plane := words("--request-plane", r.requestPlane())
	switch r.engine() + " " + r.frontEnd() {
	case "sglang sglang":
		return words("python3 -m sglang.launch_server --model-path", model, served, address,
			r.workerFlags(s, "model-path nccl-port"))
	case "sglang dynamo":
		return words("python3 -m dynamo.sglang --model-path", model, served, plane,
			r.workerFlags(s, "model-path nccl-port"))
	case "vllm vllm":
		r.Get("backend").Ignore("connector")
		return words("vllm serve", model, served, address, r.workerFlags(s, "connector"))
	case "vllm dynamo":
		return words("python3 -m dynamo.vllm --model", model, served, r.connector(), r.dataParallelism(), plane,
			r.workerFlags(s, "connector data-parallel-size-local data-parallel-start-rank data-parallel-rpc-port "+
				"data-parallel-hybrid-lb"))
	case "trtllm dynamo":
		return words("mpirun -n 1 --oversubscribe --allow-run-as-root python3 -m dynamo.trtllm --model-path", model,
			served, "--extra-engine-args", r.engineFile(s), plane)
	}
	r.refuse(cmp.Or(r.Get("frontend", "type"), r.Get("backend", "type")),
		"adopt does not know the back end "+r.engine()+" behind the front end "+r.frontEnd())
	return nil
}

func (r *recipe) engineFile(s *campaign.Server) value.Value {
	const name = "engine.yaml"
	s.Files = s.Files.With(name, r.point.fill(r.config().YAML()))
	r.omit(r.Get("backend", "type"), "srt-slurm starts a task for each card, under trtllm-llmapi-launch. "+
		"Here one process starts the others")
	return value.Join(value.Raw("self.dir"), value.Literal("/"+name))
}

// connector gives vLLM's flag for moving its cache. A recipe that names none gets NIXL's.
func (r *recipe) connector() []value.Value {
	named := cmp.Or(r.flag("connector"), r.Get("backend", "connector"))
	name := strings.ToLower(named.Text())
	switch {
	case named == nil || name == "nixl":
		return words("--kv-transfer-config", value.Literal(`{"kv_connector": "NixlConnector", "kv_role": "kv_both"}`))
	case strings.HasPrefix(name, "{"):
		return words("--kv-transfer-config", value.Literal(named.Text()))
	case name != "" && name != "null" && name != "none":
		r.omit(named, "the server starts without this connector")
	}
	return nil
}

func (r *recipe) dataParallelism() []value.Value {
	if !r.dataParallelUnderDynamo() {
		return nil
	}
	return words("--data-parallel-size-local", r.ways(dataWays), "--data-parallel-start-rank 0",
		"--data-parallel-address 127.0.0.1 --data-parallel-rpc-port 8400 --data-parallel-hybrid-lb")
}
