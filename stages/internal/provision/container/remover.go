package container

import (
	"bytes"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"
)

// remover is a shell that runs a command once its input ends, which the kernel sees to however assay dies.
// A container belongs to a daemon, so no supervisor can end it. A shell also outlives a kill of every assay by name.
type remover struct {
	shell   *exec.Cmd
	input   io.WriteCloser
	printed bytes.Buffer
}

// removerScript takes an end without a line for assay's death. The client that was making the container may then
// live two seconds more, so it removes twice.
const removerScript = `trap '' HUP INT TERM; read -r _ || { exec >/dev/null 2>&1; "$@"; sleep 3; }; exec "$@"`

// removeLimit allows for a container that frees much GPU memory or many files.
const removeLimit = 2 * time.Minute

func startRemover(env []string, command ...string) (r *remover, err error) {
	r = &remover{shell: exec.Command("/bin/sh", append([]string{"-c", removerScript, "sh"}, command...)...)}
	r.shell.Env, r.shell.Stderr, r.shell.WaitDelay = env, &r.printed, time.Second
	// In a session of its own, it is spared a kill of the runner's group.
	r.shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	r.input, err = r.shell.StdinPipe()
	if err != nil {
		return nil, err
	}
	return r, r.shell.Start()
}

// finish runs the command now.
func (r *remover) finish() error {
	_, _ = io.WriteString(r.input, "\n") // Wait tells of a shell that has gone
	defer time.AfterFunc(removeLimit, func() { _ = r.shell.Process.Kill() }).Stop()
	if err := r.shell.Wait(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(r.printed.Bytes()))
	}
	return nil
}
