//go:build linux

package hosts

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"assay/internal/plan"
	"assay/stages/internal/hosts/rpc"
	"assay/stages/internal/provision"
)

// transport is the ssh or srun whose standard input and output lead to an agent.
type transport struct {
	command       *exec.Cmd
	input, output *os.File
	printed       tail
	exited        chan struct{}
	err           error // set before exited is closed
}

func startTransport(command []string) (*transport, error) {
	c := &transport{command: exec.Command(command[0], command[1:]...), exited: make(chan struct{})}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, input.Close())
	}
	defer stdout.Close()
	c.input, c.output = input, output
	c.command.Stdin, c.command.Stdout, c.command.Stderr = stdin, stdout, &c.printed
	c.command.Env = plan.StepEnv(provision.Environ())
	// In a session of its own, it is spared the terminal's Ctrl-C, which the runner must answer through it.
	c.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// A control master that ssh leaves behind keeps its standard error.
	c.command.WaitDelay = lastWordsWait / 4
	if err := c.command.Start(); err != nil {
		return nil, errors.Join(err, input.Close(), output.Close())
	}
	go func() {
		defer close(c.exited)
		if err := c.command.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
			c.err = err
		}
		_ = output.SetReadDeadline(time.Now().Add(lastWordsWait))
	}()
	return c, nil
}

// kill also ends a jump host's ssh, which is in the transport's process group.
func (c *transport) kill() {
	select {
	case <-c.exited:
	default:
		_ = syscall.Kill(-c.command.Process.Pid, syscall.SIGKILL)
	}
}

// close ends the agent's input, and after the wait the transport itself. It may be called again.
func (c *transport) close(wait time.Duration) error {
	c.input.Close()
	go func() { _, _ = io.Copy(io.Discard, c.output) }()
	defer c.output.Close()
	defer time.AfterFunc(wait, c.kill).Stop()
	<-c.exited
	return c.err
}

func (c *transport) explain(err error) error {
	printed := c.printed.String()
	if printed == "" {
		return err
	}
	if errors.Is(err, errNoAgent) || errors.Is(err, rpc.ErrClosed) {
		err = errors.New(printed)
	} else {
		err = fmt.Errorf("%w (%s)", err, printed)
	}
	if remedy := advice(printed); remedy != "" {
		return fmt.Errorf("%w\n%s", err, remedy)
	}
	return err
}

// tail keeps the end of what a program prints.
type tail struct {
	mutex sync.Mutex
	end   []byte
}

const (
	tailBytes = 4 << 10
	tailLines = 6
)

func (t *tail) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.end = append(t.end, data...)
	t.end = t.end[max(0, len(t.end)-tailBytes):]
	return len(data), nil
}

// String gives the last lines as one, or all that there is of a crash.
func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	lines := strings.FieldsFunc(strings.ToValidUTF8(string(t.end), "?"), func(r rune) bool { return r < ' ' })
	if crash := slices.IndexFunc(lines,
		func(line string) bool { return strings.HasPrefix(line, "panic: ") }); crash >= 0 {
		return strings.Join(lines[crash:], "; ")
	}
	return strings.Join(lines[max(0, len(lines)-tailLines):], "; ")
}
