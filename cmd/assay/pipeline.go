package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/engines"
	"assay/internal/fault"
	"assay/internal/plan"
	"assay/pipelines"
)

// pipelineFlags are the flags of every command that loads a pipeline.
type pipelineFlags struct{ options pipelines.Options }

func addPipelineFlags(command *cobra.Command) *pipelineFlags {
	f := &pipelineFlags{}
	flags := command.Flags()
	flags.StringArrayVar(&f.options.Vars, "var", nil, "set a variable, as `name=value`; may be repeated")
	flags.StringArrayVar(&f.options.VarFiles, "var-file", nil, "set variables from a `file`; may be repeated")
	flags.StringSliceVar(&f.options.Only, "only", nil, "keep only this `measure`; may be repeated")
	return f
}

func (f *pipelineFlags) addBaselineFlag(command *cobra.Command) {
	addBaselineFlag(command, &f.options.Baseline, "also measure every cell with this `name=value`, and compare the two")
}

func addBaselineFlag(command *cobra.Command, baseline *string, usage string) {
	command.Flags().Func("baseline", usage, func(argument string) error {
		switch {
		case *baseline != "":
			return errors.New("a run has one baseline; to change several settings, derive them from one variable")
		case !strings.Contains(argument, "="):
			return errors.New("write it as NAME=VALUE; to judge against an earlier run, use assay compare")
		}
		*baseline = argument
		return nil
	})
}

func (f *pipelineFlags) given() bool {
	return len(f.options.Vars)+len(f.options.VarFiles)+len(f.options.Only)+len(f.options.Baseline) > 0
}

func (f *pipelineFlags) load(path string) (*plan.Plan, error) {
	f.options.Environ, f.options.CheckEngineFile = os.Environ(), engines.CheckFile
	return pipelines.Load(path, f.options)
}

// openPinned opens a run that was given in place of a pipeline.
func (f *pipelineFlags) openPinned(path string) (*artifacts.Run, error) {
	if f.given() {
		return nil, fault.BadInputf("%s is a run, whose plan is pinned; "+
			"--var, --var-file and --only are for a pipeline, such as the folder pipeline/ of a run", path)
	}
	return artifacts.Open(path)
}
