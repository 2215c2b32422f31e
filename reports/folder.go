package reports

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"assay/internal/fault"
	"assay/reports/internal/page"
)

const (
	// stagingPrefix must be nobody else's, since what has it is removed.
	// Verification passes over all that starts with ".report-".
	stagingPrefix = ".report-by-assay-"
	// abandonedAfter is far longer than writing a folder takes.
	abandonedAfter = 10 * time.Minute
)

// prepareFolder makes the parents of a folder that a user named, unless replacing it would lose anything.
func prepareFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, os.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(filepath.Clean(folder)), 0o777)
	}
	if err != nil {
		return fault.BadInputf("cannot write a report to %s: %w", folder, err)
	}
	if base := filepath.Base(folder); base == "." || base == ".." {
		return fault.BadInputf("a report takes the place of its folder, so give one such as %s",
			filepath.Join(folder, reportFolder))
	}
	if len(entries) > 0 {
		return fault.BadInputf("%s is not empty; a report needs a new or empty folder", folder)
	}
	return nil
}

// reportList names the files that were last rendered into a run's report folder. Any other there is the user's.
const reportList = ".assay-report"

// updateReport puts files in the place of those rendered before. If the folder is a link, what it points to is not
// touched.
func updateReport(folder string, files map[string]string) error {
	removeAbandoned(filepath.Dir(folder))
	if info, err := os.Lstat(folder); err == nil && info.Mode()&os.ModeSymlink != 0 {
		if err := os.Remove(folder); err != nil {
			return err
		}
	}
	earlier := []string{page.RevisionFile}
	list, unlisted := readList(folder)
	earlier = append(earlier, list...)
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		_, absent := os.Lstat(filepath.Join(folder, name))
		if absent == nil && unlisted == nil && !slices.Contains(earlier, name) {
			return fault.BadInputf("%s is in the way, and is no part of the report; move it", name)
		}
	}
	// Both reports are listed until the end, so that one that is cut short can be made again.
	if err := writeList(folder, slices.Concat(list, names)); err != nil {
		return err
	}
	if err := addFiles(folder, files); err != nil {
		return err
	}
	for _, name := range earlier {
		if _, rendered := files[name]; !rendered && name == filepath.Base(name) {
			os.Remove(filepath.Join(folder, name)) // verify names one that stays
		}
	}
	return writeList(folder, names)
}

func readList(folder string) ([]string, error) {
	path := filepath.Join(folder, reportList)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil, os.ErrNotExist
	}
	list, err := os.ReadFile(path)
	return strings.Fields(string(list)), err
}

func writeList(folder string, names []string) error {
	return addFiles(folder, map[string]string{reportList: strings.Join(names, "\n") + "\n"})
}

// addFiles writes files aside and only then moves them in, so that a full disk leaves the old ones whole.
// It replaces a link that has a file's name, and does not write through it.
func addFiles(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	removeAbandoned(dir)
	staging, err := os.MkdirTemp(dir, stagingPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := writeFiles(staging, files); err != nil {
		return err
	}
	for name := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777),
			os.Rename(filepath.Join(staging, name), path)); err != nil {
			return err
		}
	}
	return nil
}

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777),
			os.WriteFile(path, []byte(content), 0o666)); err != nil {
			return err
		}
	}
	return nil
}

// removeAbandoned clears away what a killed process left. Whatever stays does no harm.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), stagingPrefix) &&
			time.Since(info.ModTime()) > abandonedAfter {
			os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
