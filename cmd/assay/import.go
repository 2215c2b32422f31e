package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/fault"
	"assay/internal/metric"
)

func importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import [TARGET=]FILE... --out DIR",
		Short: "Make a run from the results of other benchmark tools",
		Long: "Make a run from results of vLLM, SGLang, AIPerf, GuideLLM, llama-bench, wrk and wrk2, saved or as\n" +
			"printed, from tables in CSV or Markdown, and from CSV logs of nvidia-smi. Files are recognised by\n" +
			"their content. Results that state the same setup become repeats of one cell; name a TARGET to keep\n" +
			"those of different servers apart.",
		Example: "  assay import results/*.json --out runs/theirs\n" +
			"  assay import old=before.txt new=after.txt --out runs/wrk\n" +
			"  assay import gpu.csv --columns timestamp,clocks.sm,temperature.gpu --out runs/card",
		Args: cobra.MinimumNArgs(1),
	}
	var options artifacts.ImportOptions
	out := command.Flags().String("out", "", "the run's `folder`, new or empty")
	command.Flags().StringSliceVar(&options.Columns, "columns", nil,
		"the `names` of the columns of an nvidia-smi log with no header, as --query-gpu spells them")
	command.Flags().IntVar(&options.GPUs, "gpus", 0,
		"the `number` of cards that take turns in an nvidia-smi log with no index or uuid")
	addLabelFlag(command)
	command.Flags().StringVar(&options.Tool, "tool", "",
		"the `client` that measured the figures of a table: vllm, sglang, aiperf or guidellm")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if *out == "" {
			return fault.BadInputf("name the run's folder with --out")
		}
		if command.Flags().Changed("gpus") && options.GPUs < 1 {
			return fault.BadInputf("--gpus must be at least 1")
		}
		options.Labels, err = labelsOf(command, nil)
		if err != nil {
			return err
		}
		if options.Tool != "" && !metric.HasDialect(options.Tool) {
			return fault.BadInputf("--tool must be vllm, sglang, aiperf or guidellm")
		}
		options.LeftOut = func(crash error) {
			fmt.Fprintf(command.ErrOrStderr(), "warning: left out a run that did not finish: %v\n", crash)
		}
		if err := artifacts.Import(args, *out, options); err != nil {
			return err
		}
		run, err := artifacts.Open(*out)
		if err != nil {
			return err
		}
		return present(command, run)
	}
	return command
}
