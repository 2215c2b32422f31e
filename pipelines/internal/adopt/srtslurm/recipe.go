// Package srtslurm reads the recipes of NVIDIA's srt-slurm that run on one node. It follows what srtctl would launch:
// a worker, the front end before it, and sa-bench.
package srtslurm

import (
	"fmt"
	"regexp"
	"strings"

	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/document"
	"assay/pipelines/internal/adopt/value"
)

// Recognises reports whether a document is a recipe.
func Recognises(root *document.Node) bool {
	if base := root.Get("base"); base.IsMap() {
		root = base
	}
	return root.Get("model").IsMap() && (root.Get("resources").IsMap() || root.Get("backend").IsMap())
}

// Campaigns gives one for a recipe, or one for each of its overrides. name is for a recipe that has none.
func Campaigns(name string, root *document.Node) (all []*campaign.Campaign, err error) {
	left := budget(maxWork)
	variants, err := variantsOf(name, root, &left)
	if err != nil {
		return nil, err
	}
	for _, v := range variants {
		r := &recipe{Node: v.Node, Campaign: &campaign.Campaign{Name: v.name}}
		if err := r.read(&left); err != nil {
			return nil, err
		}
		if r.Refused != nil {
			r.Campaign = campaign.Refuse(r.Name, *r.Refused)
		}
		all = append(all, r.Campaign)
	}
	return all, nil
}

// recipe is one on its way to being a campaign.
type recipe struct {
	*document.Node
	*campaign.Campaign
	image string
	point point // that is being read
}

func (r *recipe) omit(n *document.Node, why string) { r.Campaign.Omit(n.Omit(why)) }

// refuse keeps the first cause.
func (r *recipe) refuse(n *document.Node, why string) {
	if r.Refused == nil {
		r.Refused = new(n.Omit(why))
	}
}

func (r *recipe) read(left *budget) error {
	r.checkShape()
	if r.Refused != nil {
		return nil
	}
	r.readModel()
	points, err := r.points(left)
	if err != nil {
		return err
	}
	var unfit []string
	for _, r.point = range points {
		server, fits := r.server()
		if !fits {
			unfit = append(unfit, r.point.String())
			continue
		}
		for _, load := range r.loads() {
			if err := left.spend(r.Size()); err != nil {
				return err
			}
			r.Runs = append(r.Runs, campaign.Run{Server: server, Load: load})
		}
	}
	if len(r.Runs) == 0 {
		r.refuse(r.Get("resources"), "its parallelism does not fit these cards")
	}
	if unfit != nil {
		r.Campaign.Omit(campaign.LeftOut{
			Where: r.Get("sweep").Where(), Text: strings.Join(unfit, "; "),
			Why: fmt.Sprintf("at %d of the sweep's %d points the parallelism does not fit the recipe's cards, "+
				"so the server would not start", len(unfit), len(points)),
		})
	}
	r.omitTheRest()
	return nil
}

// checkShape refuses all but one worker on one node under sa-bench.
func (r *recipe) checkShape() {
	resources := r.Get("resources")
	nodes := 0.0
	for _, key := range []string{"prefill_nodes", "decode_nodes", "agg_nodes"} {
		nodes += value.Literal(resources.Get(key).Or("0")).Float()
	}
	switch benchmark := r.Get("benchmark", "type"); {
	case !(nodes <= 1):
		r.refuse(resources, "its servers span several nodes")
	case r.Get("infra", "etcd_nats_dedicated_node").Text() == "true":
		r.refuse(r.Get("infra"), "its servers span several nodes, since etcd and NATS have their own")
	case resources.Get("prefill_nodes").IsSet() || resources.Get("decode_nodes").IsSet():
		r.refuse(resources, "it has separate workers for prefill and decode, which adopt cannot express yet")
	case resources.Get("agg_workers").Or("1") != "1":
		r.refuse(resources.Get("agg_workers"), "adopt cannot express several workers behind one front end yet")
	case benchmark.Text() != "sa-bench":
		r.refuse(r.Get("benchmark"), "its benchmark is not sa-bench, the one that adopt reads")
	case !r.Get("model", "path").IsScalar() || !r.Get("model", "container").IsScalar():
		r.refuse(r.Get("model"), "it needs a path and a container")
	}
}

// imageName matches what a registry may have, and neither a file nor an alias of the author's cluster.
var imageName = regexp.MustCompile(`^\w[\w.-]*[/:#][\w./:@#-]+$`)

func (r *recipe) readModel() {
	path, container := r.Get("model", "path"), r.Get("model", "container")
	if strings.Contains(path.Text(), "{") {
		r.refuse(path, "a pipeline has one model, and this one is swept")
	}
	model, onHub := strings.CutPrefix(path.Text(), "hf:")
	if !onHub {
		model = r.Get("identity", "model", "repo").Or(model)
		r.omit(path, "it is a folder or an alias on the author's cluster, so var.model stands for it")
	}
	r.Model = &value.Variable{Name: "model", Default: model}
	if revision := r.Get("identity", "model", "revision"); revision.IsSet() {
		r.omit(revision, "srt-slurm only checks it. The server loads the model's latest revision, as it does there")
	}

	r.image = container.Text()
	if !imageName.MatchString(r.image) || strings.HasSuffix(r.image, ".sqsh") {
		r.image = r.Get("identity", "container", "image").Text()
		r.omit(container, "it is no image of a registry, so var.image stands for it")
	}
}

// servedName is what the server calls the model.
func (r *recipe) servedName() value.Value {
	path := r.Get("model", "path").Text()
	name := strings.TrimPrefix(path[strings.LastIndex(path, "/")+1:], "hf:")
	if r.engine() != trtllm {
		name = r.flag("served-model-name").Or(name)
	}
	if name == r.Model.Default {
		return value.Of(r.Model)
	}
	return value.String(name)
}

func (r *recipe) omitTheRest() {
	if setup := r.Get("setup_script"); setup.IsSet() {
		r.omit(setup, "srt-slurm runs it in the container before the server, and assay does not")
	}
	// These are for the scheduler and for labels, or matter only on several nodes.
	r.Ignore("name identity slurm sbatch_directives health_check")
	r.Get("model").Ignore("precision")
	r.Get("resources").Ignore("gpu_type gpus_per_node")
	r.Get("frontend").Ignore("enable_multiple_frontends num_additional_frontends nginx_container")
	r.Campaign.Omit(r.Unread("adopt does not follow this setting")...)
}
