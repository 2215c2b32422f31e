package container

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"

	"assay/stages/internal/provision/process"
)

// docker is docker's client, or podman, which takes the same commands.
type docker struct {
	program, version string
	env              []string
}

// Find gives the runtime of that name or, with no name, docker or else podman.
func Find(ctx context.Context, name string, env []string) (Runtime, error) {
	names := []string{"docker", "podman"}
	if name != "" {
		names = []string{name}
	}
	for _, name := range names {
		program, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		d := &docker{program: program, env: env}
		version, err := d.ask(ctx, "--version")
		d.version = strings.TrimSpace(string(version))
		return d, err
	}
	return nil, fmt.Errorf("there is no %s in PATH to run its container", strings.Join(names, " or "))
}

func (d *docker) Version() string { return d.version }

// askLimit bounds a command that only reads the runtime's own state.
const askLimit = time.Minute

// ask runs outside a supervisor, which would end the helper that rootless podman shares between its commands.
func (d *docker) ask(ctx context.Context, arguments ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, d.program, arguments...)
	command.Env, command.Stderr, command.WaitDelay = d.env, &complaint, time.Second
	printed, err := command.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("%s: %w: %s", command, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return printed, nil
}

// description has what is read of an image or a container.
type description struct {
	ID          string
	Digest      string // podman's only
	RepoDigests []string
	State       struct{ Pid int }
}

func (d *docker) inspect(ctx context.Context, kind, name string) (description, error) {
	printed, err := d.ask(ctx, kind, "inspect", name)
	if err != nil {
		return description{}, err
	}
	var found []description
	if json.Unmarshal(printed, &found) != nil || len(found) != 1 || found[0].ID == "" {
		return description{}, fmt.Errorf("%s does not describe the %s %s: %.200q", d.program, kind, name, printed)
	}
	return found[0], nil
}

// Pin pulls only an image that the machine lacks, as `docker run` does.
func (d *docker) Pin(ctx context.Context, name, digest string, fetch Fetch) (Image, error) {
	named, err := parseName(name, digest)
	if err != nil {
		return Image{}, err
	}
	if digest != "" {
		if found, err := d.inspect(ctx, "image", digest); err == nil { // it is an id
			return Image{digest, found.ID}, nil
		}
		name = named.String()
	}
	// podman finds an image that was built here only by its short name.
	found, err := d.inspect(ctx, "image", name)
	if err != nil {
		if _, err := fetch(d.program, "pull", named.String()); err != nil {
			return Image{}, fmt.Errorf("cannot pull %s: %w", named, err)
		}
		found, err = d.inspect(ctx, "image", named.String())
	}
	return found.image(named), err
}

// image chooses among an image's digests. One that it has in another repository could not be pulled from this one.
func (found description) image(named reference.Named) Image {
	var digests []string
	for _, spelled := range found.RepoDigests {
		if other, err := reference.ParseDockerRef(spelled); err == nil && other.Name() == named.Name() {
			digests = append(digests, digestOf(other))
		}
	}
	digest := digestOf(named)
	switch {
	case digest != "":
	case slices.Contains(digests, found.Digest):
		digest = found.Digest
	case len(digests) > 0:
		digest = slices.Min(digests)
	default:
		return Image{"sha256:" + strings.TrimPrefix(found.ID, "sha256:"), found.ID}
	}
	return Image{digest, named.Name() + "@" + digest}
}

// nameVariable tells a container's processes from others.
const nameVariable = "ASSAY_CONTAINER"

func (d *docker) Start(r Request, spec process.Spec) (*Running, error) {
	name := "assay-" + strings.ToLower(rand.Text()[:12])
	remover, err := startRemover(d.env, d.program, "rm", "--force", "--volumes", name)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(spec.Scratch))
	}
	remove := func() error {
		err := remover.finish()
		// The runtime refuses to remove what it has removed, or is removing, by itself.
		if err != nil && !eventually(func() bool { return !d.has(name) }) {
			return fmt.Errorf("the container %s is still there: %w", name, err)
		}
		return nil
	}
	spec.Command, spec.Env = d.runCommand(name, r), withSecrets(spec.Env, r.Secrets)
	return start(spec, r.Port, remove, func(ctx context.Context) (int, error) { return d.firstProcess(ctx, name) })
}

func (d *docker) has(name string) bool {
	_, err := d.inspect(context.Background(), "container", name)
	return err == nil
}

func (d *docker) runCommand(name string, r Request) []string {
	command := slices.Concat([]string{d.program, "run", "--rm", "--pull=never", "--name", name}, r.Settings.Options)
	add := func(flag, value string) {
		if value != "" {
			command = append(command, flag, value)
		}
	}
	if r.Publish == "" {
		add("--network", "host")
	} else {
		add("--publish", fmt.Sprint(r.Publish, ":", r.Port))
	}
	if r.Settings.HostIPC {
		add("--ipc", "host") // /dev/shm is then the machine's, and podman refuses a size for it
	} else {
		add("--shm-size", r.Settings.ShmSize)
	}
	// The program may be podman under docker's name, and podman 4 ignores --gpus.
	if strings.HasPrefix(d.version, "podman") {
		for _, card := range r.Cards {
			add("--device", "nvidia.com/gpu="+card)
		}
	} else if len(r.Cards) > 0 {
		add("--gpus", `"device=`+strings.Join(r.Cards, ",")+`"`) // the value is a line of CSV
	}
	for _, mount := range r.Mounts {
		add("--volume", spellMount(mount))
	}
	for _, variable := range slices.Sorted(maps.Keys(r.Env)) {
		add("--env", variable+"="+r.Env[variable])
	}
	for _, variable := range slices.Sorted(maps.Keys(r.Secrets)) {
		add("--env", variable) // its value is the client's
	}
	add("--env", nameVariable+"="+name)
	if entrypoint := r.Settings.Entrypoint; entrypoint != nil {
		command = append(command, "--entrypoint="+*entrypoint)
	}
	return slices.Concat(command, []string{r.Image.reference}, r.Command)
}

// firstProcess gives 0 until the container runs.
func (d *docker) firstProcess(ctx context.Context, name string) (int, error) {
	found, _ := d.inspect(ctx, "container", name) // it fails until the container is made
	pid := found.State.Pid
	if pid == 0 {
		return 0, nil
	}
	// The id is the daemon's, and means another process or none where assay is in a container itself.
	groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid))
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	if !bytes.Contains(groups, []byte(found.ID)) && !bytes.Contains(env, []byte(nameVariable+"="+name)) {
		return 0, errHidden
	}
	return pid, nil
}
