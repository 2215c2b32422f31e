package containertest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// bridgeIP stands for a container's own network: a word that has 0.0.0.0 gets this instead.
const bridgeIP = "127.0.0.2"

type container struct {
	pid  int
	gone chan struct{}
}

// Containers names those that exist.
func (d *Daemon) Containers() []string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return slices.Sorted(maps.Keys(d.containers))
}

// PID gives the first process of a container, or 0.
func (d *Daemon) PID(name string) int {
	c, err := d.find(name)
	if err != nil {
		return 0
	}
	return c.pid
}

func (d *Daemon) find(name string) (*container, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if c := d.containers[name]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("no such container: %s", name)
}

func (d *Daemon) inspect(name string, out io.Writer) error {
	c, err := d.find(name)
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode([]map[string]any{{"Id": "id-" + name, "State": map[string]int{"Pid": c.pid}}})
}

func (d *Daemon) terminate(name string) error {
	c, err := d.find(name)
	if err != nil {
		return err
	}
	return syscall.Kill(c.pid, syscall.SIGTERM)
}

func (d *Daemon) remove(name string) error {
	c, err := d.find(name)
	if err == nil {
		_ = syscall.Kill(-c.pid, syscall.SIGKILL) // it may just have ended
		<-c.gone
	}
	return err
}

// runFlags are those of `docker run` that the stand-in acts on.
type runFlags struct {
	*pflag.FlagSet
	name, entrypoint, publish string
	env                       []string
}

func parseRun(args []string) (*runFlags, error) {
	f := &runFlags{FlagSet: pflag.NewFlagSet("run", pflag.ContinueOnError)}
	f.SetInterspersed(false)
	f.StringVar(&f.name, "name", "", "")
	f.StringVar(&f.entrypoint, "entrypoint", "", "")
	f.StringVar(&f.publish, "publish", "", "")
	f.StringArrayVar(&f.env, "env", nil, "")
	f.Bool("rm", false, "")
	for _, name := range []string{"pull", "network", "ipc", "shm-size", "gpus", "device", "volume", "ulimit"} {
		f.StringArray(name, nil, "")
	}
	return f, f.Parse(args)
}

// command follows the manual: arguments replace the image's Cmd, and another entrypoint clears it.
func (f *runFlags) command(image Image, clientEnv []string) *exec.Cmd {
	if f.Changed("entrypoint") {
		image.Entrypoint, image.Cmd = strings.Fields(f.entrypoint), nil
	}
	if f.NArg() > 1 {
		image.Cmd = f.Args()[1:]
	}
	words, env := slices.Concat(image.Entrypoint, image.Cmd), slices.Clone(image.Env)
	for _, entry := range f.env {
		if strings.Contains(entry, "=") {
			env = append(env, entry)
		}
		for _, own := range clientEnv {
			if strings.HasPrefix(own, entry+"=") {
				env = append(env, own)
			}
		}
	}
	for _, list := range [][]string{words, env} {
		for i := range list {
			list[i] = strings.ReplaceAll(list[i], "0.0.0.0", bridgeIP)
		}
	}
	command := exec.Command(words[0], words[1:]...)
	command.Env = slices.Concat(env, []string{"PATH=" + os.Getenv("PATH")})
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command
}

func (d *Daemon) run(c call, out io.Writer) error {
	f, err := parseRun(c.Args[2:])
	if err != nil {
		return err
	}
	d.mutex.Lock()
	image, found := d.local[f.Arg(0)]
	d.mutex.Unlock()
	if !found {
		return fmt.Errorf("no such image: %s", f.Arg(0))
	}
	if f.publish != "" {
		i := strings.LastIndex(f.publish, ":")
		listener, err := net.Listen("tcp", f.publish[:i])
		if err != nil {
			return err
		}
		defer listener.Close()
		go forward(listener, bridgeIP+f.publish[i:])
	}
	command := f.command(image, c.Env)
	command.Stdout, command.Stderr = out, out
	if err := command.Start(); err != nil {
		return err
	}
	started := &container{command.Process.Pid, make(chan struct{})}
	defer close(started.gone)
	d.mutex.Lock()
	d.containers[f.name] = started
	d.mutex.Unlock()

	err = command.Wait()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.containers, f.name)
	if !f.Changed("rm") {
		err = errors.Join(err, errors.New("the stand-in keeps no stopped container"))
	}
	return err
}

// forward accepts, as docker's proxy does, whether or not the container listens.
func forward(listener net.Listener, to string) {
	for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
		go func() {
			defer near.Close()
			far, err := net.Dial("tcp", to)
			if err != nil {
				return
			}
			go func() {
				defer far.Close()
				_, _ = io.Copy(far, near)
			}()
			_, _ = io.Copy(near, far)
		}()
	}
}
