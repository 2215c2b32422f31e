package write

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	notInName       = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)
	notInIdentifier = regexp.MustCompile(`[^a-z0-9_]+`)
)

// longestName leaves room for a number, within the language's limit.
const longestName = 56

// Name makes a text fit to name a campaign and its folder.
func Name(text string) string {
	const longest = 120
	name := strings.Trim(notInName.ReplaceAllString(text, "-"), "-.")
	if name == "" {
		return "adopted"
	}
	return name[:min(len(name), longest)]
}

// identifier makes a text fit to name a variable or a block.
func identifier(text string) string {
	name := strings.Trim(notInIdentifier.ReplaceAllString(strings.ToLower(text), "_"), "_")
	if name == "" || name[0] <= '9' || name == "for" {
		name = "argument_" + name
	}
	return name[:min(len(name), longestName)]
}

// Names keeps names apart, whatever their letter case.
type Names map[string]bool

// New gives a name, with a number after it if it is taken.
func (n Names) New(wanted string) string {
	name := wanted
	for i := 2; n[strings.ToLower(name)]; i++ {
		name = fmt.Sprint(wanted, "_", i)
	}
	n[strings.ToLower(name)] = true
	return name
}
