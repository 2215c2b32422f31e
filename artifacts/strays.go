package artifacts

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"assay/artifacts/internal/durable"
)

func outsideSeal(name string) bool { return topOf(name) == reportDir || topOf(name) == signaturesDir }

var (
	// WSL keeps the mark of a download as a file, whose colon Windows spells as U+F03A.
	byFileManager = regexp.MustCompile(`(?i)^(\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|` +
		`(.*[:\x{f03a}._])?Zone\.Identifier)$`)
	ofRepository = regexp.MustCompile(`(?i)^(\.git.*|(README|LICEN[CS]E)(\.(md|txt|rst))?|__MACOSX)$`)
)

// isClutter reports whether a file is one that a file manager, git or a killed assay leaves.
func isClutter(name string) bool {
	base := path.Base(name)
	return byFileManager.MatchString(base) || gitFiles[name] != "" ||
		strings.HasPrefix(name, ".report-") || durable.IsTemporary(base)
}

// checkForStrays refuses any file that could be taken for a part of the run, and notes the harmless ones.
func (v *verifier) checkForStrays() {
	names, err := v.folder.files.List(".")
	if err != nil {
		v.unreadable(".", err)
	}
	var harmless []string
	for _, name := range names {
		_, sealed := v.manifest.Files[name]
		switch top := topOf(name); {
		case outsideSeal(name):
		case isClutter(name) && v.folder.passesForTable(name):
			v.Differ(name, "", "a reader of the tables could take it for rows, whatever its name")
		case sealed || name == manifestFile || name == withheldFile || gitFiles[name] != "":
		case isClutter(name):
			harmless = append(harmless, name)
		case ofRepository.MatchString(top):
			harmless = append(harmless, top)
		case top != inputsDir: // which checkEnclosed holds to the lock
			v.Differ(name, "", "the manifest does not list it")
		}
	}
	if len(harmless) > 0 {
		v.Note("These are no part of the run, and were not read: %s.", strings.Join(slices.Compact(harmless), ", "))
	}
}

// passesForTable reports whether a reader of Arrow datasets would get rows from a file. Those skip
// names that start with a dot, and know the format by a file's last bytes.
func (f folder) passesForTable(name string) bool {
	if path.Dir(name) == "." || strings.Contains("/"+name, "/.") {
		return false
	}
	file, err := f.open(name)
	if err != nil {
		return true // a link could lead to anything
	}
	defer file.Close()
	const magic = "ARROW1"
	last := make([]byte, len(magic))
	_, err = file.ReadAt(last, file.Size()-int64(len(magic)))
	return err == nil && string(last) == magic
}
