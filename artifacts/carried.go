package artifacts

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"assay/artifacts/internal/tree"
	"assay/internal/fault"
	"assay/internal/plan"
)

// carriedAs gives the name under which the run holds one of its plan's files, if it should hold it.
func (r *Run) carriedAs(file plan.File) (name string, carried bool) {
	if !tree.ValidName(path.Clean(file.Path)) || file.Role == plan.RoleImport {
		return "", false
	}
	name = path.Join(pipelineDir, file.Path)
	return name, file.Role == plan.RoleSource || file.Role == plan.RoleScript || r.files[name] != "" ||
		r.folder.has(name)
}

// Uncarried lists the inputs of which the run holds only the hash:
// those too large to carry, or outside the pipeline's folder.
func (r *Run) Uncarried() (inputs []plan.File) {
	for _, file := range r.Lock.Plan.Files {
		if file.Role != plan.RoleInput {
			continue
		}
		if _, carried := r.carriedAs(file); !carried {
			inputs = append(inputs, file)
		}
	}
	return inputs
}

// writePipeline copies the files that the run carries into dir, each checked against the lock. It replaces nothing.
// Inputs that were too large to carry, or lay outside the pipeline's folder, are left for the caller to find.
func (r *Run) writePipeline(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fault.BadInputf("cannot make a folder for the pipeline: %w", err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	written := hashes{}
	for _, file := range r.Lock.Plan.Files {
		// A plan may spell one file in two ways.
		if name, carried := r.carriedAs(file); carried && !r.withheld[name] &&
			(written[name] == "" || written[name] != file.SHA256) {
			if err := r.copyCarried(root, name, file); err != nil {
				return err
			}
			written[name] = file.SHA256
		}
	}
	return nil
}

func (r *Run) copyCarried(root *os.Root, name string, file plan.File) error {
	source, err := r.folder.openChecked(name, hashes{name: file.SHA256})
	if err != nil {
		return err
	}
	defer source.Close()
	mode, target := fs.FileMode(0o666), path.Clean(file.Path)
	if file.Executable {
		mode = 0o777
	}
	if err := root.MkdirAll(path.Dir(target), 0o777); err != nil {
		return fmt.Errorf("copy the pipeline: %w", err)
	}
	out, err := root.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("copy the pipeline: %w", err)
	}
	_, err = io.Copy(out, io.NewSectionReader(source, 0, source.Size()))
	return errors.Join(err, out.Close())
}
