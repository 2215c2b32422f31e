package plan

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Container is where a provision's Process runs. That Process's Command is what follows the image in `docker run`,
// and may be empty.
type Container struct {
	Image string `json:"image"`
	// Entrypoint replaces the image's own, unless it is nil. An empty one leaves Command to name the program.
	Entrypoint *string  `json:"entrypoint,omitempty"`
	Mounts     []string `json:"mounts,omitempty"` // as ParseMount reads them
	ShmSize    string   `json:"shm_size,omitempty"`
	HostIPC    bool     `json:"host_ipc,omitempty"`
	// HostNetwork shares the machine's network. Otherwise the port is published.
	HostNetwork bool     `json:"host_network,omitempty"`
	Runtime     string   `json:"runtime,omitempty"` // empty for the one that the machine has
	Options     []string `json:"options,omitempty"`
}

// Mount is a file or folder of the machine that a container sees.
type Mount struct {
	// Source is absolute, starts with ~/, or is relative to Plan.Dir.
	Source, Target string
	ReadOnly       bool
}

// ParseMount reads SOURCE:TARGET, with :ro or :rw after it or neither.
func ParseMount(spelled string) (m Mount, ok bool) {
	source, rest, _ := strings.Cut(spelled, ":")
	target, mode, hasMode := strings.Cut(rest, ":")
	ok = source != "" && strings.HasPrefix(target, "/") && (!hasMode || mode == "ro" || mode == "rw")
	return Mount{Source: source, Target: target, ReadOnly: mode == "ro"}, ok
}

// PyxisHost gives the Slurm host whose pyxis runs a container, or nil if docker or podman does.
func (p *Plan) PyxisHost(provision *Provision) *Slurm {
	if host := p.Host(provision.Host); host != nil && provision.Container.Runtime == "" {
		return host.Slurm
	}
	return nil
}

// ImageKey is that of Plan.Commits under which a container's digest is kept.
func ImageKey(provision, image string) string { return "provision " + provision + " " + image }

// ImageDigest gives the digest that a container's image is held to, as in a rerun, or "".
func (p *Plan) ImageDigest(provision *Provision) string {
	return p.Commits[ImageKey(provision.Name, provision.Container.Image)]
}

// LocateMount gives the path of a mount's source on this machine.
func (p *Plan) LocateMount(source string) (string, error) {
	if source != "~" && !strings.HasPrefix(source, "~/") {
		return filepath.Abs(p.Locate(source))
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, source[1:]), err
}

// MountSources lists what a container sees of its machine. Any other provision has none.
func (p *Provision) MountSources() (sources []string) {
	for _, spelled := range cmp.Or(p.Container, &Container{}).Mounts {
		mount, _ := ParseMount(spelled)
		sources = append(sources, mount.Source)
	}
	return sources
}
