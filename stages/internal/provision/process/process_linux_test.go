package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"assay/internal/fault"
)

// unruly prints four ids:
// a server, its child, a child that ignores TERM, and one that has also left the session and its parent.
const unruly = `echo $$; sleep 60 & echo $!; "$SELF" stubborn & "$SELF" escape; wait`

func TestStopEndsEveryDescendantAndNothingElse(t *testing.T) {
	t.Parallel()
	bystander, others := startScript(t, unruly)
	tree, output := startScript(t, unruly)
	pids := slices.Sorted(slices.Values(output.numbers(t, 4)))
	eventually(t, "the tree lists its four processes", func() bool { return slices.Equal(tree.PIDs(), pids) })
	spared := others.numbers(t, 4)

	must(t, tree.Stop(10*time.Millisecond))
	if slices.ContainsFunc(pids, alive) || tree.PIDs() != nil || !exited(tree) {
		t.Errorf("some of %v live on", pids)
	}
	if exited(bystander) || slices.ContainsFunc(spared, func(pid int) bool { return !alive(pid) }) {
		t.Error("another tree was harmed")
	}
}

func TestStopLetsAServerFinishEvenIfItIsSuspended(t *testing.T) {
	t.Parallel()
	tree, output := startScript(t, `trap 'echo saved; exit 0' TERM; echo $$; while :; do sleep 0.05; done`)
	must(t, syscall.Kill(output.numbers(t, 1)[0], syscall.SIGSTOP))
	must(t, tree.Stop(time.Minute))
	if !strings.HasSuffix(output.String(), "saved\n") || tree.Err() != nil {
		t.Errorf("ended with %v after %q", tree.Err(), output)
	}
}

func TestStopCatchesAServerThatKeepsForking(t *testing.T) {
	t.Parallel()
	tree, output := startScript(t, `trap '' TERM; for i in $(seq 200); do sleep 60 & echo $!; done; wait`)
	output.numbers(t, 5)
	must(t, tree.Stop(0))
	if pids := output.numbers(t, strings.Count(output.String(), "\n")); slices.ContainsFunc(pids, alive) {
		t.Errorf("some of %v live on", pids)
	}
}

func TestATreeEndsWithAKilledRunner(t *testing.T) {
	t.Parallel()
	scratch, output := t.TempDir(), new(log)
	runner := exec.Command(os.Args[0], "runner", unruly, scratch)
	runner.Stdout, runner.SysProcAttr = output, &syscall.SysProcAttr{Setpgid: true}
	must(t, runner.Start())
	pids := output.numbers(t, 4)
	must(t, syscall.Kill(-runner.Process.Pid, syscall.SIGKILL))
	_ = runner.Wait()
	eventually(t, "the scratch folder is removed", func() bool {
		_, err := os.Stat(scratch)
		return err != nil
	})
	if slices.ContainsFunc(pids, alive) {
		t.Errorf("some of %v live on", pids)
	}
}

func TestATreeEndsWithItsHelper(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			tree, output := startScript(t, unruly)
			pids := output.numbers(t, 4)
			eventually(t, "the tree has been seen", func() bool { return len(tree.PIDs()) == 4 })
			must(t, tree.helper.Process.Signal(signal))
			eventually(t, "the tree ends", func() bool { return exited(tree) })
			if slices.ContainsFunc(pids, alive) || !strings.Contains(fmt.Sprint(tree.Err()), signal.String()) {
				t.Errorf("ended with %v; some of %v may live on", tree.Err(), pids)
			}
		})
	}
}

func TestADaemonCountsAsRunning(t *testing.T) {
	t.Parallel()
	tree, output := startScript(t, `exec "$SELF" escape`)
	daemon := output.numbers(t, 1)
	eventually(t, "only the daemon is left", func() bool { return slices.Equal(tree.PIDs(), daemon) })
	if exited(tree) {
		t.Fatal("the tree ended")
	}
	must(t, syscall.Kill(daemon[0], syscall.SIGKILL))
	eventually(t, "the tree ends", func() bool { return exited(tree) })
}

func TestAServerThatFailsTakesItsWorkersAlong(t *testing.T) {
	t.Parallel()
	tree, output := startScript(t, `sleep 60 & echo $!; echo out of memory >&2; exit 3`)
	eventually(t, "the tree ends", func() bool { return exited(tree) })
	if fmt.Sprint(tree.Err()) != "exit status 3" || !strings.HasSuffix(output.String(), "out of memory\n") ||
		alive(output.numbers(t, 1)[0]) {
		t.Errorf("ended with %v after %q", tree.Err(), output)
	}
}

func TestRunLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	output := new(log)
	must(t, Run(t.Context(), script(`sleep 60 & echo $!`, output)))
	if alive(output.numbers(t, 1)[0]) {
		t.Error("the command's child lives on")
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	output, result := new(log), make(chan error, 1)
	go func() { result <- Run(ctx, script(`echo $$; sleep 60`, output)) }()
	pid := output.numbers(t, 1)[0]
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) || alive(pid) {
		t.Errorf("got %v", err)
	}
}

func TestACommandGetsExactlyItsEnvironmentAndFolder(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "données 1")
	must(t, os.Mkdir(dir, 0o755))
	env, err := exec.LookPath("env")
	must(t, err)
	must(t, os.Symlink(env, filepath.Join(dir, "env")))
	for command, environment := range map[string][]string{
		"env":   {"A=first", "PATH=" + dir, "A=\xff \n", "LONG=" + strings.Repeat("x", 100_000)},
		"./env": nil,
	} {
		output := new(log)
		spec := script("", output)
		spec.Command, spec.Env, spec.Dir = []string{command}, environment, dir
		must(t, Run(t.Context(), spec))
		want := ""
		if environment != nil {
			want = strings.Join(environment[1:], "\n") + "\n"
		}
		if output.String() != want {
			t.Errorf("%s printed %.200q", command, output)
		}
	}
}

func TestTheHelperShowsNoSecretAndPassesOnNoPipe(t *testing.T) {
	t.Parallel()
	output := new(log)
	spec := script(`cat /proc/$PPID/cmdline /proc/$PPID/environ; for fd in 3 4 5; `+
		`do ! test -e /proc/$$/fd/$fd || exit 1; done # hunter2`, output)
	spec.Env = append(spec.Env, "TOKEN=hunter2")
	must(t, Run(t.Context(), spec))
	if text := output.String(); strings.Contains(text, "hunter2") || !strings.Contains(text, "supervise") {
		t.Error("the secret is in the helper's command line or environment, or these were not read")
	}
}

func TestACommandThatCannotRunIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "plain"), []byte("text"), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "garbled"), []byte("text"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "crlf"), []byte("#!/bin/sh\r\n"), 0o755))
	for command, want := range map[string]string{
		"no-such-server": `cannot run "no-such-server": executable file not found`,
		"./absent":       "no such file",
		"./plain":        "permission denied",
		"./garbled":      "exec format error",
		"./crlf":         "interpreter",
	} {
		spec := script("", nil)
		spec.Command, spec.Dir, spec.Scratch = []string{command}, dir, t.TempDir()
		if _, err := Start(spec); !fault.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", command, err, want)
		}
		if _, err := os.Stat(spec.Scratch); err == nil {
			t.Errorf("%s: the scratch folder is left", command)
		}
	}
}

func TestAHelperThatDoesNotAnswerIsAnError(t *testing.T) {
	t.Parallel()
	for _, helper := range []string{"true", "/no/such/helper"} {
		spec := script("true", nil)
		spec.Helper = []string{helper}
		if _, err := Start(spec); err == nil || fault.IsBadInput(err) {
			t.Errorf("%s: got %v", helper, err)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestOutputIsWholeAndNeverStallsTheCommand(t *testing.T) {
	t.Parallel()
	const flood = `head -c 1000000 /dev/zero`
	output := new(log)
	must(t, Run(t.Context(), script(flood, output)))
	if got := len(output.String()); got != 1_000_000 {
		t.Errorf("got %d bytes", got)
	}
	must(t, Run(t.Context(), script(flood, fullDisk{})))
}

func TestCPUTimeKeepsThatOfEndedProcesses(t *testing.T) {
	t.Parallel()
	// One is reaped by the server, and one by the helper.
	tree, _ := startScript(t, `"$SELF" burn; ("$SELF" burn &); exec sleep 60`)
	var last time.Duration
	read := func() bool {
		now, err := tree.CPUTime()
		must(t, err)
		if now < last {
			t.Fatalf("fell from %v to %v", last, now)
		}
		last = now
		return now >= 2*burnFor-4*tick && len(tree.PIDs()) <= 1
	}
	eventually(t, "both have burned", read)
	must(t, tree.Stop(0))
	if !read() {
		t.Errorf("after the end: %v", last)
	}
}

func TestCPUTimeOfUnseenChildrenIsCountedOnce(t *testing.T) {
	t.Parallel()
	tree, output := startScript(t, `"$SELF" burn; "$SELF" burn; echo $$; exec sleep 60`)
	pid := output.numbers(t, 1)[0]
	got, err := tree.CPUTime()
	must(t, err)
	server, _ := readMember(pid)
	if got < 2*burnFor-2*tick || got > server.reaped+server.own+2*tick {
		t.Errorf("got %v; the kernel has %+v", got, server)
	}
}

func TestListensOnlyOnTheTreesOwnPort(t *testing.T) {
	t.Parallel()
	other, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer other.Close()
	taken := other.Addr().(*net.TCPAddr).Port
	// On the taken port, a connection to 127.0.0.1 would reach the other process.
	tree, output := startScript(t,
		fmt.Sprintf(`"$SELF" listen 127.0.0.1:0 & "$SELF" listen 127.0.0.2:%d & wait`, taken))
	for _, port := range output.numbers(t, 2) {
		if got, err := tree.Listens(port); got != (port != taken) || err != nil {
			t.Errorf("port %d (another has %d): %v, %v", port, taken, got, err)
		}
	}
}
