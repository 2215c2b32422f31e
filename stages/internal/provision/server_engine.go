package provision

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"assay/internal/engine"
	"assay/internal/fault"
	"assay/internal/hub"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/progress"
	"assay/stages/internal/provision/process"
)

// engineServer is a built-in engine, which the run starts as assay serve.
type engineServer struct{ plainServer }

func (s engineServer) kind() engine.Kind {
	kind, _ := engine.Lookup(s.provision.Kind)
	return kind
}

func (s engineServer) observe(v *survey) { v.addStarted("provision "+s.provision.Name, nil, nil) }

func (s engineServer) computes() bool {
	_, hasBackend := s.kind().Setting("backend")
	return hasBackend
}

func (s engineServer) Start(launch Launch) (Process, error) {
	kind, spec, executor := s.kind(), launch.Spec, launch.pool.Executor
	serve := []string{executor.Executable, "serve", kind.Name, "--listen", hostPort(launch.IP, launch.Port)}
	for _, argument := range append(serve, executor.engineFlags(kind, s.provision)...) {
		spec.Command = append(spec.Command, launch.pool.Expand(argument))
	}
	for name, secret := range s.provision.Secrets {
		setting, _ := kind.Setting(name)
		spec.Env = setEnv(spec.Env, setting.Env(), secret.Reveal())
	}
	return process.Start(spec)
}

// diagnose knows assay's exit code for bad input.
func (engineServer) diagnose(server *Instance, err error) error {
	if r := server.exited(); r != nil && r.howItEnded() == "exit status 2" {
		return fault.BadInputf("%w", err)
	}
	return err
}

func (engineServer) readAbout(ctx context.Context, server *Instance) error {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	for _, address := range server.URLs {
		var about map[string]string
		body, err := server.Call(ctx, address, Call{Method: http.MethodGet, Path: engine.AboutPath})
		if err == nil {
			err = json.Unmarshal(body, &about)
		}
		switch {
		case err != nil:
			return fmt.Errorf("ask the engine for its back end: %w", err)
		case server.about == nil:
			server.about = about
		case about["backend"] != server.about["backend"]:
			return fmt.Errorf("its replicas chose different back ends, %s and %s", server.about["backend"],
				about["backend"])
		}
	}
	return nil
}

// pin fetches and hashes the engine's models, so that its start neither downloads nor meets another commit.
func (s engineServer) pin(ctx context.Context, p pinner) (programs []record.Program, err error) {
	provision := s.provision
	for _, setting := range s.kind().Settings {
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
