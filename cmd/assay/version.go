package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"assay/internal/metric"
	"assay/internal/version"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and what this build can do",
		Example: "  assay version",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			built := map[string]string{}
			if info, ok := debug.ReadBuildInfo(); ok {
				for _, setting := range info.Settings {
					built[setting.Key] = setting.Value
				}
			}
			text := fmt.Sprintf("assay %s\nbuilt with %s for %s/%s", version.Number, runtime.Version(), runtime.GOOS,
				runtime.GOARCH)
			if commit := built["vcs.revision"]; commit != "" {
				text += fmt.Sprintf(" from commit %.12s", commit)
			}
			if built["vcs.modified"] == "true" {
				text += ", with changes"
			}
			text += fmt.Sprintf("\nmetrics version %d\n", metric.Version)
			switch {
			case runtime.GOOS != "linux":
				text += "Campaigns run only on Linux. " +
					"This build validates, verifies, audits, compares, exports and renders.\n"
			case built["CGO_ENABLED"] == "0":
				text += "Built without cgo: it can neither use nor watch a GPU, " +
					"and its CPU engines have no vector kernels.\n"
			}
			_, err := fmt.Fprint(command.OutOrStdout(), text)
			return err
		},
	}
}
