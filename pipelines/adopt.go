package pipelines

import (
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/pipelines/internal/adopt"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/write"
	"assay/pipelines/internal/compile"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/source"
)

// Adopted is a campaign of someone else's source, as a pipeline.
type Adopted struct {
	Name string `json:"name"`
	// Dir is where it was written. It is nil until then, and for a campaign that no pipeline can express.
	Dir *string `json:"dir"`
	// Exact is set if nothing is left out. Where there is no pipeline, LeftOut starts with the cause.
	Exact   bool           `json:"exact"`
	LeftOut []plan.LeftOut `json:"left_out"`

	files    map[string][]byte
	needsURL bool
}

// Refused reports whether no pipeline can express it.
func (a *Adopted) Refused() bool { return a.files == nil }

// Adopt reads a source, or standard input if the path is "-", and gives its campaigns:
// all, or the one that is selected.
// It executes and fetches nothing.
func Adopt(path string, stdin io.Reader, selected string) ([]*Adopted, error) {
	s, err := adopt.Read(path, stdin)
	if err != nil {
		return nil, err
	}
	campaigns, err := s.Campaigns()
	if err != nil {
		return nil, err
	}
	var all []*Adopted
	var names []string
	for _, c := range campaigns {
		names = append(names, c.Name)
		if selected == "" || selected == c.Name {
			all = append(all, adopted(s, c))
		}
	}
	if all == nil {
		return nil, fault.BadInputf("%s has no campaign %q.%s", s.Name(), selected, diag.Suggest(selected, names))
	}
	return all, nil
}

func adopted(s adopt.Source, c *campaign.Campaign) *Adopted {
	a := &Adopted{Name: c.Name}
	if c.Refused == nil {
		a.files, a.needsURL = s.Files(c), write.NeedsURL(c)
		a.check(s, c)
	}
	a.LeftOut = c.Departures()
	a.Exact = len(a.LeftOut) == 0
	return a
}

// check refuses a campaign whose pipeline is not valid, as when its source asks for no requests or for too many cells.
// One that needs values from the user cannot be checked yet.
func (a *Adopted) check(s adopt.Source, c *campaign.Campaign) {
	isOpen := func(item plan.LeftOut) bool { return strings.HasPrefix(item.Where, "var.") }
	if slices.ContainsFunc(c.LeftOut, isOpen) {
		return
	}
	if _, err := a.Plan(Options{}); err != nil {
		const mostLines = 12
		lines := strings.SplitN(err.Error(), "\n", mostLines+1)
		why := "its pipeline would not be valid: " + strings.Join(lines[:min(len(lines), mostLines)], "\n")
		c.Refused, a.files = &plan.LeftOut{Where: s.Name(), Text: c.Name, Why: why}, nil
	}
}

// Plan compiles the pipeline, which need not have been written. It is for reading and not for running: where the
// pipeline needs a url and none is given, one on this machine stands in.
func (a *Adopted) Plan(options Options) (*plan.Plan, error) {
	if a.Refused() {
		return nil, fault.BadInputf("%s cannot be adopted: %s: %s", a.Name, a.LeftOut[0].Where, a.LeftOut[0].Why)
	}
	// No file of the user's is part of it, so it is compiled in a folder that is not there.
	dir := filepath.Join(os.TempDir(), "assay-"+rand.Text())
	in := compile.Input{
		Path: a.Name, Dir: dir, Vars: options.Vars, VarFiles: options.VarFiles, Environ: options.Environ,
		Only: options.Only,
	}
	if a.needsURL {
		in.Environ = append([]string{"ASSAY_VAR_url=http://127.0.0.1:8000"}, in.Environ...)
	}
	p, _, err := compile.Plan(in, func(problems *diag.List) ([]*source.File, error) {
		return []*source.File{source.ParseContent(write.Main, a.files[write.Main], problems)}, nil
	})
	return p, err
}

// WriteAdopted writes one campaign into dir, or several into a folder each. If any file is there already, or cannot
// be written, it leaves none.
func WriteAdopted(all []*Adopted, dir string) error {
	var written []string
	for _, a := range all {
		if a.Refused() {
			continue
		}
		own := dir
		if len(all) > 1 {
			own = filepath.Join(dir, a.Name)
		}
		paths, err := createFiles(own, a.files)
		if err != nil {
			return errors.Join(err, removeAll(written))
		}
		a.Dir, written = &own, append(written, paths...)
	}
	return nil
}

// createFiles writes new files into a folder, which it makes if need be. It leaves all of them, or none.
func createFiles(dir string, files map[string][]byte) (written []string, err error) {
	if err := makeFolder(dir); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, name)
		if err := createFile(path, files[name]); err != nil {
			return nil, errors.Join(err, removeAll(written))
		}
		written = append(written, path)
	}
	return written, nil
}

func removeAll(paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}
