package artifacts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"assay/artifacts/internal/table"
	"assay/internal/credential"
	"assay/internal/fault"
)

// CheckPlanShareable refuses a run whose lock shows a credential, as that of an earlier release may.
func (r *Run) CheckPlanShareable() error {
	if found := r.Lock.Plan.Exposed(); len(found) > 0 {
		return r.unshareable(lockFile, "", found[0])
	}
	return nil
}

// CheckShareable refuses a file that holds a credential, before it is written to a pack or a site. The name is
// the file's slashed path in the run, or in what is being written. The error does not quote the credential.
func (r *Run) CheckShareable(name string, content io.Reader) error {
	var attempt int
	if _, err := fmt.Sscanf(name, table.Events.Name+"/%d.arrow", &attempt); err == nil {
		return r.checkEvents(name, attempt)
	}
	if folder, _, _ := strings.Cut(name, "/"); path.Ext(name) == ".arrow" && folder != pipelineDir {
		return nil // the other tables hold no words of a server's
	}
	// Each piece starts with the end of the one before, so that no key is cut in two.
	const piece, overlap = 1 << 20, 8 << 10
	var text []byte
	for line, more := 1, true; more; {
		buffer := bytes.NewBuffer(text)
		_, err := io.CopyN(buffer, content, piece)
		if err != nil && !errors.Is(err, io.EOF) {
			return r.folder.damaged(name, err)
		}
		text, more = buffer.Bytes(), err == nil
		for _, found := range slices.DeleteFunc(credential.Keys(string(text)), r.Lock.Plan.IsPublic) {
			if before, after, _ := bytes.Cut(text, []byte(found.Value)); len(after) > 0 || !more {
				return r.unshareable(name, fmt.Sprintf(", line %d,", line+bytes.Count(before, []byte("\n"))), found)
			}
		}
		done := max(0, len(text)-overlap)
		line += bytes.Count(text[:done], []byte("\n"))
		text = text[done:]
	}
	return nil
}

// checkEvents reads the table, since its file is compressed.
func (r *Run) checkEvents(name string, attempt int) error {
	events, err := r.Events(attempt)
	for _, event := range events {
		if found := slices.DeleteFunc(credential.Keys(event.Detail), r.Lock.Plan.IsPublic); len(found) > 0 {
			return r.unshareable(name, "", found[0])
		}
	}
	return err
}

func (r *Run) unshareable(name, where string, found credential.Found) error {
	advice := "Measure again, as with assay rerun: the new run will not hold it."
	switch folder, _, _ := strings.Cut(name, "/"); {
	case folder == logsDir:
		advice = "Leave the logs out, as assay pack --without logs does."
	case folder == reportDir:
		advice = "Remove that file."
	case slices.Contains(namesOf(PartInputs, r.Lock.Plan, r.files), name):
		advice = "Leave the inputs out, as assay pack --without inputs does."
	}
	const format = "%s cannot be shared: %s%s holds a credential (%s). %s"
	return fault.BadInputf(format, r.Dir, name, where, found.Place, advice)
}
