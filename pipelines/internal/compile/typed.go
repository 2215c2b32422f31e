package compile

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"assay/internal/credential"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

// typedKey is a credential that stands in the pipeline's own files, of which every run keeps a copy.
type typedKey struct {
	credential.Found
	at       hcl.Range
	variable string // a free name for the variable that should hold it
}

// whereWritten finds a credential in the sources, and gives it as it is spelled there.
func (c *compiler) whereWritten(value string) (at hcl.Range, spelled string, found bool) {
	for _, form := range spellings(value) {
		for _, file := range c.Sources {
			if before, _, found := bytes.Cut(file.Code, []byte(form)); found {
				start := hcl.Pos{
					Byte: len(before), Line: 1 + bytes.Count(before, []byte("\n")),
					Column: len(before) - bytes.LastIndexByte(before, '\n'),
				}
				return hcl.Range{Filename: file.Path, Start: start, End: start}, form, true
			}
		}
	}
	return at, value, false
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

// noteTyped records a typed key, which is used at a place.
func (c *compiler) noteTyped(found credential.Found, used hcl.Range) {
	if len(c.typed) >= diag.MaxProblems {
		return
	}
	written, spelled, _ := c.whereWritten(found.Value)
	if slices.ContainsFunc(c.typed, func(key typedKey) bool { return key.Value == spelled }) {
		return
	}
	stem := strings.Trim(notInAName.ReplaceAllString(strings.ToLower(found.Place), "_"), "_")
	if stem == "authorization" || stem == "bearer" {
		stem = "api_key"
	}
	name := stem
	taken := func(key typedKey) bool { return key.variable == name }
	for n := 2; c.root.Find("variable", name) != nil || slices.ContainsFunc(c.typed, taken); n++ {
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	found.Value = spelled
	c.typed = append(c.typed, typedKey{found, cmp.Or(written, used), name})
}

// variableAt gives the variable block in whose default a place lies, or nil.
func (c *compiler) variableAt(path string, offset int) *schema.Block {
	for _, block := range c.root.All("variable") {
		if attribute := block.Attributes["default"]; attribute != nil {
			if attribute.SrcRange.Filename == path && attribute.SrcRange.ContainsOffset(offset) {
				return block
			}
		}
	}
	return nil
}

const (
	typedDetail = "Every run keeps a copy of the pipeline, so this credential (%s) would be published with it.\n%s\n" +
		"Give its value with " + environPrefix + "%s, --var or --var-file. " +
		"If it is public, write nonsensitive(...) around it."
	declaration = "variable %q { sensitive = true }"
)

func (c *compiler) refuseTyped() {
	for _, key := range c.typed {
		c.problems.Conceal(key.Value)
		name := key.variable
		instead := fmt.Sprintf("Add the line\n"+declaration+"\nand write ${var.%[1]s} in the key's place.", name)
		if block := c.variableAt(key.at.Filename, key.at.Start.Byte); block != nil {
			name = block.Name
			instead = fmt.Sprintf("Take it out of the default, as in\n"+declaration, name)
		} else if line := c.mendedLine(key); line != "" {
			instead = fmt.Sprintf("Write instead:\n"+declaration+"\n%s", name, line)
		}
		c.problems.Add(key.at, "Key in a source", typedDetail, key.Place, instead, name)
	}
}

// mendedLine gives the line that holds a key, with variables in place of all keys, or "" if that would not help.
func (c *compiler) mendedLine(key typedKey) string {
	const longest = 400
	for _, file := range c.Sources {
		if file.Path != key.at.Filename {
			continue
		}
		line := strings.TrimSpace(strings.Split(string(file.Code), "\n")[key.at.Start.Line-1])
		if !strings.Contains(line, key.Value) || len(line) > longest || c.problems.Withheld(key.at) {
			return ""
		}
		for _, other := range c.typed {
			line = strings.ReplaceAll(line, `"`+other.Value+`"`, "var."+other.variable)
			line = strings.ReplaceAll(line, other.Value, "${var."+other.variable+"}")
		}
		return line
	}
	return ""
}

// Mended is a pipeline with the keys that were typed into it moved to variables.
type Mended struct {
	Sources, Originals map[string][]byte // by path, those that changed
	Environ            []string          // gives the variables their values
}

// mend rewrites the sources as their author would have to.
func (c *compiler) mend() *Mended {
	mended := &Mended{Sources: map[string][]byte{}, Originals: map[string][]byte{}}
	values := map[string]string{}
	longestFirst := func(a, b typedKey) int { return len(b.Value) - len(a.Value) }
	keys := slices.SortedStableFunc(slices.Values(c.typed), longestFirst)
	for _, file := range c.Sources {
		var code, declarations []byte
		for offset := 0; offset < len(file.Code); {
			startsHere := func(key typedKey) bool { return bytes.HasPrefix(file.Code[offset:], []byte(key.Value)) }
			i := slices.IndexFunc(keys, startsHere)
			if i < 0 {
				code = append(code, file.Code[offset])
				offset++
				continue
			}
			key := keys[i]
			if block := c.variableAt(file.Path, offset); block == nil {
				code = fmt.Appendf(code, "${var.%s}", key.variable)
				if _, declared := values[key.variable]; !declared {
					declarations = fmt.Appendf(declarations, "\n"+declaration+"\n", key.variable)
				}
				values[key.variable] = key.Value
			} else if v := c.plan.Variable(block.Name); v != nil && !v.Given {
				values[v.Name] = v.Argument
			}
			offset += len(key.Value)
		}
		if !bytes.Equal(code, file.Code) {
			mended.Sources[file.Path] = append(code, declarations...)
			mended.Originals[file.Path] = file.Content
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		mended.Environ = append(mended.Environ, environPrefix+name+"="+values[name])
	}
	return mended
}
