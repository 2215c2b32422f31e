package process

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// killPeriod is how often KILL is sent again, to catch what was forked in the meantime.
const killPeriod = 20 * time.Millisecond

// Supervise is the helper's main function, and returns its exit code. args follow Spec.Helper.
func Supervise(args []string) int {
	for _, fd := range []int{ordersFD, reportsFD, outputFD} {
		var info unix.Stat_t
		if unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFIFO {
			fmt.Fprintln(os.Stderr, "this command is started by a run, not by hand")
			return 2
		}
		unix.CloseOnExec(fd)
	}
	// The command's parent-death signal is tied to the thread that starts it.
	runtime.LockOSThread()

	// Caught and not ignored, since the command would inherit that.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)

	orders := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	reports := gob.NewEncoder(os.NewFile(reportsFD, "reports"))
	var last ended
	var leftover error
	// A report fails only if the runner has gone, and then the orders end too.
	if s, err := begin(orders); err != nil {
		_ = reports.Encode(started{Failure: err.Error()})
	} else {
		_ = reports.Encode(started{})
		leftover = s.watch(orders, signals)
		last.Failure, last.CPU = s.failure, reapedCPUTime()
	}
	for _, scratch := range args {
		leftover = errors.Join(leftover, os.RemoveAll(scratch))
	}
	if leftover != nil {
		last.Leftover = leftover.Error()
	}
	_ = reports.Encode(last)
	return 0
}

type supervisor struct {
	command int // its process id
	oneShot bool
	failure string
}

func begin(orders *gob.Decoder) (*supervisor, error) {
	var l launch
	if err := orders.Decode(&l); err != nil {
		return nil, err
	}
	if err := checkProc(); err != nil {
		return nil, err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot adopt a server's orphans: %w", err)
	}
	if l.Dir != "" {
		if err := os.Chdir(l.Dir); err != nil {
			return nil, err
		}
	}
	pid, err := execute(l)
	if err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", l.Command[0], plainCause(err))
	}
	return &supervisor{command: pid, oneShot: l.OneShot}, nil
}

func execute(l launch) (pid int, err error) {
	env := (&exec.Cmd{Env: append([]string{}, l.Env...)}).Environ() // the last of each name wins
	if len(env) < len(l.Env) && strings.ContainsRune(strings.Join(l.Env, ""), 0) {
		return 0, errors.New("its environment holds a NUL character")
	}
	for _, entry := range env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			os.Setenv("PATH", path)
		}
	}
	program, err := exec.LookPath(l.Command[0])
	if err != nil {
		return 0, err
	}
	pid, err = syscall.ForkExec(program, l.Command, &syscall.ProcAttr{
		Env:   env,
		Files: []uintptr{os.Stdin.Fd(), outputFD, outputFD},
		// In a group of its own, a script's "kill 0" does not reach the helper.
		Sys: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	})
	if errors.Is(err, syscall.ENOENT) {
		return 0, errors.New("the file exists but its interpreter does not; a script may have Windows line endings")
	}
	return pid, err
}

// plainCause drops the wrappers that repeat the command's name.
func plainCause(err error) error {
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		err = lookup.Err
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return err
}

// watch returns when the tree has ended, by itself or because it had to.
func (s *supervisor) watch(orders *gob.Decoder, signals <-chan os.Signal) error {
	graces := make(chan time.Duration)
	go func() {
		for {
			var order stop
			if orders.Decode(&order) != nil {
				graces <- shortGrace
				return
			}
			graces <- order.Grace
		}
	}()
	statuses := make(chan syscall.WaitStatus)
	go reap(s.command, statuses)

	tree := newFamily(os.Getpid())
	var killAt time.Time
	var kill <-chan time.Time
	end := func(grace time.Duration) {
		if killAt.IsZero() {
			tree.signal(syscall.SIGTERM, syscall.SIGCONT) // a stopped process cannot act on TERM
		}
		if at := time.Now().Add(max(grace, 0)); killAt.IsZero() || at.Before(killAt) {
			killAt, kill = at, time.After(grace)
		}
	}
	for {
		select {
		case status, more := <-statuses:
			if !more {
				return nil
			}
			s.failure = describeFailure(status)
			if (s.oneShot || s.failure != "") && killAt.IsZero() {
				end(shortGrace)
			}
		case grace := <-graces:
			end(grace)
		case <-signals:
			end(shortGrace)
		case <-kill:
			if time.Since(killAt) > killWait {
				return tree.undying()
			}
			tree.signal(syscall.SIGKILL)
			kill = time.After(killPeriod)
		}
	}
}

// reap waits for every child, born or adopted. It sends the command's status, and closes statuses when none is left.
func reap(command int, statuses chan<- syscall.WaitStatus) {
	defer close(statuses)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == command:
			statuses <- status
			command = 0 // a descendant may inherit the id
		}
	}
}

func describeFailure(status syscall.WaitStatus) string {
	switch {
	case status.Signaled():
		return "signal: " + status.Signal().String()
	case status.ExitStatus() != 0:
		return fmt.Sprintf("exit status %d", status.ExitStatus())
	}
	return ""
}

func reapedCPUTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
