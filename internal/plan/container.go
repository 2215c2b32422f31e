package plan

import "strings"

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
