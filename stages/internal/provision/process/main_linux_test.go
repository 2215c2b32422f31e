package process

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const burnFor = 50 * time.Millisecond

// TestMain lets the test binary stand in for the helper, a runner, and the parts of a server.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "supervise":
		os.Exit(Supervise(os.Args[2:]))
	case "runner":
		s := script(os.Args[2], os.Stdout)
		s.Scratch = os.Args[3]
		if _, err := Start(s); err != nil {
			panic(err)
		}
		time.Sleep(time.Minute)
	case "escape": // leaves the session and its parent
		child := exec.Command(os.Args[0], "stubborn")
		child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
		if err := child.Start(); err != nil {
			panic(err)
		}
	case "stubborn":
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP)
		fmt.Println(os.Getpid())
		time.Sleep(time.Minute)
	case "listen":
		listener, err := net.Listen("tcp", os.Args[2])
		if err != nil {
			panic(err)
		}
		fmt.Println(listener.Addr().(*net.TCPAddr).Port)
		_, _ = listener.Accept()
	case "burn":
		for used := (unix.Timespec{}); used.Nano() < int64(burnFor); {
			_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used)
		}
	default:
		os.Setenv("GORACE", "atexit_sleep_ms=0")
		m.Run()
	}
}

// script runs shell text in which $SELF is the test binary.
func script(text string, output io.Writer) Spec {
	self, _ := os.Executable()
	return Spec{
		Helper:  []string{self, "supervise"},
		Command: []string{"sh", "-c", text},
		Env:     []string{"PATH=" + os.Getenv("PATH"), "SELF=" + self, "GORACE=atexit_sleep_ms=0"},
		Output:  output,
	}
}

func startScript(t *testing.T, text string) (*Tree, *log) {
	t.Helper()
	output := new(log)
	tree, err := Start(script(text, output))
	must(t, err)
	t.Cleanup(func() { must(t, tree.Stop(0)) })
	return tree, output
}

type log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// numbers waits for count lines of one number each.
func (l *log) numbers(t *testing.T, count int) (numbers []int) {
	t.Helper()
	eventually(t, "the script has printed", func() bool { return strings.Count(l.String(), "\n") >= count })
	for _, line := range strings.Split(l.String(), "\n")[:count] {
		number, err := strconv.Atoi(line)
		must(t, err)
		numbers = append(numbers, number)
	}
	return numbers
}

func alive(pid int) bool {
	m, ok := readMember(pid)
	return ok && !m.zombie
}

func exited(tree *Tree) bool {
	select {
	case <-tree.Exited():
		return true
	default:
		return false
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	limit := time.After(40 * time.Second)
	for !condition() {
		select {
		case <-limit:
			t.Fatal("it never came about that", what)
		case <-time.After(2 * time.Millisecond):
		}
	}
}
