package artifacts

import (
	"archive/zip"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	"assay/artifacts/internal/durable"
	"assay/artifacts/internal/tree"
	"assay/internal/fault"
)

// Pack writes a sealed run, with its report and signatures, as one zip file. The same files always
// give the same bytes. It gives the archive's SHA-256, and the files that it left out as no part of the run.
func (r *Run) Pack(archive string) (sum string, leftOut []string, err error) {
	if r.ID == "" {
		return "", nil, fault.BadInputf("%s is not sealed; finish it with --resume before packing it", r.Dir)
	}
	if _, err := os.Lstat(archive); err == nil {
		return "", nil, fault.BadInputf("%s already exists; remove it, or choose another name with --out", archive)
	}
	if err := r.CheckPlanShareable(); err != nil {
		return "", nil, err
	}
	members, leftOut, err := r.members()
	if err != nil {
		return "", nil, err
	}
	sum, err = durable.Write(archive, func(out io.Writer) error {
		packed := zip.NewWriter(out)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			file, err := members[name]()
			if err != nil {
				return err
			}
			err = r.CheckShareable(name, io.NewSectionReader(file, 0, file.Size()))
			if err == nil {
				err = tree.Add(packed, name, file)
			}
			file.Close()
			if err != nil {
				return err
			}
		}
		return packed.Close()
	})
	return sum, leftOut, err
}

// LeaveOut makes Pack leave out one of ReportFiles.
func (r *Run) LeaveOut(name string) {
	if r.foreign == nil {
		r.foreign = map[string]bool{}
	}
	r.foreign[name] = true
}

// opener opens a file that is to be packed.
type opener func() (*tree.File, error)

func textOpener(content string) opener {
	return func() (*tree.File, error) { return tree.Bytes(content), nil }
}

// members gives all that the run's archive is to hold, by name.
func (r *Run) members() (members map[string]opener, leftOut []string, err error) {
	present, err := r.folder.files.List(".")
	if err != nil {
		return nil, nil, r.folder.damaged(".", err)
	}
	members = map[string]opener{}
	pinned, inputs := maps.Clone(r.files), enclosable(r.Lock.Plan)
	pinned[manifestFile] = r.ID
	for _, name := range present {
		switch {
		case pinned[name] != "" || name == withheldFile:
		case inputs[name] != "":
			pinned[name] = inputs[name]
		case gitFiles[name] != "":
			members[name] = textOpener(gitFiles[name])
		case isClutter(name):
		case outsideSeal(name) && !r.foreign[name] && (topOf(name) == reportDir || path.Ext(name) == ".sig"):
			members[name] = func() (*tree.File, error) { return r.folder.openUnsealed(name) }
		default:
			leftOut = append(leftOut, name)
		}
	}
	for name := range pinned {
		if !r.withheld[name] {
			members[name] = func() (*tree.File, error) { return r.folder.openChecked(name, pinned) }
		}
	}
	for name, found := range r.enclosed {
		members[name] = func() (*tree.File, error) { return openFound(found, inputs[name]) }
	}
	if names := r.Withheld(); len(names) > 0 {
		list, err := json.MarshalIndent(withheldList{names}, "", "  ")
		if err != nil {
			return nil, nil, err
		}
		members[withheldFile] = textOpener(string(list) + "\n")
	}
	return members, leftOut, nil
}

func (f folder) openUnsealed(name string) (*tree.File, error) {
	file, err := f.open(name)
	if err != nil {
		return nil, f.damaged(name, err)
	}
	return file, nil
}
