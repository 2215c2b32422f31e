package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"assay/engines"
	"assay/stages"
)

func doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check this machine and its GPUs, and release clock locks that a dead run left",
		Example: "  assay doctor",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, out := interruptible(command), command.OutOrStdout()
			err := errors.Join(stages.Doctor(ctx, out), engines.Check(ctx, out, stages.ReserveCard), context.Cause(ctx))
			if err != nil {
				return failure{err}
			}
			return nil
		},
	}
}
