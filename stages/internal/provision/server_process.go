package provision

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision/process"
)

// processServer is a program of the user's that the run starts.
type processServer struct{ plainServer }

func (s processServer) pin(ctx context.Context, p pinner) ([]record.Program, error) {
	program := record.Program{Provision: s.provision.Name, Host: s.provision.Host}
	err := p.pin(ctx, &program, s.provision.Process)
	return []record.Program{program}, err
}

func (s processServer) observe(v *survey) {
	v.addStarted("provision "+s.provision.Name, s.provision.Process.Command, s.provision.Process.Env)
}

func (s processServer) Start(launch Launch) (_ Process, err error) {
	settings, spec := s.provision.Process, launch.Spec
	spec.Scratch, err = os.MkdirTemp("", "assay-")
	if err != nil {
		return nil, err
	}
	own := strings.NewReplacer(
		plan.SelfPort, strconv.Itoa(launch.Port), plan.SelfAddress, launch.IP, plan.SelfDir, spec.Scratch)
	expand := func(text string) string { return own.Replace(launch.pool.Expand(text)) }
	spec.Command = RevealAll(settings.Command, expand)
	env := Reveal(settings.Env, expand)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		spec.Env = setEnv(spec.Env, name, env[name])
	}
	if err := writeFiles(spec.Scratch, Reveal(settings.Files, expand)); err != nil {
		return nil, errors.Join(err, os.RemoveAll(spec.Scratch))
	}
	return process.Start(spec)
}

// writeFiles lets everyone read them, whatever the umask, since a container may run as another user.
// Others on the machine are kept out by the scratch folder that they are in.
func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(path, []byte(content), 0o644), os.Chmod(path, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

func (processServer) diagnose(server *Instance, err error) error {
	if server.listen != loopback && server.exited() == nil {
		return fmt.Errorf("%w; other machines need it, so it must listen on self.address", err)
	}
	return err
}
