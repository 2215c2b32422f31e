package reports

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
	"assay/reports/internal/page"
	"assay/reports/internal/site"
)

// SiteOptions are the settings of Site.
type SiteOptions struct {
	Title    string
	Prune    bool      // remove the runs of an earlier site that are not given again
	Warnings io.Writer // told of each run that does not verify, and of what is no run
	// Baselines are runs, at most one of a campaign, against which its later ones are held.
	Baselines []string
	// The downloads are without their runs' logs and data sets, unless these ask for them.
	WithLogs, WithInputs bool
}

// Site verifies runs and writes them, with an index and each campaign's history, as static pages. It
// gives the path of the index. The folder must be new, empty or an earlier site, to which it adds.
func Site(folder string, runs []string, options SiteOptions) (index string, err error) {
	given, runs, err := admitAll(runs, options)
	if err != nil {
		return "", err
	}
	out, err := openSiteFolder(folder, runs)
	if err != nil {
		return "", err
	}
	defer out.close()
	var earlier []*member
	if !options.Prune {
		earlier = out.earlierRuns(given, options)
	}
	members := distinctRuns(earlier, given)
	if err := markBaselines(members, options.Baselines); err != nil {
		return "", err
	}
	for _, m := range members {
		if m.stored != nil {
			if err := m.stored.CheckPlanShareable(); err != nil {
				return "", err
			}
		}
		// A run that does not verify may have neither pages nor a download.
		if err := m.prepare(out, options); err != nil && m.Unverified == "" {
			return "", out.failed(err)
		}
	}
	s := site.New(cmp.Or(options.Title, "Benchmarks"), format.Map(members, func(m *member) *site.Run { return &m.Run }))
	for _, m := range members {
		if err := m.publish(out, s); err != nil {
			return "", err
		}
	}
	for name, p := range s.Pages() {
		files := map[string]string{path.Base(name): p.HTML()}
		addPictures(files, p)
		if err := out.add(path.Dir(name), files); err != nil {
			return "", err
		}
	}
	return filepath.Join(folder, "index.html"), out.failed(out.commit(options.Prune))
}

// member is a run on its way into a site.
type member struct {
	site.Run
	stored    *artifacts.Run // nil if it cannot be opened
	revision  *page.Revision
	pages     []page.Page
	published bool // it was read from its download in the site, which stays as it is
}

const longestReason = 240

// admit verifies a run. Only what is no run at all is an error.
func admit(dir string) (*member, error) {
	v, err := artifacts.Verify(dir, nil)
	if err != nil {
		return nil, err
	}
	VerifyPages(v)
	m := &member{stored: v.Run}
	if !v.Verified {
		// A public page must not give away the paths of this machine.
		// A bare name tells nothing, and may be a word or a number of the reason.
		typed := slices.DeleteFunc([]string{dir, filepath.Clean(dir)}, func(path string) bool {
			return path == filepath.Base(path)
		})
		m.Unverified = format.Shorten(hider(append(absolutePaths(dir), typed...))(v.Mismatches[0].String()),
			longestReason)
	}
	if m.stored == nil {
		m.stored, _ = artifacts.Open(dir) // the verification has said what is wrong
	}
	m.Name = filepath.Base(dir)
	if m.stored == nil {
		return m, nil
	}
	m.Run.Run = compared(m.stored)
	m.Name = cmp.Or(format.ID(m.ID), m.unsealedName())
	m.revision, _ = storedRevision(m.stored) // likewise
	if verdict := verdictOf(m.stored); !verdict.isOf(m.stored) {
		m.RerunOf, m.Rule = verdict.Old.ID, verdict.Options
	}
	return m, nil
}

// prepare makes the run's pages and its download, each if it can.
func (m *member) prepare(out *siteFolder, options SiteOptions) (err error) {
	if m.stored == nil {
		return nil
	}
	revised, err := revisedSource(m.stored, m.revision)
	if err != nil {
		m.Digest = page.NewDigest(source(m.stored), m.Folder())
		return err
	}
	m.Digest = page.NewDigest(revised, m.Folder())
	if m.revision != nil && !m.revision.WhatIf.IsZero() { // a history follows what was planned
		m.Figures = page.NewDigest(source(m.stored), m.Folder()).Figures
	}
	m.pages, err = page.Build(revised)
	if m.published {
		return err
	}
	m.HasPages = err == nil
	return errors.Join(err, m.stored.Withhold(options.withheld()...), m.pack(out))
}

func (o SiteOptions) withheld() (parts []string) {
	if !o.WithLogs {
		parts = append(parts, artifacts.PartLogs)
	}
	if !o.WithInputs {
		parts = append(parts, artifacts.PartDatasets)
	}
	return parts
}

func (m *member) pack(out *siteFolder) error {
	archive := m.Folder() + "/" + doc.FileNames{}.Claim(m.Lock.Plan.Name) + "-" + m.Name + ".zip"
	if _, _, err := Pack(m.stored, out.staged(archive)); err != nil {
		return err
	}
	info, err := os.Stat(out.staged(archive))
	if err == nil {
		m.Archive, m.ArchiveBytes = archive, info.Size()
	}
	return err
}

func (m *member) publish(out *siteFolder, s *site.Site) error {
	if m.pages == nil {
		return nil
	}
	for _, p := range m.pages {
		p.Trail = s.Trail(&m.Run, "")
		m.Announce(p.Page)
		if m.Unverified != "" {
			p.Blocks = slices.Insert(p.Blocks, 0, m.Warning())
		}
	}
	files, err := filesOf(m.stored, m.pages, m.revision)
	m.pages = nil
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := m.stored.CheckShareable(name, strings.NewReader(content)); err != nil {
			return err
		}
	}
	out.outdated[m.Name], out.kept[m.Archive] = true, m.published
	return out.add(m.Folder(), files)
}
