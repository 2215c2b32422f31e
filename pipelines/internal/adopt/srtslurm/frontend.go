package srtslurm

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/value"
)

const dynamo = "dynamo"

func (r *recipe) frontEnd() string { return r.Get("frontend", "type").Or(dynamo) }

func (r *recipe) requestPlane() value.Value {
	return value.Literal(r.Get("dynamo", "request_plane").Or("tcp"))
}

var (
	ownAddress = value.Raw("self.address")
	ownPort    = value.Raw("self.port")
)

// server gives the one of the point that is being read, and whether it fits the recipe's cards.
// srt-slurm gives each program a container of the one image. Here they share one.
func (r *recipe) server() (s *campaign.Server, fits bool) {
	s = &campaign.Server{
		Where: cmp.Or(r.Get("backend"), r.Node).Where(), Name: r.engine(), Ready: "/health", Files: value.Object(),
		Model: value.Of(r.Model), Facts: value.Object().With("model", value.Of(r.Model)), Env: value.Object(),
	}
	s.Cards, fits = r.cards()
	if !fits {
		return nil, false
	}
	if r.flag("no-enable-prefix-caching disable-radix-cache").Text() == "true" ||
		r.config().Get("kv_cache_config", "enable_block_reuse").Text() == "false" {
		s.Facts = s.Facts.With("cache", value.String("off"))
	}
	switch r.frontEnd() {
	case dynamo:
		r.behindDynamo(s)
	case sglang:
		r.behindRouter(s)
	default:
		s.Args = r.worker(s, words("--host", ownAddress, "--port", ownPort))
		r.Ignore(dynamo)
	}
	s.Env = s.Env.Merge(r.environment(r.Get("backend", "aggregated_environment"))).
		Merge(r.environment(r.Get("environment")))
	s.RunAsJob(r.image)
	return s, true
}

const startDynamosServices = `type etcd nats-server || exit
etcd --data-dir /tmp/etcd &
nats-server -js -sd /tmp/nats -a 127.0.0.1 &
for port in 2379 4222; do
  until (: </dev/tcp/127.0.0.1/$port) 2>/dev/null; do sleep 1; done
done
`

func (r *recipe) behindDynamo(s *campaign.Server) {
	s.Env = s.Env.With("DYN_REQUEST_PLANE", r.requestPlane()).
		With("DYN_LOG", value.String("info,dynamo_runtime::pipeline::network::ingress::push_handler=warn"))
	if plane := r.Get(dynamo, "event_plane"); plane.IsSet() {
		s.Env = s.Env.With("DYN_EVENT_PLANE", value.String(plane.Text()))
	}
	if r.Get(dynamo, "install").Or("true") == "true" {
		r.omit(cmp.Or(r.Get(dynamo), r.Get("model", "container")), "srt-slurm installs Dynamo in the container, "+
			"and assay does not. Set var.image to one that has it, with etcd and nats-server")
	}
	r.Get(dynamo).Ignore("version wheel hash top_of_tree")
	r.behind(s, startDynamosServices,
		words("python3 -m dynamo.frontend --http-host", ownAddress, "--http-port", ownPort),
		r.worker(s, nil))
}

func (r *recipe) behindRouter(s *campaign.Server) {
	const port = "6100"
	scheme := "http"
	if r.flag("grpc-mode").Text() == "true" {
		scheme = "grpc"
	}
	r.Ignore(dynamo)
	r.behind(s, "", words("python -m sglang_router.launch_router --worker-urls", scheme+"://127.0.0.1:"+port,
		"--host", ownAddress, "--port", ownPort), r.worker(s, words("--host 127.0.0.1 --port", port)))
}

// behind has a script start a front end and the worker, which is its arguments. It ends when any program does.
func (r *recipe) behind(s *campaign.Server, services string, frontEnd, worker []value.Value) {
	script := []value.Value{value.Literal(services)}
	for _, word := range frontEnd {
		script = append(script, word, value.Literal(" "))
	}
	for _, word := range r.flags(s, r.settings(r.Get("frontend", "args")), "") {
		quoted, err := syntax.Quote(word.Pin(), syntax.LangBash)
		if err != nil {
			r.refuse(r.Get("frontend", "args"), "a command cannot have these arguments")
		}
		script = append(script, value.Literal(quoted+" "))
	}
	script = append(script, value.Literal(strings.Join([]string{"&", `"$@" &`, "wait -n", ""}, "\n")))
	if env := r.Get("frontend", "env"); env.IsSet() {
		s.Env = s.Env.Merge(r.environment(env))
		r.omit(env, "the worker gets these too, since it shares the front end's container")
	}
	const name = "start.sh"
	s.Files, s.Routed = s.Files.With(name, value.Join(script...)), true
	s.Args = words("bash", value.Join(value.Raw("self.dir"), value.Literal("/"+name)), worker)
}
