package main

import (
	"errors"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/reports"
)

func auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit [PIPELINE-OR-RUN]",
		Short: "Review the method of a pipeline, a run, an import or published tables",
		Example: "  assay audit bench\n" +
			"  assay audit runs/first --json",
		Long: "Review the method of a pipeline, a run, an import or published tables. Each finding has its\n" +
			"evidence, why it matters and the fix. The exit code is 1 if a finding is an error and is not waived.",
		Args: cobra.MaximumNArgs(1),
	}
	pipeline, asJSON := addPipelineFlags(command), addJSONFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		audit, err := auditOf(lo.FirstOr(args, "."), pipeline)
		if err != nil {
			return err
		}
		write := audit.Show
		if *asJSON {
			write = audit.ShowJSON
		}
		if err := write(command.OutOrStdout()); err != nil || audit.Errors() == 0 {
			return err
		}
		return failure{errors.New("the audit found a figure or a claim that is wrong or unsupported")}
	}
	return command
}

func auditOf(path string, pipeline *pipelineFlags) (reports.Audit, error) {
	if !artifacts.IsRun(path) {
		p, err := pipeline.load(path)
		if err != nil {
			return reports.Audit{}, err
		}
		return reports.AuditPlan(p), nil
	}
	run, err := pipeline.openPinned(path)
	if err != nil {
		return reports.Audit{}, err
	}
	return reports.AuditRun(run), nil
}
