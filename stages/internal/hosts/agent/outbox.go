//go:build linux

package agent

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"

	"assay/artifacts"
	"assay/internal/record"
)

// outbox holds an ended attempt's rows and the logs, until the runner has collected them.
type outbox struct {
	requests cursor[record.Request]
	samples  cursor[record.Sample]
	counters cursor[record.Counter]
	events   cursor[record.Event]

	logs []*pendingLog
}

func (o *outbox) fill(spool *artifacts.Spool) {
	o.requests.open(spool.Requests)
	o.samples.open(spool.Samples)
	o.counters.open(spool.Counters)
	o.events.open(spool.Events)
}

func (o *outbox) clear() {
	o.requests.close()
	o.samples.close()
	o.counters.close()
	o.events.close()
}

// cursor reads a spooled table a row at a time.
type cursor[R any] struct {
	next func() (R, bool)
	stop func()
	err  error
}

var errClosed = errors.New("closed")

func (c *cursor[R]) open(read func(each func([]R) error) error) {
	c.next, c.stop = iter.Pull(func(yield func(R) bool) {
		c.err = read(func(rows []R) error {
			for _, row := range rows {
				if !yield(row) {
					return errClosed
				}
			}
			return nil
		})
	})
}

func (c *cursor[R]) close() {
	if c.stop != nil {
		c.stop()
	}
	*c = cursor[R]{}
}

// take gives rows until their weights reach the limit, and none once all have been given.
func (c *cursor[R]) take(limit int, weight func(*R) int) (rows []R, err error) {
	for c.next != nil && limit > 0 {
		row, more := c.next()
		if !more {
			break
		}
		rows = append(rows, row)
		limit -= weight(&rows[len(rows)-1])
	}
	return rows, c.err
}

func light[R any](*R) int { return 1 }

// weigh counts a request's events and text in plain rows.
func weigh(row *record.Request) int {
	if x := row.Exchange; x != nil {
		return 3 + len(x.Chunks)/4 + (len(x.Output)+len(x.Expected)+len(x.ServerError))/128
	}
	return 1
}

// These give the next rows of the attempt that ended last: about as many as asked for, and none at the end.
var (
	Requests = define("requests", func(s *Agent, _ context.Context, limit int) ([]record.Request, error) {
		return s.outbox.requests.take(limit, weigh)
	})
	Samples = define("samples", func(s *Agent, _ context.Context, limit int) ([]record.Sample, error) {
		return s.outbox.samples.take(limit, light)
	})
	Counters = define("counters", func(s *Agent, _ context.Context, limit int) ([]record.Counter, error) {
		return s.outbox.counters.take(limit, light)
	})
	Events = define("events", func(s *Agent, _ context.Context, limit int) ([]record.Event, error) {
		return s.outbox.events.take(limit, light)
	})
)

// pendingLog is a log on an agent's disk.
type pendingLog struct {
	*os.File
	name      string
	collected int64
	announced bool
	closed    chan struct{}
}

func (l *pendingLog) Close() error {
	defer close(l.closed)
	return l.File.Close()
}

func (s *Agent) openLog(name string) (io.WriteCloser, error) {
	file, err := os.CreateTemp(s.config.Folder, "log-")
	if err != nil {
		return nil, err
	}
	log := &pendingLog{File: file, name: filepath.Base(name), closed: make(chan struct{})}
	s.outbox.logs = append(s.outbox.logs, log)
	return log, nil
}

// LogPiece is the next part of a log.
type LogPiece struct {
	Name string
	Text []byte
	// More is set if there may be more already.
	More bool
}

const pieceBytes = 256 << 10

// Logs gives what each log has gained. A log that is closed and wholly collected is removed.
var Logs = define("logs", func(s *Agent, _ context.Context, _ None) (pieces []LogPiece, err error) {
	var open []*pendingLog
	for _, log := range s.outbox.logs {
		closed := false
		select {
		case <-log.closed:
			closed = true
		default:
		}
		text, readErr := readAt(log.Name(), log.collected)
		piece := LogPiece{log.name, text, len(text) == pieceBytes}
		err = errors.Join(err, readErr)
		if len(text) > 0 || !log.announced {
			pieces, log.collected, log.announced = append(pieces, piece), log.collected+int64(len(text)), true
		}
		if closed && !piece.More {
			err = errors.Join(err, os.Remove(log.Name()))
		} else {
			open = append(open, log)
		}
	}
	s.outbox.logs = open
	return pieces, err
})

func readAt(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, pieceBytes))
}
