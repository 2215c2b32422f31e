package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"assay/internal/fault"
	"assay/reports"
)

func historyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "history RUN...",
		Short: "Find steps and slow creep in many runs, and judge the latest against a baseline",
		Long: "history puts the runs in order of time, and finds where each judged figure changed by more than\n" +
			"the noise between runs. " +
			"It exits 1 while the latest run stands worse than the baseline, or cannot be judged.",
		Example: "  assay history runs/*\n  assay history runs/* --baseline runs/release --json",
		Args:    cobra.MinimumNArgs(1),
	}
	asJSON := addJSONFlag(command)
	baseline := command.Flags().String("baseline", "",
		"hold the latest run against the level of this `run` (default: the first stable level)")
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("baseline") && *baseline == "" {
			return fault.BadInputf("--baseline needs a run")
		}
		history, err := reports.ReadHistory(args, *baseline)
		if err != nil {
			return err
		}
		show := history.Show
		if *asJSON {
			show = history.ShowJSON
		}
		if err := show(command.OutOrStdout()); err != nil || history.Passes() {
			return err
		}
		return failure{fmt.Errorf("the verdict is %s", history)}
	}
	return command
}
