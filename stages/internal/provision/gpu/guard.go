package gpu

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

const (
	guardReady = "ready"
	// firstClaimFD is where the guard finds the claims, in the order of its arguments.
	firstClaimFD = 3
)

// guard is a helper process that outlives a killed runner to release its clock locks. It shares
// the runner's flocks, so the next run gets a card only when its clock is free.
type guard struct {
	process  *exec.Cmd
	lifeline io.Closer // the guard's input, which the kernel closes when the runner dies
}

// startGuard returns once the guard has opened the driver.
func startGuard(helper []string, claims []*claim) (*guard, error) {
	if len(helper) == 0 {
		return nil, errors.New("there is no command to start the clock guard")
	}
	g := &guard{process: exec.Command(helper[0], helper[1:]...)}
	for _, c := range claims {
		g.process.Args = append(g.process.Args, c.card.UUID())
		g.process.ExtraFiles = append(g.process.ExtraFiles, c.file)
	}
	// In a session of its own, it is spared the terminal's Ctrl-C and a kill of the runner's group.
	g.process.SysProcAttr = ownSession()
	answers, err := g.process.StdoutPipe()
	if err == nil {
		g.lifeline, err = g.process.StdinPipe()
	}
	if err == nil {
		err = g.process.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting the clock guard: %w", err)
	}
	limit := time.AfterFunc(openWait+callWait, func() { answers.Close() })
	defer limit.Stop()
	answer, _ := bufio.NewReader(answers).ReadString('\n')
	answer = strings.TrimSpace(answer)
	if answer != guardReady {
		g.dismiss()
		return nil, fmt.Errorf("the clock guard did not start: %s", cmp.Or(answer, "it gave no answer"))
	}
	return g, nil
}

// dismiss lets the guard try any lock that is still recorded, and ends it:
// it must not act once another run has the cards.
func (g *guard) dismiss() {
	g.lifeline.Close()
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_ = g.process.Wait() // what it could not release is still in the notes
	}()
	select {
	case <-gone:
	case <-time.After(callWait):
		_ = g.process.Process.Kill()
	}
}

// Guard is the main function of the clock guard, and returns its exit code. args follow Hold's helper.
func Guard(args []string) int {
	// A scheduler signals every process of a job. The guard has to be the last to go.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	claims, err := inheritClaims(args)
	if err != nil {
		fmt.Println(err)
		return 2
	}
	fmt.Println(guardReady)
	_, _ = io.Copy(io.Discard, os.Stdin)
	if unlockClocks(claims) != nil {
		return 1
	}
	return 0
}

// inheritClaims leaves the driver open for the rest of the process's life.
func inheritClaims(uuids []string) ([]*claim, error) {
	if len(uuids) == 0 || !isRegular(firstClaimFD) {
		return nil, errors.New("this command is started by a run, not by hand")
	}
	driver, err := Open()
	if err != nil {
		return nil, err
	}
	claims := make([]*claim, len(uuids))
	for i, uuid := range uuids {
		card, err := driver.byUUID(uuid)
		if err != nil {
			return nil, err
		}
		claims[i] = &claim{card, os.NewFile(uintptr(firstClaimFD+i), uuid+claimSuffix)}
	}
	return claims, nil
}
