// Package progress tells the user what a run is doing and how long it will take.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"golang.org/x/term"
)

const (
	redrawEvery = 250 * time.Millisecond
	// plainEvery is how often a long step repeats its status where no line can be redrawn.
	plainEvery = 15 * time.Second
)

// Teller takes word of the work under way.
type Teller interface {
	Step(format string, args ...any)
	Line(format string, args ...any)
}

// Reporter keeps one status line on a terminal, and writes plain lines elsewhere. It is safe for concurrent use.
type Reporter struct {
	out     io.Writer
	columns func() int // nil if out is not a terminal
	stop    chan struct{}
	stopped sync.WaitGroup

	mutex      sync.Mutex
	task, step string
	finish     time.Time // zero if unknown
	lastLine   time.Time
}

// Start begins reporting to out.
func Start(out io.Writer) *Reporter {
	r := &Reporter{out: out, stop: make(chan struct{}), lastLine: time.Now()}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		r.columns = func() int {
			if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
				return width
			}
			return 80
		}
	}
	r.stopped.Go(func() {
		ticker := time.NewTicker(redrawEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				r.update(r.repeatIfLong)
			case <-r.stop:
				return
			}
		}
	})
	return r
}

// Close removes the status line.
func (r *Reporter) Close() {
	close(r.stop)
	r.stopped.Wait()
	r.Task("")
}

// Task names what is under way.
func (r *Reporter) Task(task string) { r.update(func() { r.task, r.step = task, "" }) }

// Step names the part of the task that is under way.
func (r *Reporter) Step(format string, args ...any) {
	r.update(func() { r.step = fmt.Sprintf(format, args...) })
}

// Expect says how much longer the whole run should take, or zero if that is unknown.
func (r *Reporter) Expect(left time.Duration) {
	r.update(func() {
		r.finish = (time.Time{})
		if left > 0 {
			r.finish = time.Now().Add(left)
		}
	})
}

// Line writes a line that stays.
func (r *Reporter) Line(format string, args ...any) {
	r.update(func() { r.write(fmt.Sprintf(format, args...)) })
}

// Result is Line with its task before it and, where there is no status line, the time left after it.
func (r *Reporter) Result(task, result string) {
	r.update(func() {
		if r.columns == nil {
			result += r.timeLeft()
		}
		r.write(task + ": " + result)
		if r.task == task {
			r.task, r.step = "", ""
		}
	})
}

const eraseLine = "\r\x1b[K"

func (r *Reporter) write(line string) {
	if r.columns != nil {
		fmt.Fprint(r.out, eraseLine)
	}
	fmt.Fprintln(r.out, printable(line))
	r.lastLine = time.Now()
}

func (r *Reporter) repeatIfLong() {
	if r.columns == nil && r.task != "" && time.Since(r.lastLine) >= plainEvery {
		r.write(r.status() + r.timeLeft())
	}
}

func (r *Reporter) update(change func()) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change()
	if r.columns == nil {
		return
	}
	line := ""
	if r.task != "" {
		// A line that wraps could not be erased. The middle gives way, so that the step and the time stay.
		runes, room := []rune(printable(r.status()+r.timeLeft())), r.columns()-1
		if len(runes) > room && room > 3 {
			runes = append(append(runes[:room/3:room/3], '…'), runes[len(runes)-(room-room/3-1):]...)
		}
		line = string(runes)
	}
	fmt.Fprint(r.out, eraseLine+line)
}

func (r *Reporter) status() string {
	if r.step == "" {
		return r.task
	}
	return r.task + ": " + r.step
}

func (r *Reporter) timeLeft() string {
	left := time.Until(r.finish).Round(time.Second)
	if r.finish.IsZero() || left <= 0 {
		return ""
	}
	return fmt.Sprintf(" (about %s left)", left)
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
