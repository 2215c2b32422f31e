package main

import (
	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/reports"
)

func planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan [PIPELINE-OR-RUN]",
		Short: "Show the cells, commands, server starts, secrets and time of a pipeline or a run",
		Example: "  assay plan bench\n" +
			"  assay plan runs/first --json",
		Args: cobra.MaximumNArgs(1),
	}
	pipeline, asJSON := addPipelineFlags(command), addJSONFlag(command)
	pipeline.addBaselineFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		p, err := planOf(lo.FirstOr(args, "."), pipeline)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return reports.PlanJSON(command.OutOrStdout(), p)
		}
		return reports.Plan(command.OutOrStdout(), p)
	}
	return command
}

func planOf(path string, pipeline *pipelineFlags) (*plan.Plan, error) {
	if !artifacts.IsRun(path) {
		return pipeline.load(path)
	}
	run, err := pipeline.openPinned(path)
	if err != nil {
		return nil, err
	}
	return run.Lock.Plan, nil
}
