package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/fault"
	"assay/reports"
)

func packCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pack RUN",
		Short: "Write a run as one archive, which every command that reads a run accepts",
		Example: "  assay pack runs/first --out first.zip\n" +
			"  assay pack runs/first --without logs,inputs",
		Args: cobra.ExactArgs(1),
	}
	out := command.Flags().String("out", "", "the archive's `file` (default: the run's folder, with .zip added)")
	without := command.Flags().StringSlice("without", nil, "withhold these `parts`: logs, inputs, or only the datasets")
	withInputs := command.Flags().Bool("with-inputs", false, "include the inputs that the run pins and does not carry")
	offered := command.Flags().StringArray("input", nil, "look for those, by hash, at this `path`; may be repeated")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *withInputs && slices.ContainsFunc(*without, func(part string) bool { return part != artifacts.PartLogs }) {
			return fault.BadInputf("with --with-inputs, --without can name only logs")
		}
		if len(*offered) > 0 && !*withInputs {
			return fault.BadInputf("--input says where --with-inputs should look; give both")
		}
		run, err := artifacts.Open(args[0])
		if err == nil {
			err = run.Withhold(*without...)
		}
		if err == nil && *withInputs {
			err = run.EncloseInputs(command.Context(), *offered)
		}
		if err != nil {
			return err
		}
		if *out == "" {
			dir := filepath.Clean(run.Dir)
			if base := filepath.Base(dir); base == "." || base == ".." {
				dir, err = filepath.Abs(dir)
				if err != nil {
					return err
				}
			}
			*out = dir + ".zip"
		}
		sum, leftOut, err := reports.Pack(run, *out)
		if err != nil {
			return err
		}
		for _, name := range leftOut {
			fmt.Fprintf(command.ErrOrStderr(), "left out %q, which is no part of the run\n", name)
		}
		for _, path := range run.Enclosed() {
			fmt.Fprintf(command.ErrOrStderr(), "included %q\n", path)
		}
		for _, name := range run.Withheld() {
			fmt.Fprintf(command.ErrOrStderr(), "withheld %q\n", name)
		}
		fmt.Fprintf(command.ErrOrStderr(), "packed run %s; the archive's SHA-256 is %s\n", run.ID, sum)
		_, err = fmt.Fprintln(command.OutOrStdout(), *out)
		return err
	}
	return command
}
