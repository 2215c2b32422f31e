// Package tree reads the files of a folder or of an archive that nobody vouches for. It follows no
// link, leaves the tree by no path, and opens nothing but regular files.
package tree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"assay/internal/fault"
)

// MaxFiles is the most names that a tree may hold.
const MaxFiles = 1_000_000

// Tree holds files under slashed paths.
type Tree interface {
	// Has reports whether anything has that name.
	Has(name string) bool
	Open(name string) (*File, error)
	// List gives the sorted names of all but the folders under dir, which is "." for the whole tree.
	// A folder on disk gives a .git at its top as one name.
	List(dir string) ([]string, error)
}

// File is an open file. It keeps the size that it had when it was opened.
type File struct {
	*io.SectionReader
	io.Closer
}

var (
	errLink      = errors.New("it is, or lies behind, a symbolic link, and assay follows none in a run")
	errIrregular = errors.New("it is not a regular file")
	errOutside   = errors.New("its path does not stay inside the run")
	errCrowded   = errors.New("it holds too many files")
)

// ValidName reports whether name is a plain path to something inside a tree.
func ValidName(name string) bool {
	return name != "." && !strings.Contains(name, "\x00") && filepath.IsLocal(name) && path.Clean(name) == name
}

// Folder is the tree under a path.
type Folder string

// Has implements Tree.
func (f Folder) Has(name string) bool {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return false
	}
	defer root.Close()
	_, err = look(root, name)
	return err == nil || errors.Is(err, errLink)
}

// look describes a file, unless the way to it has a link.
func look(root *os.Root, name string) (info fs.FileInfo, err error) {
	if !ValidName(name) {
		return nil, errOutside
	}
	reached := ""
	for step := range strings.SplitSeq(name, "/") {
		reached = path.Join(reached, step)
		info, err = root.Lstat(reached)
		if err != nil {
			return nil, fault.WithoutPath(err)
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return nil, errLink
		}
	}
	return info, nil
}

// Open implements Tree.
func (f Folder) Open(name string) (*File, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, fault.WithoutPath(err)
	}
	defer root.Close()
	info, err := look(root, name)
	if err != nil {
		return nil, err
	}
	return openRegular(root.OpenFile, name, info)
}

// openRegular looks before it opens, because opening a device can act on it, and again afterwards, in case of a swap.
func openRegular(open func(string, int, fs.FileMode) (*os.File, error), name string, info fs.FileInfo) (*File, error) {
	if !info.Mode().IsRegular() {
		return nil, errIrregular
	}
	file, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, fault.WithoutPath(err)
	}
	info, err = file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errIrregular
	}
	if err != nil {
		file.Close()
		return nil, fault.WithoutPath(err)
	}
	return &File{io.NewSectionReader(file, 0, info.Size()), file}, nil
}

// List implements Tree.
func (f Folder) List(dir string) ([]string, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, fault.WithoutPath(err)
	}
	defer root.Close()
	if dir != "." {
		switch info, err := look(root, dir); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil
		case err != nil:
			return nil, err
		case !info.IsDir():
			return nil, errors.New("it is not a folder")
		}
	}
	list := listing{root: root}
	err = list.add(dir)
	slices.Sort(list.names)
	return list.names, err
}

type listing struct {
	root  *os.Root
	names []string
	seen  int
}

// maxDepth is far deeper than any pipeline's folders.
const maxDepth = 64

func (l *listing) add(dir string) error {
	if strings.Count(dir, "/") > maxDepth {
		return errors.New("its folders are nested too deeply")
	}
	opened, err := l.root.OpenFile(dir, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer opened.Close()
	for {
		entries, err := opened.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		l.seen += len(entries)
		if l.seen > MaxFiles {
			return errCrowded
		}
		for _, entry := range entries {
			if name := path.Join(dir, entry.Name()); !entry.IsDir() || name == ".git" {
				l.names = append(l.names, name)
			} else if err := l.add(name); err != nil {
				return err
			}
		}
	}
}
