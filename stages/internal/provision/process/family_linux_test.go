package process

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestAnHeirToAProcessIDIsNotSignalled(t *testing.T) {
	heir := exec.Command("sleep", "60")
	must(t, heir.Start())
	m, _ := readMember(heir.Process.Pid)
	earlier := m
	earlier.birth--
	earlier.signal(syscall.SIGKILL)
	m.signal(syscall.SIGTERM)
	if err := heir.Wait(); fmt.Sprint(err) != "signal: terminated" {
		t.Errorf("ended with %v", err)
	}
}

func TestAChildOfAnEarlierOwnerOfAnIDIsNoDescendant(t *testing.T) {
	root, child, older := member{pid: 5, birth: 100}, member{pid: 2, parent: 5, birth: 100}, member{
		pid: 7, parent: 5, birth: 99,
	}
	if got := descendants(map[int][]member{5: {older, child}}, []member{root}); !slices.Equal(got,
		[]member{root, child}) {
		t.Errorf("got %+v", got)
	}
}

func TestAProcessNameCannotShiftTheFields(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		name := make([]byte, random.IntN(16))
		for i := range name {
			name[i] = ") (Z1\n"[random.IntN(6)]
		}
		own, reaped := random.IntN(1e6), random.IntN(1e6)
		want := member{
			pid: 9, parent: random.IntN(1 << 22), birth: random.Uint64(), own: time.Duration(own+1) * tick,
			reaped: time.Duration(reaped+2) * tick,
		}
		line := fmt.Appendf(nil, "9 (%s) S %d 9 9 0 -1 4194304 1 2 3 4 %d 1 %d 2 20 0 1 0 %d 5 6\n", name, want.parent,
			own, reaped, want.birth)
		if got, ok := parseMember(9, line); !ok || got != want {
			t.Fatalf("%q gave %+v", line, got)
		}
		if _, ok := parseMember(9, line[:random.IntN(40)]); ok {
			t.Fatalf("a cut of %q was accepted", line)
		}
	}
}

func TestEveryNewProcessIsLookedAtUntilItHasSettled(t *testing.T) {
	const ids = 32768
	random := rand.New(rand.NewPCG(5, 6))
	type birth struct {
		pid int
		at  time.Time
	}
	var h horizon
	var unsettled []birth
	now, last, spared := time.Unix(0, 0), 1, 0
	for range 5000 {
		pause, forks := time.Duration(random.IntN(400))*time.Millisecond, random.IntN(300)
		if random.IntN(50) == 0 {
			pause, forks = lapTime, random.IntN(3*ids)
		}
		now = now.Add(pause)
		for range forks {
			last = last%ids + 1
			if forks < 300 || random.IntN(100) == 0 {
				unsettled = append(unsettled, birth{last, now})
			}
		}
		floor := h.advance(last, now)
		spared += min(floor, 1)
		for _, b := range unsettled {
			if b.pid <= floor {
				t.Fatalf("process %d, %v old, is under the floor of %d", b.pid, now.Sub(b.at), floor)
			}
		}
		unsettled = slices.DeleteFunc(unsettled, func(b birth) bool {
			return pause == lapTime || now.Sub(b.at) >= settleTime
		})
	}
	if spared < 4000 {
		t.Errorf("only %d of 5000 looks were spared anything", spared)
	}
}

func TestASurveyFindsTheProcessJustAboveItsFloor(t *testing.T) {
	for floor, want := range map[int]bool{0: true, os.Getpid() - 1: true, os.Getpid(): false} {
		children, err := survey(floor)
		must(t, err)
		if got := slices.ContainsFunc(children[os.Getppid()],
			func(m member) bool { return m.pid == os.Getpid() }); got != want {
			t.Errorf("above %d, process %d was found: %v", floor, os.Getpid(), got)
		}
	}
}
