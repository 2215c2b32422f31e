package tools

import goversion "github.com/hashicorp/go-version"

// release is the one of a client that a command was written for.
type release struct {
	version *goversion.Version
	named   bool // by the source
}

func mustParse(version string) *goversion.Version {
	return goversion.Must(goversion.NewVersion(version))
}

// releaseOf gives the release of a package that the source names, unless that is later than the latest that the
// command can be for. A client that is a script comes from a checkout, which may be older than the server.
func (o *Options) releaseOf(name, latest string) release {
	named, err := goversion.NewVersion(o.versions[name])
	if err != nil || named.Core().GreaterThan(mustParse(latest)) {
		return release{version: mustParse(latest)}
	}
	return release{named.Core(), true}
}

func (r release) before(version string) bool { return r.version.LessThan(mustParse(version)) }

// since notes a release that is older than any whose source code was read.
func (o *Options) since(r release, oldest string) {
	if r.before(oldest) {
		o.omit("", "the source names release "+r.version.String()+", and assay knows "+o.client.name+" from "+oldest)
	}
}
