package method

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"assay/internal/plan"
)

// IsWrk reports whether a tool's name, perhaps with its version, is wrk's or wrk2's.
func IsWrk(tool string) bool {
	name, _, _ := strings.Cut(strings.ToLower(tool), " ")
	return name == "wrk" || name == "wrk2"
}

var wrkFlags = map[string]string{"-t": "threads", "--threads": "threads", "-c": "clients", "--connections": "clients"}

// addWrk reads the threads and connections from a command that runs wrk.
func addWrk(m plan.Method, command []string) {
	start := slices.IndexFunc(command, func(word string) bool {
		return IsWrk(path.Base(word)) && !strings.Contains(word, " ")
	})
	if start < 0 {
		return
	}
	m["tool"], m["threads"], m["clients"] = path.Base(command[start]), 2.0, 10.0 // its defaults
	for i := start + 1; i < len(command); i++ {
		for flag, key := range wrkFlags {
			value, found := strings.CutPrefix(command[i], flag)
			if !found {
				continue
			}
			if value == "" && i+1 < len(command) {
				value = command[i+1]
			}
			delete(m, key)
			digits := strings.NewReplacer("=", "", "k", "000", "K", "000").Replace(value)
			if number, err := strconv.Atoi(digits); err == nil {
				m[key] = float64(number)
			}
		}
	}
}
