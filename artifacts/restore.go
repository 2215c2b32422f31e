package artifacts

import (
	"context"

	"assay/artifacts/internal/restore"
	"assay/internal/plan"
)

// Restored is a run's pipeline in a folder of its own, with the inputs that it did not carry found by their hashes.
type Restored struct{ folder *restore.Folder }

// Restore writes the run's pipeline to dir, an absolute path, and looks for its other inputs: in the run, at their old
// paths, and among the offered files and folders.
// Spellings are paths that the pipeline may be given in place of the old ones.
func (r *Run) Restore(ctx context.Context, dir string, offered, spellings []string) (Restored, error) {
	if err := r.writePipeline(dir); err != nil {
		return Restored{}, err
	}
	enclosed, err := r.writeEnclosed(dir)
	if err != nil {
		return Restored{}, err
	}
	folder, err := restore.Inputs(ctx, r.Lock, dir, append(enclosed, offered...), spellings)
	return Restored{folder}, err
}

// Moved gives where inputs were found, by their paths in the pipeline, for loading it.
func (r Restored) Moved() map[string]string { return r.folder.Moved }

// Missing names the inputs that were not found, with their sizes and hashes. A site variable may yet lead to them.
func (r Restored) Missing() error { return r.folder.Missing() }

// Settle checks that the loaded plan reads the pinned content, finds its servers' hash_files, and
// points its commands at the files that have moved.
func (r Restored) Settle(ctx context.Context, p *plan.Plan) error { return r.folder.Settle(ctx, p) }
