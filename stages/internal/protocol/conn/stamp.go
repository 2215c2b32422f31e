package conn

import "time"

const (
	// steady is how far two readings of the wall clock's lead may differ without its having been set.
	steady = int64(2 * time.Microsecond)
	// leadTries bounds the search for a reading that the scheduler did not interrupt.
	leadTries = 8
)

// Arrival says when the latest bytes came.
type Arrival struct {
	Time int64
	// Kernel is set if Time is the kernel's stamp of the newest packet read, and not the time of the read.
	Kernel bool
	Read   uint64 // counts the reads that gave bytes
}

// stamper converts the kernel's stamps, which are on the wall clock, to readings of a monotonic one.
//
// The kernel slews both clocks alike, so the wall clock's lead changes only when it is set. A stamp
// that may be from before such a step cannot be converted, and the time of the read stands for it.
type stamper struct {
	now     func() (wall, reading int64) // read in that order
	lead    int64
	stepped bool // bytes stamped before a step may still be waiting
}

func newStamper(now func() (wall, reading int64)) *stamper {
	s := &stamper{now: now}
	s.lead = s.measureLead()
	return s
}

// measureLead takes the greatest of several readings, since a pause between the two clocks only lessens one.
func (s *stamper) measureLead() int64 {
	wall, reading := s.now()
	lead := wall - reading
	for range leadTries - 1 {
		wall, reading = s.now()
		lead = max(lead, wall-reading)
	}
	return lead
}

// convert is called just after a read, with its stamp or 0. The time it gives lies from floor to readAt.
func (s *stamper) convert(stamp, floor int64, drained bool) (at, readAt int64, kernel bool) {
	wall, readAt := s.now()
	if s.differs(wall - readAt) {
		if lead := s.measureLead(); s.differs(lead) {
			s.lead, s.stepped = lead, true
		}
	}
	at = stamp - s.lead
	kernel = stamp != 0 && !s.stepped && floor <= at && at <= readAt
	s.stepped = s.stepped && !drained
	if !kernel {
		at = readAt
	}
	return at, readAt, kernel
}

func (s *stamper) differs(lead int64) bool { return lead < s.lead-steady || lead > s.lead+steady }
