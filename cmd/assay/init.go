package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"assay/pipelines"
)

const starterCampaign = "http"

func initCommand() *cobra.Command {
	var list strings.Builder
	var names []cobra.Completion
	for _, campaign := range pipelines.Campaigns() {
		fmt.Fprintf(&list, "\n  %-18s %s", campaign.Name, campaign.Summary)
		names = append(names, cobra.CompletionWithDesc(campaign.Name, campaign.Summary))
	}
	return &cobra.Command{
		Use:   "init [CAMPAIGN] DIR",
		Short: "Start a pipeline from a built-in campaign",
		Example: "  assay init bench\n" +
			"  assay init llm-serving bench",
		Long: "Write a built-in campaign into a folder. No file is ever overwritten.\n" +
			"With no CAMPAIGN, it is the one that DIR is named after, or else " + starterCampaign + ".\n\nCampaigns:" +
			list.String(),
		Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(
			_ *cobra.Command, args []string, _ string,
		) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveFilterDirs
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(command *cobra.Command, args []string) error {
			name, dir := starterCampaign, args[len(args)-1]
			for _, campaign := range pipelines.Campaigns() {
				if len(args) == 2 || campaign.Name == args[0] {
					name = args[0]
				}
			}
			written, err := pipelines.Init(name, dir)
			for _, path := range written {
				fmt.Fprintln(command.OutOrStdout(), path)
			}
			if err == nil {
				fmt.Fprintf(command.ErrOrStderr(), "Next: assay plan %[1]s, then assay run %[1]s\n", dir)
			}
			return err
		},
	}
}
