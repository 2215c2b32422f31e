package reports

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/internal/fault"
	"assay/reports/internal/doc"
	"assay/reports/internal/site"
)

// admitAll verifies the runs that a site is given. It passes over what is no run, as a wildcard brings such files
// along. A path that does not exist is a mistake.
func admitAll(paths []string, options SiteOptions) (members []*member, runs []string, err error) {
	for _, given := range paths {
		m, err := admit(given)
		if _, missing := os.Lstat(given); err != nil && missing != nil {
			return nil, nil, err
		}
		if err != nil {
			options.warn("passed over: " + err.Error())
			continue
		}
		if m.Unverified != "" {
			options.warn(given + " does not verify, and is marked so: " + m.Unverified)
		}
		members, runs = append(members, m), append(runs, given)
	}
	if len(members) == 0 {
		return nil, nil, fault.BadInputf("a site needs a run, and none was given")
	}
	return members, runs, nil
}

func markBaselines(members []*member, paths []string) error {
	taken := map[string]bool{}
	for _, path := range paths {
		run, err := artifacts.Open(path)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(members, func(m *member) bool { return m.ID == run.ID && m.Unverified == "" })
		if i < 0 {
			return fault.BadInputf("the baseline %s is not among the site's verified runs", path)
		} else if taken[run.Lock.Plan.Name] {
			return fault.BadInputf("the campaign %q can have only one baseline", run.Lock.Plan.Name)
		}
		members[i].Baseline, taken[run.Lock.Plan.Name] = true, true
	}
	return nil
}

func (o SiteOptions) warn(text string) {
	if o.Warnings != nil {
		fmt.Fprintln(o.Warnings, doc.Clean(text))
	}
}

// earlierRuns reads the runs that a site has from their downloads, less those that the given ones replace.
func (f *siteFolder) earlierRuns(given []*member, options SiteOptions) (members []*member) {
	archives := map[string]string{} // by the name of a run's folder; empty if it has none
	for _, file := range f.earlier {
		name := runFolderOf(file)
		if _, err := os.Lstat(filepath.Join(f.dir, file)); name == "" || err != nil {
			continue
		}
		if path.Ext(file) == ".zip" {
			archives[name] = file
		} else if _, known := archives[name]; !known {
			archives[name] = ""
		}
	}
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		archive := archives[name]
		// A damaged copy never takes the place of a download.
		replaces := func(m *member) bool { return m.owns(name) && (m.Unverified == "" || archive == "") }
		if slices.ContainsFunc(given, replaces) {
			f.outdated[name] = true
			continue
		}
		m := f.readBack(name, archive)
		if m.Unverified != "" {
			options.warn(filepath.Join(f.dir, m.Folder()) + " does not verify, and is marked so: " + m.Unverified)
		}
		members = append(members, m)
	}
	return members
}

// readBack gives a run of the site. One whose download cannot be read keeps the pages that it has.
func (f *siteFolder) readBack(name, archive string) *member {
	file := filepath.Join(f.dir, archive)
	m := &member{Run: site.Run{Unverified: "The site has its pages, but no download to check them against."}}
	if info, err := os.Stat(file); archive != "" && err == nil {
		if read, err := admit(file); err == nil {
			m = read
			m.Archive, m.ArchiveBytes = archive, info.Size()
		}
	}
	m.Name, m.published = name, true
	m.HasPages = slices.Contains(f.earlier, m.Folder()+"/index.html")
	return m
}

// runFolderOf gives the name of the run's folder that holds a file of a site, if one does.
func runFolderOf(file string) string {
	parts := strings.Split(file, "/")
	if len(parts) < 3 || parts[0] != site.RunsFolder || !filepath.IsLocal(file) {
		return ""
	}
	return parts[1]
}

// owns reports whether a folder of a site was made for this run, be it before the run was sealed.
func (m *member) owns(folder string) bool {
	return m.stored != nil && (folder == m.Name || strings.HasPrefix(folder, m.Name+"-") || folder == m.unsealedName())
}

func (m *member) unsealedName() string {
	return "unsealed-" + m.Lock.Created.UTC().Format("20060102-150405")
}

// distinctRuns drops further copies of a sealed run, unless they differ in their faults, and gives each a folder of
// its own. The earlier runs keep theirs.
func distinctRuns(earlier, given []*member) []*member {
	seen, names := map[string]bool{}, doc.FileNames{}
	for _, m := range earlier {
		seen[m.ID+m.Unverified], names[m.Name] = m.ID != "", true
	}
	slices.SortStableFunc(given, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.Unverified, b.Unverified), cmp.Compare(a.ID, b.ID))
	})
	members := earlier
	for _, m := range given {
		if seen[m.ID+m.Unverified] {
			continue
		}
		seen[m.ID+m.Unverified] = m.ID != ""
		if m.stored != nil {
			m.Name = names.Claim(m.Name)
		}
		members = append(members, m)
	}
	return members
}
