package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"assay/internal/fault"
	"assay/pipelines"
)

func adoptCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "adopt SOURCE --out DIR",
		Short: "Turn someone's published benchmark into a pipeline",
		Example: "  assay adopt bench.sh --out bench\n" +
			"  pbpaste | assay adopt - --out bench",
		Long: "Turn someone's published benchmark into a pipeline that sends the same load. Nothing in the source\n" +
			"is executed or fetched, and all that the pipeline leaves out is listed. One campaign goes in DIR,\n" +
			"and several in a folder each. No file is ever overwritten. A SOURCE of - is standard input.",
		Args: cobra.ExactArgs(1),
	}
	out := command.Flags().String("out", "", "the `folder` to write to")
	selected := command.Flags().String("select", "", "adopt only the campaign of this `name`")
	asJSON := addJSONFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if *out == "" {
			return fault.BadInputf("say where to write the pipeline, with --out DIR")
		}
		all, err := pipelines.Adopt(args[0], command.InOrStdin(), *selected)
		if err != nil {
			return err
		}
		if err := pipelines.WriteAdopted(all, *out); err != nil {
			return err
		}
		if *asJSON {
			encoder := json.NewEncoder(command.OutOrStdout())
			encoder.SetIndent("", "  ")
			err = encoder.Encode(map[string]any{"campaigns": all})
		} else {
			showAdopted(command.OutOrStdout(), all)
		}
		first := slices.IndexFunc(all, func(a *pipelines.Adopted) bool { return !a.Refused() })
		if first < 0 {
			return fault.BadInputf("no campaign of the source can be a pipeline, so nothing was written")
		}
		fmt.Fprintf(command.ErrOrStderr(), "Next: assay plan %[1]s, then assay run %[1]s\n", *all[first].Dir)
		return err
	}
	return command
}

func showAdopted(out io.Writer, all []*pipelines.Adopted) {
	for _, a := range all {
		switch {
		case a.Refused():
			fmt.Fprintf(out, "%s: not adopted\n", a.Name)
		case a.Exact:
			fmt.Fprintf(out, "%s: adopted exactly, in %s\n", a.Name, *a.Dir)
		default:
			fmt.Fprintf(out, "%s: adopted in %s, leaving out\n", a.Name, *a.Dir)
		}
		for _, item := range a.LeftOut {
			fmt.Fprintf(out, "  %s: %s\n    %s\n", printable(item.Where), printable(item.Text), printable(item.Why))
		}
	}
}

// printable keeps a source's text from driving the terminal.
func printable(text string) string {
	return string(slices.DeleteFunc([]rune(text), func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }))
}
