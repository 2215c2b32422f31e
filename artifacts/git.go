package artifacts

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path"
	"slices"

	"assay/artifacts/internal/durable"
)

const (
	gitAttributesFile = ".gitattributes"
	gitIgnoreFile     = ".gitignore"
)

// gitFiles make git keep a run whole, since a folder's own rules outrank those above it.
// They lie outside the seal, because some uploaders drop hidden files.
var gitFiles = map[string]string{
	gitAttributesFile: "# A run is checked by its hashes, so git must not change a byte of it.\n* -text -ident\n",
	gitIgnoreFile:     gitIgnore(),
}

// gitIgnore names the run's own files one by one, so that a user's .env among them stays ignored.
func gitIgnore() string {
	rules := "# A run needs all of these, whatever else the repository ignores.\n"
	unsealed := []string{
		manifestFile, reportDir, signaturesDir, inputsDir, withheldFile, gitAttributesFile, gitIgnoreFile,
	}
	for _, name := range slices.Concat(sealedNames, unsealed) {
		rules += "!/" + name + "\n"
		if path.Ext(name) == "" {
			rules += "!/" + name + "/**\n"
		}
	}
	return rules
}

func (w *Writer) writeGitFiles() error {
	for name, content := range gitFiles {
		if err := durable.WriteBytes(w.folder.path(name), []byte(content)); err != nil {
			return err
		}
	}
	return nil
}

var errLineEndings = errors.New("its line endings were changed, as git's core.autocrlf does; " +
	"clone with -c core.autocrlf=false, or ask for the run's archive")

// whyAltered says what is wrong with a file that lacks its recorded hash.
func (f folder) whyAltered(name, recorded string) error {
	if f.differsInLineEndings(name, recorded) {
		return errLineEndings
	}
	return errAltered
}

// differsInLineEndings reports whether a file would have the recorded hash if all its lines ended in LF, or in CRLF.
func (f folder) differsInLineEndings(name, recorded string) bool {
	file, err := f.open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	withLF, withCRLF := sha256.New(), sha256.New()
	lines := bufio.NewReaderSize(file, 1<<20)
	for err == nil || errors.Is(err, bufio.ErrBufferFull) {
		var line []byte
		line, err = lines.ReadSlice('\n')
		line, ended := bytes.CutSuffix(line, []byte("\n"))
		if ended {
			line = bytes.TrimSuffix(line, []byte("\r"))
		}
		withLF.Write(line)
		withCRLF.Write(line)
		if ended {
			withLF.Write([]byte("\n"))
			withCRLF.Write([]byte("\r\n"))
		}
	}
	return hex.EncodeToString(withLF.Sum(nil)) == recorded || hex.EncodeToString(withCRLF.Sum(nil)) == recorded
}
