package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"assay/internal/credential"
	"assay/internal/fault"
	"assay/internal/record"
)

const mostLabels, longestLabel = 32, 256

var labelKey = regexp.MustCompile(`^[A-Za-z][\w.-]{0,63}$`)

func addLabelFlag(command *cobra.Command) {
	command.Flags().StringArray("label", nil,
		"store a label with the run, as `KEY=VALUE`, such as commit=abc123; may be repeated")
}

// labelsOf reads the command's --label flags. Its errors quote no value, since that may be a secret.
func labelsOf(command *cobra.Command, secrets []string) (record.Labels, error) {
	arguments, _ := command.Flags().GetStringArray("label") // a command without the flag has none
	if len(arguments) > mostLabels {
		return nil, fault.BadInputf("a run takes at most %d labels", mostLabels)
	}
	secrets = slices.Concat(secrets, credential.Inherited(os.Environ()))
	labels := record.Labels{}
	for i, argument := range arguments {
		key, value, paired := strings.Cut(argument, "=")
		earlier, repeated := labels[key]
		reveals := func(secret string) bool { return !credential.Common(secret) && strings.Contains(argument, secret) }
		switch {
		case !paired || !labelKey.MatchString(key):
			return nil, fault.BadInputf("--label number %d is not KEY=VALUE, "+
				"with a key of up to 64 letters, digits, dots, dashes and underscores that starts with a letter", i+1)
		case slices.ContainsFunc(secrets, reveals) || len(credential.Keys(key)) > 0 ||
			len(credential.InValue(key, value, credential.InText)) > 0:
			return nil, fault.BadInputf(
				"--label number %d holds a credential, and labels are stored and published; leave it out", i+1)
		case !utf8.ValidString(value):
			return nil, fault.BadInputf("the label %s is not UTF-8", key)
		case utf8.RuneCountInString(value) > longestLabel:
			return nil, fault.BadInputf("the label %s is longer than %d characters", key, longestLabel)
		case repeated && earlier != value:
			return nil, fault.BadInputf("the label %s is given twice, with different values", key)
		}
		labels[key] = value
	}
	return labels, nil
}
