package audit

import (
	"maps"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/reports/internal/format"
	"assay/reports/internal/method"
)

const (
	whyLocal = "Another machine is unlikely to have it, so a rerun there cannot start."
	fixLocal = "Take it from a variable with site = true. For a finished run, use assay rerun --replace OLD=NEW."
)

var (
	typedPath    = concern{"A path of the author's machine is typed into a command.", whyLocal, fixLocal}
	typedAddress = concern{"An address of the author's network is typed into the pipeline.", whyLocal, fixLocal}

	everywhere = regexp.MustCompile(`^/(usr/)?s?bin/`)
	// An argument that starts with a slash may be a route, so only these folders are taken for paths.
	ownFolder = regexp.MustCompile(`(?:^|[\s=,:'"])` +
		`(/(?:home|Users|root|opt|mnt|srv|scratch|data|workspace)/[^\s,;:'"]+)`)
)

func localPath(m *model, h *hits) {
	for _, a := range m.arms {
		if len(a.localPaths) > 0 {
			h.onArm(a, Warning, typedPath, "%s", format.List("and", a.localPaths))
		}
		if len(a.localHosts) > 0 {
			h.onArm(a, Note, typedAddress, "%s", format.List("and", a.localHosts))
		}
	}
}

// addLocal finds what only the author's site has, and no variable can change.
func (a *arm) addLocal(p *plan.Plan, cell *plan.Cell) {
	var paths, hosts []string
	for _, i := range cell.Provisions {
		provision := p.Provisions[i]
		if provision.Container == nil {
			paths = append(paths, pathsIn(provision.Program().Command, provision.Program().Env)...)
		}
		// A container's other paths are its image's.
		paths = append(paths, slices.DeleteFunc(provision.MountSources(), func(source string) bool {
			return !ownFolder.MatchString(source) || !path.IsAbs(source)
		})...)
		hosts = append(hosts, slices.DeleteFunc(slices.Clone(provision.Access().URLs), isShared)...)
	}
	if tool := cell.Request.Command; tool != nil {
		paths = append(paths, pathsIn(tool.Command, tool.Env)...)
	}
	if warmup := cell.Warmup; warmup != nil {
		for _, action := range []*plan.Action{warmup.Before, warmup.Reset} {
			if action != nil {
				paths = append(paths, pathsIn(action.Command, nil)...)
			}
		}
	}
	settable := func(text string) bool {
		return slices.ContainsFunc(p.Variables, func(v plan.Variable) bool {
			given := strings.TrimRight(v.Argument, "/")
			return strings.Contains(given, text) || strings.ContainsAny(given, "/.") && strings.Contains(text, given) ||
				v.Site && given != "" && strings.Contains(text, "//"+given)
		}) || slices.ContainsFunc(p.Files, func(pinned plan.File) bool { return pinned.Path == text })
	}
	a.localPaths = slices.DeleteFunc(format.Distinct(paths), settable)
	a.localHosts = slices.DeleteFunc(format.Distinct(hosts), settable)
}

func pathsIn(command []plan.Text, env map[string]plan.Text) (paths []string) {
	texts := method.Words(command)
	if len(texts) > 0 && path.IsAbs(texts[0]) && !everywhere.MatchString(texts[0]) {
		paths = append(paths, texts[0])
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		texts = append(texts, env[name].String())
	}
	for _, text := range texts {
		for _, match := range ownFolder.FindAllStringSubmatch(text, -1) {
			paths = append(paths, match[1])
		}
	}
	return paths
}

// isShared reports whether a URL means the same to everyone: a public host, or the machine itself.
func isShared(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return true
	}
	host := parsed.Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		return !ip.IsPrivate()
	}
	return host == "localhost" || !slices.Contains([]string{"", ".local", ".lan", ".internal"}, path.Ext(host))
}
