package restore

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/engine"
	"assay/internal/plan"
	"assay/internal/record"
)

// servedFiles are those that servers read on this machine, but for models from a hub, which are fetched by commit.
func (f *Folder) servedFiles() (files []record.HashedFile) {
	for _, program := range f.lock.Programs {
		if program.Host != "" || program.Commit != "" {
			continue
		}
		for _, file := range program.Files {
			if program.Model != "" {
				file.Path = program.Model + "/" + file.Path
			}
			files = plan.Merge(files, file)
		}
	}
	return files
}

// servedPaths gives a process's hash_files, or an engine's model if that is a folder.
func servedPaths(provision plan.Provision) []string {
	kind, _ := engine.Lookup(provision.Kind)
	setting, _ := kind.Setting("model")
	switch source, _ := setting.ParseModel(provision.Engine["model"]); {
	case provision.Host != "":
	case !provision.BuiltIn():
		return provision.Program().HashFiles
	case source.Folder != "":
		return []string{source.Folder}
	}
	return nil
}

// settleServers finds each of the served paths.
// The pinned one in its place says what a path from a site variable must hold.
func (f *Folder) settleServers(ctx context.Context, p *plan.Plan, strict bool) error {
	pinned, moves := f.lock.Plan.Provisions, map[string]string{}
	var order []string
	for i, provision := range p.Provisions {
		for k, spelled := range servedPaths(provision) {
			was := spelled
			if strict && i < len(pinned) && k < len(servedPaths(pinned[i])) {
				was = servedPaths(pinned[i])[k]
			}
			if _, done := moves[spelled]; done {
				continue
			}
			found, err := f.settleTree(ctx, spelled, was)
			if err != nil {
				return err
			}
			moves[spelled], order = found, append(order, spelled)
		}
	}
	for _, spelled := range order {
		if moves[spelled] != spelled {
			relocate(p, spelled, moves[spelled])
		}
	}
	return f.settlePrograms(ctx, p)
}

// settleTree gives the path to use for a file or folder that the run pinned as was.
func (f *Folder) settleTree(ctx context.Context, spelled, was string) (string, error) {
	found, roots := map[string]string{}, []string{}
	for _, file := range f.servedFiles() {
		rest, under := strings.CutPrefix(file.Path, was)
		if !under || rest != "" && (rest[0] != '/' || !filepath.IsLocal(rest[1:])) {
			continue
		}
		at := f.finder.find(ctx, file, f.here(spelled+rest), spelled+rest, f.here(file.Path), file.Path)
		if at == "" {
			f.missing = append(f.missing, file)
			continue
		}
		if filepath.IsLocal(spelled) {
			if err := f.place(ctx, spelled+rest, at, file); err != nil {
				return "", err
			}
		}
		found[rest], roots = at, append(roots, strings.TrimSuffix(at, rest))
	}
	roots = slices.Compact(roots)
	switch {
	case len(roots) == 0 || filepath.IsLocal(spelled) || len(roots) == 1 && roots[0] == filepath.Clean(f.here(spelled)):
		return spelled, nil
	case found[""] != "":
		return f.withEnding(spelled, found[""])
	case len(roots) == 1 && isFolder(roots[0]):
		return roots[0], nil
	}
	// The folder's files lie apart, or under other names.
	farm := f.newFarm()
	for rest, at := range found {
		if err := link(f.dir, farm+rest, at); err != nil {
			return "", err
		}
	}
	return f.here(farm), nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// settlePrograms finds the programs that lay in the pipeline's own folder. Any other is whichever this machine has.
func (f *Folder) settlePrograms(ctx context.Context, p *plan.Plan) error {
	for _, program := range f.lock.Programs {
		binary := program.Binary
		if _, err := os.Stat(f.here(binary.Path)); err == nil || program.Host != "" || !filepath.IsLocal(binary.Path) ||
			!executes(p, binary.Path) {
			continue
		}
		if at := f.finder.find(ctx, binary, binary.Path); at == "" {
			f.missing = append(f.missing, binary)
		} else if err := f.place(ctx, binary.Path, at, binary); err != nil {
			return err
		}
	}
	return nil
}

func executes(p *plan.Plan, program string) bool {
	starts := func(command []plan.Text) bool { return len(command) > 0 && command[0].Reveal() == program }
	return slices.ContainsFunc(p.Provisions, func(v plan.Provision) bool { return starts(v.Program().Command) }) ||
		slices.ContainsFunc(p.Cells, func(c plan.Cell) bool {
			return c.Request.Command != nil && starts(c.Request.Command.Command)
		})
}
