package artifacts

import (
	"context"
	"slices"

	"assay/artifacts/internal/restore"
	"assay/internal/plan"
)

// Restored is a run's pipeline in a folder of its own, with the inputs that it did not carry found by their hashes.
type Restored struct {
	folder        *restore.Folder
	earlier, anew []plan.Replacement
}

// Restore writes the run's pipeline to dir, an absolute path, and looks for its other inputs: in the run, at their old
// paths, and among the offered files and folders.
// Spellings are paths that the pipeline may be given in place of the old ones.
// Replacements are OLD=NEW pairs of paths or addresses.
func (r *Run) Restore(ctx context.Context, dir string, offered, spellings, replacements []string) (Restored, error) {
	anew, err := restore.ParseReplacements(replacements)
	if err != nil {
		return Restored{}, err
	}
	offered = slices.Concat(offered, restore.ReplacedInputs(r.Lock.Plan, anew))
	if err := r.writePipeline(dir); err != nil {
		return Restored{}, err
	}
	enclosed, err := r.writeEnclosed(dir)
	if err != nil {
		return Restored{}, err
	}
	folder, err := restore.Inputs(ctx, r.Lock, dir, append(enclosed, offered...), spellings)
	return Restored{folder, r.Lock.Plan.Replaced, anew}, err
}

// Moved gives where inputs were found, by their paths in the pipeline, for loading it.
func (r Restored) Moved() map[string]string { return r.folder.Moved }

// Missing names the inputs that were not found, with their sizes and hashes. A site variable may yet lead to them.
func (r Restored) Missing() error { return r.folder.Missing() }

// Settle makes the replacements in the loaded plan, checks that it reads the pinned content, finds its
// servers' hash_files, and points its commands at the files that have moved.
func (r Restored) Settle(ctx context.Context, p *plan.Plan) error {
	if err := restore.Replace(p, r.earlier, r.anew); err != nil {
		return err
	}
	return r.folder.Settle(ctx, p)
}
