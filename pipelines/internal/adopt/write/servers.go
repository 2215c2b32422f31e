package write

import (
	"slices"
	"strings"

	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/value"
)

// provision is a server as it is spelt. The turns of a loop share one.
type provision struct {
	name, kind, comment string
	devices, settings   string
}

func (w *writer) provisionOf(s *campaign.Server) *provision {
	p := &provision{kind: "process", comment: w.comment("From " + s.Where + ".")}
	if s.Cards.IsSet() && (s.Cards.Text != "1" || len(s.Cards.Variables()) > 0) {
		cards := w.scope.Number(s.Cards)
		p.devices = "range(" + cards + ")"
		if len(s.Cards.Variables()) > 0 {
			p.devices = cards + " < 2 ? null : " + p.devices
		}
	}
	var launch string
	if s.Container != nil {
		p.kind, launch = "container", w.container(*s)
	} else {
		launch = lines("command = "+w.command(s.Args), set("env", s.Env, w.scope.Text),
			set("files", s.Files, w.scope.Text))
	}
	completion := ""
	if s.Routed {
		completion = "completion = true"
	}
	p.settings = join("\n\n", launch,
		set("facts", s.Facts, w.scope.Text),
		block("ready", lines("path = "+w.quote(s.Ready), completion, `timeout = "1h"`)))

	i := slices.IndexFunc(w.servers, func(known *provision) bool {
		return known.devices == p.devices && known.settings == p.settings
	})
	if i >= 0 {
		return w.servers[i]
	}
	p.name = w.blockNames.New(strings.ReplaceAll(identifier(w.Mask(s.Name)), "llama_server", "llama-server"))
	w.servers = append(w.servers, p)
	return p
}

func (w *writer) container(s campaign.Server) string {
	c, text := *s.Container, w.scope.Text
	args, entrypoint := s.Args, `entrypoint = ""`
	if c.KeepsEntrypoint {
		args, entrypoint = args[c.Implied:], ""
	}
	list := func(name string, words []value.Value) string {
		if len(words) == 0 {
			return ""
		}
		return name + " = " + w.command(words)
	}
	return lines(set("image", c.Image, text), entrypoint, list("command", args), set("env", s.Env, text),
		set("files", s.Files, text), list("mounts", c.Mounts),
		set("shm_size", c.ShmSize, text), set("ipc", c.IPC, text),
		set("network", c.Network, text), list("options", c.Options))
}

func (p *provision) blocks() []string {
	heading := p.comment + "\n" + `provision "` + p.kind + `" "` + p.name + `"`
	if p.devices == "" {
		return []string{block(heading, p.settings)}
	}
	cards := p.name + "_cards"
	return []string{
		block(`provision "gpu" "`+cards+`"`, "devices = "+p.devices),
		block(heading, "gpu = provision."+cards+"\n"+p.settings),
	}
}

// withoutLoops gives the value of each swept variable in a point: as the source has it, or for a quick check.
func withoutLoops(v value.Value, small bool) value.Value {
	if small {
		return value.Literal(smallValue(v.Variables()[0]))
	}
	return value.Literal(v.Text)
}
