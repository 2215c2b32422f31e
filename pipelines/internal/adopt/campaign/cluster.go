package campaign

import (
	"strings"

	"assay/pipelines/internal/adopt/value"
)

// RunAsJob puts a server in a container as a cluster's job has it: on the machine's network and shared memory, and
// with a cache of models that outlasts it.
// The image may be unknown, or spelt for enroot, with # after its registry.
func (s *Server) RunAsJob(image string) {
	named := &value.Variable{Name: "image", Default: strings.Replace(image, "#", "/", 1), Unknown: image == ""}
	const inside = "/hub_cache"
	cache := value.Of(&value.Variable{Name: "hub_cache", Default: "~/.cache/huggingface/hub", Site: true})
	s.Container = &Container{
		Image: value.Of(named), IPC: value.String("host"), Network: value.String("host"),
		Mounts: []value.Value{value.Join(cache, value.Literal(":"+inside))},
	}
	s.Env = s.Env.With("HF_HUB_CACHE", value.String(inside)).With("HF_TOKEN", KeyVariable("HF_TOKEN"))
}

// KeyVariable stands for a key in a container's environment, which inherits nothing from the run's.
func KeyVariable(name string) value.Value { return value.Of(&value.Variable{Name: name, Secret: true}) }
