package provision

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"assay/internal/engine"
	"assay/internal/hub"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/progress"
)

// pinModels fetches and hashes the models of an engine, so that its start neither downloads nor meets another commit.
func (p pinner) pinModels(ctx context.Context, provision *plan.Provision) (programs []record.Program, err error) {
	kind, _ := engine.Lookup(provision.Kind)
	for _, setting := range kind.Settings {
		if setting.Type != engine.Model {
			continue
		}
		value := provision.Engine[setting.Name]
		source, err := setting.ParseModel(value)
		if err != nil {
			return nil, err
		}
		if source.Synthetic != "" {
			continue
		}
		if _, known := p.models[value]; !known {
			p.models[value], err = p.pinModel(ctx, value, source)
			if err != nil {
				return nil, err
			}
		}
		program := p.models[value]
		program.Provision, program.Host = provision.Name, provision.Host
		programs = append(programs, program)
	}
	return programs, nil
}

func (p pinner) pinModel(ctx context.Context, value string, source engine.ModelSource) (record.Program, error) {
	if source.Folder != "" {
		source.Folder = p.Plan.Locate(source.Folder)
	} else if commit := p.Plan.Commits[value]; commit != "" {
		source.Revision = commit
	}
	model, err := hub.Resolve(ctx, source, lines{p.progress})
	if err != nil {
		return record.Program{}, err
	}
	p.progress.Step("hashing %s", value)
	program := record.Program{Model: value, Commit: model.Commit}
	for _, name := range model.Files {
		file, err := p.hash(ctx, filepath.Join(model.Folder, name), name)
		if err != nil {
			return program, badUnlessStopped(ctx, err)
		}
		program.Files = append(program.Files, file)
	}
	p.served[value] = source.Folder
	if model.Commit != "" {
		p.served[value] = "hf:" + source.Repository + "@" + model.Commit
	} else if p.Plan.Moved[value] == "" {
		p.served[value] = value
	}
	return program, nil
}

// lines passes on text that is written a line at a time.
type lines struct{ progress.Teller }

func (l lines) Write(line []byte) (int, error) {
	l.Line("%s", strings.TrimSpace(string(line)))
	return len(line), nil
}

// engineFlags gives an engine its settings,
// with each model as it was pinned and each file where it lies on this machine.
func (e *Executor) engineFlags(kind engine.Kind, provision *plan.Provision) []string {
	values := engine.Values{}
	for name, value := range provision.Engine {
		switch setting, _ := kind.Setting(name); {
		case setting.Type == engine.Model && e.served[value] != "":
			value = e.served[value]
		case setting.NamesFile(value):
			if _, err := os.Stat(e.Plan.Moved[value]); err == nil {
				value = e.Plan.Moved[value]
			}
		}
		values[name] = value
	}
	return kind.Flags(values)
}
