package describe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/engine"
	"assay/internal/plan"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// Provisions gives a fact for each provision block. Where a sweep changes its settings, every value is named.
func Provisions(p *plan.Plan) doc.Facts {
	variants := map[string][]*plan.Provision{}
	var names []string
	for i := range p.Provisions {
		provision := &p.Provisions[i]
		variants[provision.Name] = append(variants[provision.Name], provision)
		names = append(names, provision.Name)
	}
	return format.Map(format.Distinct(names), func(name string) doc.Fact {
		if variants[name][0].Kind == plan.KindImported {
			return doc.Fact{Label: name, Lines: imported(p, name)}
		}
		return variantsOf(p, variants[name]...)
	})
}

// variantsOf describes some evaluations of one provision block.
func variantsOf(p *plan.Plan, variants ...*plan.Provision) doc.Fact {
	lines := Each(variants, provision)
	if variants[0].BuiltIn() {
		lines = []doc.Text{builtIn(variants)}
	}
	return doc.Fact{
		Label: variants[0].Name,
		Lines: append(lines, Each(variants, func(v *plan.Provision) doc.Text { return deployment(p, v) })...),
	}
}

// imported gives what the result files of a target state, apart from the keys that name each cell.
func imported(p *plan.Plan, target string) (lines []doc.Text) {
	for i := range p.Cells {
		if cell := &p.Cells[i]; cell.Target == target {
			facts := maps.Clone(p.Target(cell).Facts)
			maps.DeleteFunc(facts, func(key, _ string) bool { return cell.Params[key] != nil })
			lines = append(lines, doc.Line("The results in ", doc.Code(cell.Measure), " state ", Settings(facts), "."))
		}
	}
	return format.DistinctTexts(lines)
}

func builtIn(variants []*plan.Provision) doc.Text {
	settings := format.Map(slices.Sorted(maps.Keys(variants[0].Engine)), func(name string) doc.Text {
		values := format.Map(variants, func(v *plan.Provision) string { return v.Engine[name] })
		return doc.Line(doc.Code(name), " = ", format.List("or", values))
	})
	summary := ""
	if kind, ok := engine.Lookup(variants[0].Kind); ok {
		summary = ", " + kind.Summary
	}
	return doc.Line("The built-in ", doc.Code(variants[0].Kind), " engine", summary, ". Settings: ",
		doc.Join(", ", settings...), ".")
}

func provision(p *plan.Provision) doc.Text {
	switch {
	case p.Process != nil:
		text := doc.Line("The process ", doc.Code(Command(p.Process.Command)))
		if p.Container != nil {
			text = doc.Line("The container ", doc.Code(format.Shell(ContainerCommand(p, "")...)))
		}
		if len(p.Process.Files) > 0 {
			text = doc.Line(text, ", given ", Codes(slices.Sorted(maps.Keys(p.Process.Files))))
		}
		return doc.Join(", with ", text, pairs(p.Process.Env, "="))
	case p.Endpoint != nil:
		text := doc.Line("A server that is already up, at ", Codes(p.Endpoint.URLs))
		if p.Endpoint.CAFile != "" {
			text = doc.Line(text, ", trusting ", doc.Code(p.Endpoint.CAFile))
		}
		return doc.Join(", with ", text, pairs(p.Endpoint.Headers, ": "))
	case p.GPU != nil:
		return doc.Line(gpu(p.GPU))
	}
	return doc.Line(p.Kind)
}

// ContainerCommand spells a container's settings as a `docker run`, which readers know. It has the digest, if one is
// given, but not what only the run chooses: the name, the port and the cards.
func ContainerCommand(p *plan.Provision, digest string) []string {
	c := p.Container
	words := append([]string{cmp.Or(c.Runtime, "docker"), "run"}, c.Options...)
	if c.HostNetwork {
		words = append(words, "--network=host")
	}
	if c.HostIPC {
		words = append(words, "--ipc=host")
	}
	if c.ShmSize != "" {
		words = append(words, "--shm-size="+c.ShmSize)
	}
	for _, mount := range c.Mounts {
		words = append(words, "--volume="+mount)
	}
	if c.Entrypoint != nil {
		words = append(words, "--entrypoint="+*c.Entrypoint)
	}
	image := c.Image
	if digest != "" {
		name, _, _ := strings.Cut(image, "@")
		image = name + "@" + digest
	}
	return slices.Concat(words, []string{image}, format.Map(p.Process.Command, plan.Text.String))
}

func gpu(g *plan.GPU) string {
	text := "The first visible GPU"
	if len(g.Devices) > 0 {
		text = "GPU " + strings.Join(g.Devices, ", ")
	}
	if g.LockSMMHz > 0 {
		text += fmt.Sprintf(", with a lock of the SM clock at %s MHz requested", format.Whole(g.LockSMMHz))
	} else {
		text += ", with its clock left free"
	}
	if g.Solo {
		text += ", checked for other processes in every window"
	}
	return text + "."
}

func deployment(p *plan.Plan, v *plan.Provision) doc.Text {
	var parts []doc.Text
	if v.Host != "" {
		parts = append(parts, doc.Line("On the host ", doc.Code(v.Host), "."))
	}
	switch {
	case v.Container == nil:
	case p.PyxisHost(v) != nil:
		parts = append(parts, doc.Line("It runs through pyxis, on the node’s own network."))
	case !v.Container.HostNetwork:
		parts = append(parts, doc.Line("Its port is published, so times include the runtime’s forwarding."))
	}
	if v.Replicas > 1 {
		parts = append(parts, doc.Line(format.Count(v.Replicas, "replica"), "."))
	}
	if len(v.Needs) > 0 {
		parts = append(parts,
			doc.Line("Uses ", Codes(format.Map(v.Needs, func(i int) string { return p.Provisions[i].Name })), "."))
	}
	if v.Ready.Completion {
		parts = append(parts, doc.Line("It is ready once ",
			doc.Join(" answers and ", doc.Line(doc.Code(v.Ready.Path)), doc.Line("it has generated a token")), "."))
	}
	if len(v.Facts) > 0 {
		parts = append(parts, doc.Line("Stated by the author: ", Settings(v.Facts), "."))
	}
	return doc.Join(" ", parts...)
}

// Settings spells a map in the order of its keys.
func Settings(values map[string]string) string {
	return strings.Join(format.Map(slices.Sorted(maps.Keys(values)), func(key string) string {
		return key + " = " + values[key]
	}), ", ")
}

// Codes lists every word as typed.
func Codes(words []string) doc.Text {
	return doc.Join(", ", format.Map(words, func(word string) doc.Text { return doc.Line(doc.Code(word)) })...)
}

// Command spells a command for a shell, with the names of sensitive variables in place of their values.
func Command(words []plan.Text) string {
	return format.Shell(format.Map(words, plan.Text.String)...)
}

// Variables gives each variable's value and where it came from.
func Variables(p *plan.Plan) doc.Fact {
	return doc.Fact{Label: "Variables",
		Lines: []doc.Text{doc.Join(", ", format.Map(p.Variables, func(v plan.Variable) doc.Text {
			if v.Sensitive {
				return doc.Line(doc.Code(v.Name), " (sensitive)")
			}
			text := doc.Line(doc.Code(v.Name), " = ", format.Shorten(plan.FormatValue(v.Value), longestBody))
			if v.Given {
				return doc.Line(text, " (given)")
			}
			return text
		})...)}}
}
