package jinja

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const checkLimits = "{{ _check_limits() }}"

const literal = `'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`

var (
	tags        = regexp.MustCompile(`(?s)\{#.*?#\}|\{%(?:` + literal + `|.)*?%\}|\{\{(?:` + literal + `|.)*?\}\}`)
	statement   = regexp.MustCompile(`^\{%\s*(?:(for|endfor|macro|call)\b|set\s+(\w+)\s*[=%])`)
	words       = regexp.MustCompile(`\w+`)
	indentation = regexp.MustCompile(`(^|\n)[ \t]+$`)
	// corrected finds the calls that the library answers otherwise than Python,
	// and the literals that may look like them.
	corrected = regexp.MustCompile(`(?s)` + literal + `|\|\s*(?:trim|string|tojson)\b|\.[lr]?strip\(\)`)
	// unsupported finds what would be rendered wrongly without an error.
	unsupported = regexp.MustCompile(`\{%[-+]?\s*raw\b|\.split\((?:` + literal + `)\s*,|\.(?:starts|ends)with\(\(`)
	escape      = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`)
)

// rewrite adds the checks of the limits, and routes some calls to our own functions. It also applies trim_blocks,
// lstrip_blocks and the minus signs itself, and turns text into literals,
// because the library trims text that lies beyond a neighbouring tag.
func rewrite(source string) string {
	source = strings.TrimSuffix(strings.ReplaceAll(source, "\r\n", "\n"), "\n")
	var parts []string
	before, end := "", 0
	for _, at := range append(tags.FindAllStringIndex(source, -1), []int{len(source), len(source)}) {
		text, tag := source[end:at[0]], source[at[0]:at[1]]
		lines := strings.Repeat("\n", strings.Count(text, "\n")) // for the line numbers of errors
		parts = append(parts, "{{ '"+escape.Replace(trimBetween(before, text, tag))+"'"+lines+" }}")
		before, end = tag, at[1]
		if tag != "" {
			tag = tag[:2] + strings.Trim(tag[2:len(tag)-2], "-+") + tag[len(tag)-2:]
			parts = append(parts, corrected.ReplaceAllStringFunc(tag, correct))
		}
	}
	return strings.Join(addChecks(parts), "")
}

// addChecks begins each loop's and macro's body with the check of the limits. It also has each pass of a loop forget
// what the last one set, as Jinja's does and the library's does not.
func addChecks(parts []string) []string {
	out := slices.Clone(parts)
	var loops []int
	for i, tag := range parts {
		match := statement.FindStringSubmatch(tag)
		switch {
		case match == nil:
		case match[1] == "macro", match[1] == "call":
			out[i] += checkLimits
		case match[1] == "for":
			out[i] += checkLimits
			loops = append(loops, i)
		case len(loops) == 0:
		case match[1] == "endfor":
			loops = loops[:len(loops)-1]
		case match[2] != "":
			loop, name := loops[len(loops)-1], match[2]
			targets, _, _ := strings.Cut(parts[loop], " in ")
			if !slices.Contains(words.FindAllString(targets, -1), name) {
				saved := fmt.Sprint("_saved", i)
				out[loop] = "{% set " + saved + " = " + name + " %}" + out[loop] + "{% set " + name + " = " +
					saved + " %}"
			}
		}
	}
	return out
}

// trimBetween applies Jinja's whitespace control to the text between two tags.
// Either is empty at an end of the template.
func trimBetween(before, text, after string) string {
	switch {
	case after == "":
	case after[2] == '-':
		text = strings.TrimRight(text, whitespace)
	case after[1] != '{' && after[2] != '+' && (before == "" || strings.Contains(text, "\n")):
		text = indentation.ReplaceAllString(text, "$1")
	}
	switch end := len(before); {
	case before == "":
	case before[end-3] == '-':
		text = strings.TrimLeft(text, whitespace)
	case before[end-2] != '}' && before[end-3] != '+':
		text = strings.TrimPrefix(text, "\n")
	}
	return text
}

func correct(call string) string {
	switch call[0] {
	case '|':
		return "| _" + strings.TrimSpace(call[1:])
	case '.':
		return strings.TrimSuffix(call, ")") + "'" + escape.Replace(whitespace) + "')"
	}
	return call
}
