package main

import (
	"errors"
	"io"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/pipelines"
	"assay/reports"
)

func auditCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit [PIPELINE-RUN-OR-SOURCE]",
		Short: "Review the method of a pipeline, a run, an import or someone's post",
		Example: "  assay audit bench\n" +
			"  assay audit post.md\n" +
			"  assay audit runs/first --json",
		Long: "Review the method of a pipeline, a run, an import, or any source of adopt, such as a post in\n" +
			"Markdown. Each finding has its evidence, why it matters and the fix.\n" +
			"The exit code is 1 if a finding is an error and is not waived.",
		Args: cobra.MaximumNArgs(1),
	}
	pipeline, asJSON := addPipelineFlags(command), addJSONFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		audit, err := auditOf(lo.FirstOr(args, "."), command.InOrStdin(), pipeline)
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

func auditOf(path string, stdin io.Reader, pipeline *pipelineFlags) (reports.Audit, error) {
	if !artifacts.IsRun(path) && pipelines.IsSource(path) {
		source, err := pipelines.ReadToAudit(path, stdin, pipeline.options)
		if err != nil {
			return reports.Audit{}, err
		}
		return reports.AuditSource(source.Name, source.Plans, source.LeftOut), nil
	}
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
