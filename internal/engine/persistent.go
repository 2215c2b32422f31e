package engine

// Persistent describes the engine with the resident kernel.
func Persistent() Kind { return persistent }

var persistent = Kind{
	Name:    "persistent",
	Summary: "an HTTP server whose handlers run as Turing machines in a resident CUDA kernel or in its CPU twin",
	Settings: []Setting{
		backend,
		{Name: "blocks", Type: Int, Default: "32", Min: 1, Max: 4096, Doc: "blocks in the resident grid"},
		{Name: "threads", Type: Int, Default: "128", Min: 1, Max: 1024, Doc: "threads in a block"},
		{
			Name: "slots_per_block", Type: Int, Default: "8", Min: 1, Max: 64,
			Doc: "request slots that each block serves",
		},
		{
			Name: "io_threads", Type: Int, Default: "30", Min: 1, Max: 1024,
			Doc: "host threads that read requests, fill slots and write replies; at most one a CPU",
		},
		{
			Name: "program", Type: ChoiceOrFile, Default: "rule110", Choices: []string{"rule110", "counter", "beaver"},
			Doc: "the Turing machine that handlers run: a built-in one, or a file with a transition table",
		},
		{
			Name: "machines", Type: Int, Default: "4", Min: 1, Max: 4096,
			Doc: "machines in a /light request; /medium runs 8 times as many and /heavy 64",
		},
		{
			Name: "steps", Type: Int, Default: "2000", Min: 1, Max: 1_000_000,
			Doc: "steps that each machine runs, unless it halts first",
		},
	},
}
