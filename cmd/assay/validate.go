package main

import (
	"fmt"

	"github.com/samber/lo"
	"github.com/spf13/cobra"
)

func validateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "validate [PIPELINE]",
		Short:   "Report every mistake in a pipeline, without starting anything",
		Example: "  assay validate bench --var-file bench/small.vars.hcl",
		Args:    cobra.MaximumNArgs(1),
	}
	pipeline := addPipelineFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		p, err := pipeline.load(lo.FirstOr(args, "."))
		if err == nil {
			_, err = fmt.Fprintf(command.OutOrStdout(), "%s is valid (cells: %d, trials: %d)\n", lo.FirstOr(args, "."),
				len(p.Cells), len(p.Schedule()))
		}
		return err
	}
	return command
}
