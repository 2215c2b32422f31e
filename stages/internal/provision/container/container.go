// Package container pins images and runs them, through the command lines of docker, podman and Slurm's pyxis.
package container

import (
	"context"
	_ "crypto/sha256" // without it, no digest in a name is valid
	"fmt"
	"strings"

	"github.com/distribution/reference"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/stages/internal/provision/process"
)

// Runtime is what runs containers on this machine.
type Runtime interface {
	// Version is its own account of what it is.
	Version() string
	// Pin finds the content of an image. A digest, unless it is empty, replaces the tag or digest in the name.
	Pin(ctx context.Context, name, digest string, fetch Fetch) (Image, error)
	// Start runs a container. The spec has all but the command, and a Scratch.
	Start(Request, process.Spec) (*Running, error)
}

// Fetch runs a command that asks a registry, and gives the last lines that it printed.
type Fetch func(command ...string) (string, error)

// Image is content that no later change of a tag can replace.
type Image struct {
	// Digest is that of its manifest in a registry or, for an image that came from none, its id.
	Digest string
	// reference is how its runtime names exactly this content.
	reference string
}

// Request asks for one container.
type Request struct {
	Settings *plan.Container
	Image    Image
	Command  []string
	// Env may stand on a command line, and Secrets may not.
	Env, Secrets map[string]string
	Mounts       []plan.Mount // with absolute sources
	// Cards are UUIDs.
	Cards []string
	// Port is the one that it listens on. Unless Publish is empty, that address of the machine leads to it.
	Port    int
	Publish string
}

// parseName gives an image's full name, with the digest that it is to have, if one is known.
func parseName(name, digest string) (reference.Named, error) {
	named, err := reference.ParseDockerRef(name)
	if err == nil && digest != "" {
		named, err = reference.ParseDockerRef(named.Name() + "@" + digest)
	}
	if err != nil {
		return nil, fault.BadInputf("image %s: %w", strings.TrimSpace(name+" "+digest), err)
	}
	return named, nil
}

func digestOf(named reference.Named) string {
	if digested, ok := named.(reference.Digested); ok {
		return digested.Digest().String()
	}
	return ""
}

func spellMount(m plan.Mount) string {
	if m.ReadOnly {
		return fmt.Sprintf("%s:%s:ro", m.Source, m.Target)
	}
	return m.Source + ":" + m.Target
}

// withSecrets adds secrets to the environment of a runtime's client. Of two entries with one name, the last counts.
func withSecrets(env []string, secrets map[string]string) []string {
	for name, value := range secrets {
		env = append(env, name+"="+value)
	}
	return env
}
