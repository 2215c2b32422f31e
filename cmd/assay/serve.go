package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"assay/engines"
	"assay/internal/engine"
	"assay/internal/fault"
)

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve KIND",
		Short: "Run a built-in engine on its own",
		Example: "  assay serve decoder --model hf:HuggingFaceTB/SmolLM2-135M-Instruct\n" +
			"  assay serve persistent --listen 127.0.0.1:8080 --backend cpu",
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
	}
	var names []string
	for _, kind := range engine.Kinds() {
		command.AddCommand(engineCommand(kind))
		names = append(names, kind.Name)
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fault.BadInputf("name the engine to serve: %s", strings.Join(names, ", "))
		}
		return fault.BadInputf("there is no built-in engine %q; choose from: %s", args[0], strings.Join(names, ", "))
	}
	return command
}

func engineCommand(kind engine.Kind) *cobra.Command {
	command := &cobra.Command{Use: kind.Name, Short: "Serve " + kind.Summary, Args: cobra.NoArgs}
	command.Example = "  assay serve " + kind.Name + " --listen 127.0.0.1:8080"
	listen := command.Flags().String("listen", "127.0.0.1:8080", "the `address` to listen on; port 0 picks a free one")
	flags := map[string]*string{}
	for _, setting := range kind.Settings {
		if setting.Type == engine.Secret {
			command.Long = cmp.Or(command.Long, command.Short+".\n") +
				fmt.Sprintf("\n%s, in the environment, is %s.", setting.Env(), setting.Doc)
			flags[setting.Name] = new(os.Getenv(setting.Env()))
			continue
		}
		usage := setting.Doc
		if len(setting.Choices) > 0 {
			usage += " (" + strings.Join(setting.Choices, ", ") + ")"
		}
		flags[setting.Name] = command.Flags().String(setting.Flag(), setting.Default, usage)
		switch setting.Type {
		case engine.Bool:
			offer(command, setting.Flag(), "true", "false")
		case engine.Choice:
			offer(command, setting.Flag(), setting.Choices...)
		case engine.Address:
			command.Example += " --" + setting.Flag() + " http://127.0.0.1:8000"
		}
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		settings := lo.MapValues(flags, func(value *string, _ string) string { return *value })
		return engines.Serve(interruptible(command), kind.Name, *listen, settings, command.ErrOrStderr())
	}
	return command
}
