package artifacts

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/internal/record"
)

// An attempt under way lies in partial/ or, if several are at once, in a lane's folder below it.

// inLane moves a path in partial/ to the folder's lane.
func (f folder) inLane(name string) string {
	if f.lane == 0 {
		return name
	}
	return fmt.Sprintf("%s/lane-%d%s", partialDir, f.lane, strings.TrimPrefix(name, partialDir))
}

func (f folder) clearLane() error {
	err := os.RemoveAll(f.path(f.inLane(partialDir)))
	if f.lane > 0 {
		_ = os.Remove(f.path(partialDir)) // it stays while another lane is in use
	}
	return err
}

// busyLanes gives the folder for each lane that holds an attempt, and last for partial/ itself if that does.
func (f folder) busyLanes() (lanes []folder) {
	for lane := 1; lane <= plan.MaxMachines+1; lane++ {
		f.lane = lane % (plan.MaxMachines + 1)
		if f.has(f.inLane(partialFile)) {
			lanes = append(lanes, f)
		}
	}
	return lanes
}

// salvagePartials commits the attempts that were cut short, with the rows that reached the disk.
func (w *Writer) salvagePartials() error {
	for _, lane := range w.folder.busyLanes() {
		attempt := lane.readCut(w.lock, w.Attempts())
		if attempt == nil {
			continue
		}
		files, err := w.storeSpools(lane, attempt)
		if err == nil {
			err = w.commitPartial(lane, attempt, files)
		}
		if err != nil {
			return err
		}
	}
	return w.folder.clearLane()
}

// readCut gives the lane's attempt with the ID after the earlier ones,
// or nil if it cannot be read or was committed after all.
func (f folder) readCut(lock *record.Lock, earlier []record.Attempt) *record.Attempt {
	var cut record.Attempt
	if _, err := f.readJSON(f.inLane(partialFile), nil, &cut); err != nil {
		return nil
	}
	id := len(earlier) + 1
	if f.lane > 0 {
		// Its ID was provisional, so only its trial and try tell.
		if slices.ContainsFunc(earlier,
			func(a record.Attempt) bool { return a.Cell == cut.Cell && a.Repeat == cut.Repeat && a.Try == cut.Try }) {
			return nil
		}
		cut.ID = id
	}
	if checkAttempt(lock.Plan, &cut, id) != nil {
		return nil
	}
	return &cut
}
