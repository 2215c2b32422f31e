package artifacts

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"assay/internal/credential"
	"assay/internal/fault"
)

// CheckShareable refuses a file that holds a credential, before it is written to a pack or a site. The name is the file's
// slashed path in the run, or in what is being written. The error does not quote the credential.
func (r *Run) CheckShareable(name string, content io.Reader) error {
	if path.Ext(name) == ".arrow" {
		return nil // tables hold figures, and words of servers that the logs hold too
	}
	if name == lockFile {
		if found := r.Lock.Plan.Exposed(); len(found) > 0 {
			return r.unshareable(name, "", found[0])
		}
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

func (r *Run) unshareable(name, where string, found credential.Found) error {
	advice := "Run the pipeline again, or use assay rerun: the new run will not hold it. If it is public, write nonsensitive(...) around it."
	switch folder, _, _ := strings.Cut(name, "/"); {
	case folder == logsDir:
		advice = "Leave the logs out, as assay pack --without logs does."
	case folder == reportDir:
		advice = "Remove that file."
	case name != lockFile && path.Ext(name) != ".hcl":
		advice = "If it is an input, leave the inputs out, as assay pack --without inputs does. Otherwise use assay rerun."
	}
	return fault.BadInputf("%s cannot be shared: %s%s holds a credential (%s). %s", r.Dir, name, where, found.Place, advice)
}
