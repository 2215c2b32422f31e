package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"assay/artifacts"
	"assay/internal/fault"
	"assay/internal/record"
)

var formatByEnding = map[string]string{".json": "json", ".parquet": "parquet", ".xml": "junit", ".bench": "benchstat"}

func exportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "export RUN",
		Short: "Write a run's figures, gates or rows for other tools",
		Example: "  assay export runs/first\n" +
			"  assay export runs/first --table requests --out requests.parquet\n" +
			"  assay export runs/first --format trace --out trace.json\n" +
			"  assay export runs/first --format junit",
		Args: cobra.ExactArgs(1),
	}
	format := command.Flags().String("format", "",
		"csv, json, parquet, benchstat, junit or trace (default: by the ending of --out, or else csv)")
	table := command.Flags().String("table", "",
		"figures (the default), trials, gates, or a stored table such as requests or telemetry")
	out := command.Flags().String("out", "", "a new `file` to write (default: standard output)")
	offer(command, "format", "csv", "json", "parquet", "benchstat", "junit", "trace")
	offer(command, "table", "figures", "trials", "gates", "attempts", "requests", "chunks", "telemetry", "counters",
		"events", "reported")
	command.RunE = func(command *cobra.Command, args []string) error {
		run, err := artifacts.Open(args[0])
		if err != nil {
			return err
		}
		format := cmp.Or(*format, formatByEnding[filepath.Ext(*out)], "csv")
		write := func(w io.Writer) error { return run.Export(w, format, *table) }
		switch {
		case *out != "" && *out != "-":
			err = writeNew(*out, write)
		case format == "parquet" && term.IsTerminal(int(os.Stdout.Fd())):
			err = fault.BadInputf("Parquet is not text; name a file with --out")
		default:
			err = write(command.OutOrStdout())
		}
		if err == nil && run.Results.Status != record.StatusPassed {
			fmt.Fprintf(command.ErrOrStderr(), "note: this run's status is %s; assay show says why\n",
				run.Results.Status)
		}
		return err
	}
	return command
}

// writeNew replaces no file, and leaves none that is not whole.
func writeNew(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fault.BadInputf("%s already exists; remove it, or choose another name with --out", name)
	} else if err != nil {
		return fault.BadInputf("%w", err)
	}
	err = errors.Join(write(file), file.Close())
	if err != nil {
		os.Remove(name)
	}
	return err
}
