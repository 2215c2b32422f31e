package artifacts

import (
	"errors"
	"io"
	"os"

	"assay/artifacts/internal/table"
	"assay/internal/plan"
	"assay/internal/record"
)

// Spool takes an attempt's rows as they come. They may be added from several goroutines, and go straight to disk.
type Spool struct {
	folder folder
	plan   *plan.Plan

	requests *table.Spool[record.Request]
	samples  *table.Spool[record.Sample]
	counters *table.Spool[record.Counter]
	events   *table.Spool[record.Event]
	chunks   *table.Spool[table.ChunkRow]
	reported *table.Spool[record.Reported]
	files    []io.Closer
}

// NewSpool keeps rows under dir, apart from any run, in place of those that an earlier spool left there.
func NewSpool(dir string, p *plan.Plan) (*Spool, error) {
	s := &Spool{folder: folderAt(dir), plan: p}
	if err := os.MkdirAll(s.folder.path(partialDir), 0o700); err != nil {
		return nil, err
	}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Spool) start() error {
	return errors.Join(
		startTable(s, table.RequestsOf(s.plan), &s.requests), startTable(s, table.Chunks, &s.chunks),
		startTable(s, table.Telemetry, &s.samples), startTable(s, table.Counters, &s.counters),
		startTable(s, table.Events, &s.events), startTable(s, table.Reported, &s.reported),
	)
}

func startTable[R any](s *Spool, t table.Table[R], spool **table.Spool[R]) (err error) {
	*spool, err = t.NewSpool(s.folder.path(s.folder.inLane(spoolFile(t.Name))))
	if err == nil {
		s.files = append(s.files, *spool)
	}
	return err
}

// AddRequests stores requests with their chunks. Calls must come one at a time, in the order of the requests' ends.
func (s *Spool) AddRequests(rows []record.Request) error {
	if err := s.requests.Append(rows); err != nil {
		return err
	}
	return table.ChunksOf(rows)(s.chunks.Append)
}

// AddReported stores the figures that another tool gave.
func (s *Spool) AddReported(rows []record.Reported) error { return s.reported.Append(rows) }

// AddSamples stores telemetry.
func (s *Spool) AddSamples(rows []record.Sample) error { return s.samples.Append(rows) }

// AddCounters stores what scrapes read.
func (s *Spool) AddCounters(rows []record.Counter) error { return s.counters.Append(rows) }

// AddEvents stores events.
func (s *Spool) AddEvents(rows []record.Event) error { return s.events.Append(rows) }

// Close reports whether every row reached the disk. The rows can then be read back.
func (s *Spool) Close() (err error) {
	for _, file := range s.files {
		err = errors.Join(err, file.Close())
	}
	s.files = nil
	return err
}

// Requests gives the requests with their chunks, in the order added.
// A batch is valid only during the call; what its rows point to stays so.
func (s *Spool) Requests(each func([]record.Request) error) error {
	return table.Join(spooled(s.folder, table.RequestsOf(s.plan)), spooled(s.folder, table.Chunks))(each)
}

// Samples is Requests for telemetry.
func (s *Spool) Samples(each func([]record.Sample) error) error {
	return spooled(s.folder, table.Telemetry)(each)
}

// Counters is Requests for what scrapes read.
func (s *Spool) Counters(each func([]record.Counter) error) error {
	return spooled(s.folder, table.Counters)(each)
}

// Events is Requests for events.
func (s *Spool) Events(each func([]record.Event) error) error {
	return spooled(s.folder, table.Events)(each)
}
