package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision/container"
	"assay/stages/internal/provision/gpu"
)

// containerServer is an image that the run starts.
type containerServer struct{ plainServer }

// pinnedImage is what Pin found for a container.
type pinnedImage struct {
	container.Image
	runtime container.Runtime
}

// pullLimit allows for tens of gigabytes on a slow link.
const pullLimit = 4 * time.Hour

// imageKey is the same for the evaluations of a block that share a pinnedImage.
func (s containerServer) imageKey() [3]string {
	return [3]string{s.provision.Name, s.provision.Container.Image, s.provision.Container.Runtime}
}

func (s containerServer) pin(ctx context.Context, p pinner) ([]record.Program, error) {
	if _, err := s.mounts(p.Plan); err != nil {
		return nil, err
	}
	image, known := p.images[s.imageKey()]
	if !known {
		var err error
		image, err = s.pinImage(ctx, p)
		if err != nil {
			return nil, err
		}
		p.images[s.imageKey()] = image
	}
	files, err := p.hashTrees(ctx, s.provision.Process.HashFiles)
	return []record.Program{{
		Provision: s.provision.Name, Host: s.provision.Host, Image: s.provision.Container.Image, Digest: image.Digest,
		Version: image.runtime.Version(), Files: files,
	}}, err
}

func (s containerServer) pinImage(ctx context.Context, p pinner) (image pinnedImage, err error) {
	settings := s.provision.Container
	if slurm := p.Plan.PyxisHost(s.provision); slurm == nil {
		image.runtime, err = container.Find(ctx, settings.Runtime, Environ())
	} else {
		image.runtime, err = container.Pyxis(slurm), s.refuseColdStart(p.Plan)
	}
	if err != nil {
		return image, err
	}
	image.Image, err = image.runtime.Pin(ctx, settings.Image, p.Plan.ImageDigest(s.provision),
		func(command ...string) (string, error) {
			p.progress.Step("fetching %s", settings.Image)
			return p.Run(ctx, command, nil, pullLimit, nil)
		})
	return image, err
}

func (s containerServer) refuseColdStart(p *plan.Plan) error {
	for i := range p.Cells {
		if cell := &p.Cells[i]; cell.Target == s.provision.Name && cell.Load.TimesStartup() {
			return fault.BadInputf("pyxis fetches the image at each start, so the cold start of measure %q would "+
				"time the download", cell.Measure)
		}
	}
	return nil
}

// mounts finds the sources on this machine. A runtime would make a missing one, empty and owned by root.
func (s containerServer) mounts(p *plan.Plan) (mounts []plan.Mount, err error) {
	for _, spelled := range s.provision.Container.Mounts {
		mount, _ := plan.ParseMount(spelled) // it was checked when the plan was made
		mount.Source, err = locateSource(p, mount.Source)
		if err == nil && strings.ContainsAny(mount.Source+mount.Target, ":,") {
			err = fmt.Errorf("a runtime cannot take a colon or a comma in %s or %s", mount.Source, mount.Target)
		}
		if err != nil {
			return nil, fault.BadInputf("cannot mount %s: %w", spelled, err)
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

func locateSource(p *plan.Plan, source string) (string, error) {
	path, err := p.LocateMount(source)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(filepath.Clean(source), "~/.cache/") {
		_ = os.MkdirAll(path, 0o777) // a cache may well begin empty; it fails for a file that is there
	}
	_, err = os.Stat(path)
	return path, err
}

func (s containerServer) observe(v *survey) {
	subject := "provision " + s.provision.Name
	if v.plan.PyxisHost(s.provision) != nil { // only a step inherits the environment
		v.addStarted(subject, s.provision.Process.Command, s.provision.Process.Env)
	}
	var sources []string
	mounts, _ := s.mounts(v.plan) // pin says what is wrong with them
	for _, mount := range mounts {
		sources = append(sources, mount.Source)
	}
	v.of(subject).addScripts(sources, v.plan.Locate)
}

func (s containerServer) Start(launch Launch) (Process, error) {
	executor := launch.pool.Executor
	mounts, err := s.mounts(executor.Plan)
	if err != nil {
		return nil, err
	}
	image := executor.images[s.imageKey()]
	request := container.Request{
		Settings: s.provision.Container, Image: image.Image, Mounts: mounts, Port: launch.Port,
		Env: map[string]string{}, Secrets: map[string]string{},
	}
	address := launch.IP
	if s.publishes(executor.Plan) {
		address, request.Publish = "0.0.0.0", hostPort(launch.IP, launch.Port)
		request.Port = cmp.Or(s.provision.Process.Port, launch.Port)
	}
	own := strings.NewReplacer(plan.SelfPort, strconv.Itoa(request.Port), plan.SelfAddress, address,
		plan.SelfDir, filesTarget)
	expand := func(text string) string { return own.Replace(launch.pool.Expand(text)) }
	request.Command = RevealAll(s.provision.Process.Command, expand)
	for name, value := range s.provision.Process.Env {
		if value.Sensitive() != nil {
			request.Secrets[name] = expand(value.Reveal())
		} else {
			request.Env[name] = expand(value.Reveal())
		}
	}
	if err := s.giveCards(launch, &request); err != nil {
		return nil, err
	}
	spec := launch.Spec
	spec.Scratch, err = os.MkdirTemp("", "assay-")
	if err != nil {
		return nil, err
	}
	if err := mountFiles(&request, spec.Scratch, Reveal(s.provision.Process.Files, expand)); err != nil {
		return nil, errors.Join(err, os.RemoveAll(spec.Scratch))
	}
	return image.runtime.Start(request, spec)
}

// filesTarget is a container's self.dir. It is read-only, or the container could leave files that only root removes.
const filesTarget = "/.assay-files"

func mountFiles(request *container.Request, scratch string, files map[string]string) error {
	if len(files) == 0 {
		return nil
	}
	dir := filepath.Join(scratch, "files")
	request.Mounts = append(request.Mounts, plan.Mount{Source: dir, Target: filesTarget, ReadOnly: true})
	return errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755), writeFiles(dir, files))
}

func (s containerServer) publishes(p *plan.Plan) bool {
	return !s.provision.Container.HostNetwork && p.PyxisHost(s.provision) == nil
}

// giveCards gives a container the cards that a process with its env would be shown.
func (s containerServer) giveCards(launch Launch, request *container.Request) (err error) {
	cards, driver, order := launch.cards, launch.pool.Cards.driver, orderUnder(s.provision.Process.Env)
	if len(cards) == 0 {
		return nil
	}
	if list, set := request.Env[gpu.CardsVariable]; set {
		cards, err = driver.Visible(list, order)
	}
	request.Cards, request.Env[gpu.OrderVariable] = UUIDs(cards), order
	if launch.pool.Executor.Plan.PyxisHost(s.provision) != nil {
		request.Env[gpu.CardsVariable] = driver.List(cards, order)
	} else if len(cards) > 0 {
		delete(request.Env, gpu.CardsVariable) // it has no others, and counts them anew
	}
	return err
}

func (containerServer) opened(server *Instance, replica int) error {
	return server.replicas[replica].tree.(*container.Running).Opened()
}

// hangUpWait is far longer than a runtime's proxy needs to find a container's port closed.
const hangUpWait = 500 * time.Millisecond

// accepts goes by the proxy, which takes every connection, and hangs up if it cannot pass it on.
// That is so too where the server listens on the container's own loopback.
func (containerServer) accepts(ctx context.Context, address string) error {
	connection, err := dial(ctx, address)
	if err != nil {
		return err
	}
	defer connection.Close()
	_ = connection.SetReadDeadline(time.Now().Add(hangUpWait)) // it fails only on a closed one
	if _, err := connection.Read(make([]byte, 1)); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("the connection is closed at once")
	}
	return nil
}

func (containerServer) diagnose(server *Instance, err error) error {
	if server.exited() == nil {
		return fmt.Errorf("%w; it must listen on self.address and self.port", err)
	}
	return err
}
