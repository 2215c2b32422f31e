package restore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
)

// mostOffered bounds the memory that a search of the wrong folder takes.
const mostOffered = 500_000

// finder looks for files by their content.
type finder struct {
	offered []string          // absolute paths of files
	sums    map[string]string // by path; empty for a file that cannot be read
}

func newFinder(paths []string) (*finder, error) {
	f := &finder{sums: map[string]string{}}
	for _, path := range paths {
		root, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(root)
		if err != nil {
			return nil, fault.BadInputf("--input: %w", err)
		}
		if info.IsDir() {
			root += string(filepath.Separator) // so that a link to a folder is entered
		}
		err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				f.offered = append(f.offered, name)
			}
			if len(f.offered) > mostOffered {
				return fault.BadInputf("--input %s: there are more than %d files to search; name a smaller folder",
					path, mostOffered)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Find gives the paths of a plan's inputs by their hashes. It looks for each at its own path from each of the
// folders, and then among the offered files and folders. The error names those that it did not find.
func Find(ctx context.Context, inputs []plan.File, folders, offered []string) (map[string]string, error) {
	f, err := newFinder(offered)
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	var missing []record.HashedFile
	for _, input := range inputsOf(&plan.Plan{Files: inputs}) {
		hints := mapItems(folders, func(dir string) string { return (&plan.Plan{Dir: dir}).Locate(input.Path) })
		if path := f.find(ctx, input, hints...); path != "" {
			found[input.SHA256] = path
		} else {
			missing = append(missing, input)
		}
	}
	return found, cmp.Or(context.Cause(ctx), lacking(missing))
}

// find gives the absolute path of a file with the wanted content, or "".
// It tries the hints, then offered files of the same name, then the rest.
func (f *finder) find(ctx context.Context, wanted record.HashedFile, hints ...string) string {
	namesakes := slices.DeleteFunc(slices.Clone(f.offered), func(path string) bool {
		return filepath.Base(path) != filepath.Base(wanted.Path)
	})
	for _, path := range slices.Concat(hints, namesakes, f.offered) {
		if path, err := filepath.Abs(path); err == nil && f.holds(ctx, path, wanted) {
			return path
		}
	}
	return ""
}

func (f *finder) holds(ctx context.Context, path string, wanted record.HashedFile) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || wanted.Bytes > 0 && info.Size() != wanted.Bytes {
		return false
	}
	if _, known := f.sums[path]; !known {
		f.sums[path] = sum(ctx, path, info.Size())
	}
	return f.sums[path] != "" && f.sums[path] == wanted.SHA256
}

// sum reads no more than the stated size, since a stranger's lock may name a file that never ends.
func sum(ctx context.Context, path string, size int64) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash, content := sha256.New(), io.LimitReader(file, size)
	for ctx.Err() == nil {
		if _, err := io.CopyN(hash, content, 64<<20); errors.Is(err, io.EOF) {
			return hex.EncodeToString(hash.Sum(nil))
		} else if err != nil {
			break
		}
	}
	return ""
}
