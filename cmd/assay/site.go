package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"assay/reports"
)

func siteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "site RUN... --out DIR",
		Short: "Publish runs as linked static pages, with each campaign's history",
		Long: "site verifies every run, and marks those that do not verify. It adds them to the site in the folder,\n" +
			"and removes a run from there only with --prune.",
		Example: "  assay site runs/* --out public",
		Args:    cobra.MinimumNArgs(1),
	}
	out := command.Flags().String("out", "", "the site's `folder`: new, empty, or an earlier site")
	title := command.Flags().String("title", "Benchmarks", "the `heading` of the index")
	prune := command.Flags().Bool("prune", false, "remove the site's other runs, with their pages and downloads")
	withLogs := command.Flags().Bool("with-logs", false, "keep the runs' logs in their downloads")
	withInputs := command.Flags().Bool("with-inputs", false,
		"keep the data sets that the runs carry in their downloads")
	baselines := command.Flags().StringArray("baseline", nil,
		"hold its campaign's latest run against this `run`, as history does; may be repeated")
	command.RunE = func(command *cobra.Command, args []string) error {
		index, err := reports.Site(*out, args, reports.SiteOptions{
			Title: *title, Prune: *prune, Warnings: command.ErrOrStderr(), WithLogs: *withLogs, WithInputs: *withInputs,
			Baselines: *baselines,
		})
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), index)
		}
		return err
	}
	return command
}
