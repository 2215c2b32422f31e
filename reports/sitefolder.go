package reports

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/fault"
)

// siteList names the files that a site was made of, so that a later one replaces those and no others.
const (
	siteList        = ".assay-site"
	siteListHeading = "# assay site wrote these files, and will replace them."
)

// siteFolder stages a site inside its folder.
type siteFolder struct {
	dir, staging string
	made         bool     // dir did not exist
	earlier      []string // the files of the site that is there
	// outdated names the runs whose earlier files give way to new ones, but for the files that are kept.
	outdated, kept map[string]bool
}

func openSiteFolder(dir string, runs []string) (*siteFolder, error) {
	if dir == "" {
		return nil, fault.BadInputf("a site needs a folder: give one with --out")
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if run, err := filepath.Abs(run); err == nil &&
			strings.HasPrefix(absolute+string(filepath.Separator), run+string(filepath.Separator)) {
			return nil, fault.BadInputf("%s is inside a run, which would then no longer verify", dir)
		}
	}
	f := &siteFolder{dir: dir, outdated: map[string]bool{}, kept: map[string]bool{}}
	removeAbandoned(dir)
	entries, err := os.ReadDir(dir)
	f.made = errors.Is(err, fs.ErrNotExist)
	if f.made {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return nil, fault.BadInputf("cannot write a site to %s: %w", dir, err)
	}
	if slices.ContainsFunc(entries,
		func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), stagingPrefix) }) {
		list, _ := os.ReadFile(filepath.Join(dir, siteList))
		lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(list), "\r\n", "\n")), "\n")
		f.earlier = lines[1:]
		if lines[0] != siteListHeading {
			return nil, fault.BadInputf("%s is not empty, and assay site did not make it; give a new or empty folder",
				dir)
		}
	}
	f.staging, err = os.MkdirTemp(dir, stagingPrefix)
	if err != nil {
		return nil, fault.BadInputf("cannot write a site to %s: %w", dir, err)
	}
	return f, nil
}

func (f *siteFolder) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("write the site to %s: %w", f.dir, err)
}

func (f *siteFolder) staged(name string) string {
	return filepath.Join(f.staging, filepath.FromSlash(name))
}

func (f *siteFolder) add(folder string, files map[string]string) error {
	return f.failed(writeFiles(f.staged(folder), files))
}

// commit moves the staged files into place, and with prune removes all that is left of the earlier site. It changes
// nothing if a file of someone else's is in the way, and nothing outside the folder.
func (f *siteFolder) commit(prune bool) error {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	stale := lo.SliceToMap(f.earlier, func(name string) (string, bool) { return name, true })
	var names []string
	err = fs.WalkDir(os.DirFS(f.staging), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) && !stale[name] {
			return fault.BadInputf("%s is in the way, and assay site did not make it; move it", name)
		}
		names = append(names, name)
		delete(stale, name)
		return nil
	})
	if err != nil {
		return err
	}
	list := func(names []string) error {
		return root.WriteFile(siteList, []byte(siteListHeading+"\n"+strings.Join(names, "\n")+"\n"), 0o666)
	}
	// Both sites are listed until the end, so that one that is cut short can be made again.
	if err := list(slices.Concat(f.earlier, names)); err != nil {
		return err
	}
	for _, name := range names {
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o777),
			root.Rename(filepath.Join(filepath.Base(f.staging), name), name)); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(stale)) {
		if !prune && (f.kept[name] || !f.outdated[runFolderOf(name)]) {
			names = append(names, name)
			continue
		}
		// Its folders go with it, once they are empty.
		for name = filepath.FromSlash(name); name != "." && root.Remove(name) == nil; {
			name = filepath.Dir(name)
		}
	}
	slices.Sort(names)
	return list(names)
}

func (f *siteFolder) close() {
	os.RemoveAll(f.staging)
	if f.made {
		os.Remove(f.dir) // only if no site came of it
	}
}
