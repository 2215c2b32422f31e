package main

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/fault"
	"assay/reports"
)

func verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify RUN",
		Short: "Check a run's hashes and signatures, recompute its figures, and check its pages against them",
		Example: "  assay verify runs/first\n" +
			"  assay verify first.zip --signers allowed_signers",
		Args: cobra.ExactArgs(1),
	}
	asJSON := addJSONFlag(command)
	signers := command.Flags().String("signers", "",
		"require a signature by a key in this `file`, in the format of OpenSSH's allowed signers")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		var allowed []byte
		// An empty name, as from an unset shell variable, must not drop the requirement.
		if command.Flags().Changed("signers") {
			allowed, err = readKeyFile(*signers)
			if err != nil {
				return err
			}
		}
		found, err := artifacts.Verify(args[0], allowed)
		if err != nil {
			return err
		}
		reports.VerifyPages(found)
		show := reports.ShowVerification
		if *asJSON {
			show = reports.ShowVerificationJSON
		}
		if err := show(command.OutOrStdout(), found); err != nil || found.Verified {
			return err
		}
		return failure{errors.New("the run does not verify")}
	}
	return command
}

const keyFileLimit = 4 << 20

func readKeyFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.BadInputf("cannot read keys: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, keyFileLimit+1))
	if err != nil {
		return nil, fault.BadInputf("cannot read keys: %w", err)
	} else if len(content) > keyFileLimit {
		return nil, fault.BadInputf("%s is too large to be a file of keys", path)
	}
	return content, nil
}
