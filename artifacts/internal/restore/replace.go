package restore

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/plan"
)

// ParseReplacements reads the arguments of --replace.
func ParseReplacements(arguments []string) (replacements []plan.Replacement, err error) {
	for _, argument := range arguments {
		from, to, _ := strings.Cut(argument, "=")
		from, to = strings.TrimRight(from, "/"), strings.TrimRight(to, "/")
		if from == "" || to == "" {
			return nil, fault.BadInputf(
				"--replace takes OLD=NEW, such as /opt/venv=/srv/venv or gpu1:8000=localhost:80")
		}
		if mayHoldKey.MatchString(to) {
			return nil, fault.BadInputf("--replace %s: NEW is stored, so it can have no password or query", from)
		}
		replacements = append(replacements, plan.Replacement{Old: from, New: to})
	}
	return replacements, nil
}

var (
	mayHoldKey = regexp.MustCompile(`://[^/]*@|\?`)
	// pathOrAddress matches what can be nothing else. Any other word may be a setting, which is method.
	pathOrAddress = regexp.MustCompile(`^(\.{0,2}/|~/|\w+://|\d+\.\d+\.\d+\.\d+(:\d+)?$|[a-zA-Z\[][^/\s]*:\d+$)`)
)

// ReplacedInputs gives the paths to which the replacements lead from a plan's inputs, where there is something.
func ReplacedInputs(p *plan.Plan, replacements []plan.Replacement) (paths []string) {
	for _, input := range inputsOf(p) {
		path := input.Path
		for _, r := range replacements {
			path = replacePath(path, r.Old, r.New)
		}
		if _, err := os.Stat(path); err == nil && path != input.Path {
			paths = append(paths, path)
		}
	}
	return paths
}

// Replace makes the replacements that the old run was made with, but for those given anew, and then the new ones.
func Replace(p *plan.Plan, earlier, anew []plan.Replacement) error {
	for _, r := range earlier {
		if !slices.ContainsFunc(anew, func(other plan.Replacement) bool { return other.Old == r.Old }) {
			replace(p, r)
		}
	}
	for _, r := range anew {
		if !replace(p, r) && len(ReplacedInputs(p, []plan.Replacement{r})) == 0 {
			return fault.BadInputf("--replace: %q is no program, path or address that the run uses", r.Old)
		}
	}
	if len(p.Replaced) == 0 {
		return nil
	}
	for _, provision := range p.Provisions {
		for _, address := range provision.Access().URLs {
			parsed, err := url.Parse(address)
			if err != nil || parsed.Hostname() == "" || parsed.User != nil ||
				parsed.Scheme != "http" && parsed.Scheme != "https" {
				return fault.BadInputf("--replace would leave the endpoint %s with no http or https address",
					provision.Name)
			}
		}
	}
	return nil
}

// replace makes one replacement and records it, if the plan has the old text. A bare name is replaced
// only as a program, an image, a mount's source or a host.
func replace(p *plan.Plan, r plan.Replacement) (changed bool) {
	anywhere := func(text string) string {
		replaced := replacePath(text, r.Old, r.New)
		changed = changed || replaced != text
		return replaced
	}
	argument := anywhere
	if !pathOrAddress.MatchString(r.Old) {
		argument = func(text string) string {
			if strings.Contains(text, "://"+r.Old) && !strings.ContainsAny(text, " \t\n") {
				return anywhere(text)
			}
			return text
		}
	}
	rewrite(p, anywhere, argument)
	for i := range p.Provisions {
		if provision := &p.Provisions[i]; provision.Endpoint != nil {
			provision.Endpoint = new(*provision.Endpoint)
			provision.Endpoint.URLs = mapItems(provision.Endpoint.URLs, anywhere)
		}
	}
	for i := range p.Hosts {
		host := &p.Hosts[i]
		host.SSH, host.Addresses = mapItems(host.SSH, anywhere), mapItems(host.Addresses, anywhere)
		host.SSHOptions = mapItems(host.SSHOptions, argument)
	}
	p.Address = anywhere(p.Address)
	if changed {
		p.Replaced = append(p.Replaced, r)
	}
	return changed
}
