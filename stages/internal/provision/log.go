package provision

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"assay/stages/internal/provision/secret"
)

const (
	// logLimit keeps a server that logs every request from filling the disk.
	logLimit  = 64 << 20
	tailBytes = 16 << 10
	tailLines = 20
)

// log takes a program's output: it masks secrets, stores the start and remembers the end.
// Writing never fails, so that a full disk cannot block or kill a server; Close reports it.
type log struct {
	io.WriteCloser // the scrubber, which writes to kept
	kept           *kept
}

type kept struct {
	mutex sync.Mutex
	file  io.WriteCloser // may be nil
	total int64
	end   []byte
	err   error
}

func newLog(file io.WriteCloser, scrubber *secret.Scrubber) *log {
	k := &kept{file: file}
	return &log{scrubber.Writer(k), k}
}

func (k *kept) Write(data []byte) (int, error) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if room := logLimit - k.total; room > 0 && k.file != nil && k.err == nil {
		_, k.err = k.file.Write(data[:min(room, int64(len(data)))])
	}
	k.total += int64(len(data))
	k.end = append(k.end, data...)
	if len(k.end) > 2*tailBytes {
		k.end = append(k.end[:0], k.end[len(k.end)-tailBytes:]...)
	}
	return len(data), nil
}

// tail gives the last lines so far.
func (l *log) tail() string {
	l.kept.mutex.Lock()
	defer l.kept.mutex.Unlock()
	lines := strings.Split(strings.TrimSpace(strings.ToValidUTF8(string(l.kept.end), "?")), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

func (l *log) Close() error {
	err := l.WriteCloser.Close()
	k := l.kept
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if k.file == nil {
		return err
	}
	if beyond := k.total - logLimit; beyond > 0 && k.err == nil {
		end := k.end[max(0, int64(len(k.end))-beyond):]
		_, k.err = fmt.Fprintf(k.file,
			"\n[assay: %d bytes are left out here; a log keeps its first %d MiB and its end]\n%s",
			beyond-int64(len(end)), logLimit>>20, end)
	}
	return errors.Join(err, k.err, k.file.Close())
}

// LogFollows parts an error from the lines of log that it quotes.
const LogFollows = "; its log ends:"

// longestExcerpt leaves a page room for the cause as well.
const longestExcerpt = 400

// InOneLine gives the message of an error with only the very end of the log that it quotes.
func InOneLine(message string) string {
	cause, log, quotes := strings.Cut(message, LogFollows)
	if !quotes {
		return message
	}
	end := []rune(strings.ReplaceAll(strings.TrimSpace(log), "\n    ", " ⏎ "))
	if len(end) > longestExcerpt {
		end = append([]rune("…"), end[len(end)-longestExcerpt:]...)
	}
	return cause + LogFollows + " " + string(end)
}

func quoteOutput(tail string) string {
	if tail == "" {
		return "; it printed nothing"
	}
	return LogFollows + "\n    " + strings.ReplaceAll(tail, "\n", "\n    ")
}
