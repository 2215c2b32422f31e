package container

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"

	"assay/internal/plan"
	"assay/stages/internal/provision/process"
)

// pyxis runs a container as a step of the Slurm job that this process is in. Slurm removes it when the step ends.
// It shares the node's network, processes and shared memory.
type pyxis struct{ slurm *plan.Slurm }

// Pyxis gives the runtime of a Slurm host's nodes.
func Pyxis(slurm *plan.Slurm) Runtime { return pyxis{slurm} }

func (pyxis) Version() string { return "pyxis" }

func (pyxis) Pin(_ context.Context, name, digest string, fetch Fetch) (Image, error) {
	named, err := parseName(name, digest)
	if err == nil && digestOf(named) == "" {
		var printed string
		printed, err = fetch("enroot", "digest", "docker://"+enrootName(named))
		if err != nil {
			return Image{}, fmt.Errorf("cannot find the digest of %s. With an enroot before 4.0, add it to image, "+
				"as in NAME@sha256:DIGEST: %w", name, err)
		}
		named, err = parseName(name, printed[strings.LastIndex(printed, "\n")+1:])
	}
	if err != nil {
		return Image{}, err
	}
	return Image{digestOf(named), enrootName(named)}, nil
}

// enrootName has a # after the registry, and no registry for Docker Hub.
func enrootName(named reference.Named) string {
	registry, rest, _ := strings.Cut(named.String(), "/")
	if registry == "docker.io" {
		return rest
	}
	return registry + "#" + rest
}

// stepScript says which process it is, and becomes the command. pyxis would run an entrypoint only to set the
// container up, so it is told not to, and leaves an /etc/rc.local that makes /etc/rc skip the entrypoint.
// Once that file is empty, enroot's /etc/rc does what `docker run` would.
const stepScript = `echo $$ >/.assay/pid; true >/etc/rc.local; exec env "$@"`

func (p pyxis) Start(r Request, spec process.Spec) (*Running, error) {
	mounts := []string{spec.Scratch + ":/.assay"}
	for _, mount := range r.Mounts {
		mounts = append(mounts, spellMount(mount))
	}
	// These are needed before the container is made, and win over the image's own.
	early := map[string]string{}
	maps.Copy(early, r.Secrets)
	if len(r.Cards) > 0 {
		early["NVIDIA_VISIBLE_DEVICES"], early["NVIDIA_DRIVER_CAPABILITIES"] = "all", "compute,utility"
	}

	command := append(p.slurm.StepCommand(os.Getenv("SLURM_JOB_ID"), os.Getenv("SLURMD_NODENAME")),
		"--container-image="+r.Image.reference, "--container-mounts="+strings.Join(mounts, ","),
		"--container-writable", "--container-remap-root", "--no-container-mount-home", "--no-container-entrypoint")
	if len(early) > 0 {
		command = append(command, "--container-env="+strings.Join(slices.Sorted(maps.Keys(early)), ","))
	}
	command = slices.Concat(command, p.slurm.PyxisOptions(), r.Settings.Options,
		[]string{"/bin/sh", "-c", stepScript, "sh"})
	// Set in the step, they win over Slurm's own CUDA_VISIBLE_DEVICES, and do not steer srun.
	for _, name := range slices.Sorted(maps.Keys(r.Env)) {
		command = append(command, name+"="+r.Env[name])
	}
	if entrypoint := r.Settings.Entrypoint; entrypoint == nil {
		command = append(command, "/bin/sh", "/etc/rc")
	} else if *entrypoint != "" {
		command = append(command, *entrypoint)
	}
	spec.Command, spec.Env = slices.Concat(command, r.Command), withSecrets(plan.StepEnv(spec.Env), early)

	return start(spec, r.Port, func() error { return nil }, func(context.Context) (int, error) {
		written, _ := os.ReadFile(filepath.Join(spec.Scratch, "pid")) // it is missing until the step runs
		pid, _ := strconv.Atoi(strings.TrimSpace(string(written)))
		return pid, nil
	})
}
