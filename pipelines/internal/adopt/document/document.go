// Package document reads a recipe in YAML or JSON as a tree that knows its lines, and which of its parts were read.
// What no reader asked for can then be listed as left out.
package document

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"assay/internal/fault"
)

// The limits on a document, with its aliases written out.
const (
	MaxValues = 100_000
	MaxBytes  = 4 << 20
	MaxDepth  = 100
)

// Parse reads a text that holds one document.
func Parse(text string) (*Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(withoutSurrogates(text)))
	var root *Node
	var e expansion
	for {
		var parsed yaml.Node
		err := decoder.Decode(&parsed)
		if errors.Is(err, io.EOF) {
			return root, nil
		}
		if err != nil {
			return nil, fault.BadInputf("it is not valid YAML or JSON: %s", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		n, err := e.node(parsed.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case n.IsSet() && root != nil:
			return nil, fault.BadInputf("%s starts a second document, where a recipe has one", n.Where())
		case n.IsSet():
			root = n
		}
	}
}

var surrogatePair = regexp.MustCompile(`\\\\|(?i:\\ud[89ab]..\\ud[c-f]..)`)

// withoutSurrogates respells the one escape of JSON that YAML lacks. An escaped backslash is matched to be passed over.
func withoutSurrogates(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return surrogatePair.ReplaceAllStringFunc(text, func(escape string) string {
		var character string
		_ = json.Unmarshal([]byte(`"`+escape+`"`), &character) // it is part of valid JSON
		return fmt.Sprintf(`\U%08X`, []rune(character)[0])
	})
}

// expansion counts what the aliases come to.
type expansion struct{ values, bytes int }

func (e *expansion) node(from *yaml.Node, depth int) (*Node, error) {
	e.values++
	e.bytes += len(from.Value)
	if e.values > MaxValues || e.bytes > MaxBytes || depth > MaxDepth {
		return nil, fault.BadInputf("with its aliases written out, it is past the limit of %d values, %d MiB "+
			"or %d levels", MaxValues, MaxBytes>>20, MaxDepth)
	}
	if from.Kind == yaml.AliasNode {
		return e.node(from.Alias, depth+1)
	}
	if from.Kind == yaml.ScalarNode {
		return scalarOf(from), nil
	}
	children := make([]*Node, len(from.Content))
	for i, child := range from.Content {
		var err error
		children[i], err = e.node(child, depth+1)
		if err != nil {
			return nil, err
		}
	}
	if from.Kind == yaml.SequenceNode {
		return &Node{kind: list, line: from.Line, children: children}, nil
	}
	return mapOf(from, children)
}

// mapOf takes keys and values in turn. Of a repeated key the last counts, as it does for PyYAML and jq.
func mapOf(from *yaml.Node, pairs []*Node) (*Node, error) {
	inherited, own := newMap(from.Line), newMap(from.Line)
	for i := 0; i < len(pairs); i += 2 {
		key, member := pairs[i], pairs[i+1]
		switch {
		case !key.IsScalar():
			return nil, fault.BadInputf("line %d has a key that is no text", key.line)
		case from.Content[i].ShortTag() == "!!merge":
			for _, parent := range member.OneOrMore() {
				for _, setting := range parent.children {
					if _, has := inherited.places[setting.Key]; !has {
						inherited.put(setting)
					}
				}
			}
		default:
			member.Key, member.line = key.text, key.line
			own.put(member)
		}
	}
	return inherited.Overlaid(own), nil
}

// The recipes are written for PyYAML, which follows YAML 1.1.
var (
	yes = regexp.MustCompile(`^(true|True|TRUE|yes|Yes|YES|on|On|ON)$`)
	no  = regexp.MustCompile(`^(false|False|FALSE|no|No|NO|off|Off|OFF)$`)
)

func scalarOf(from *yaml.Node) *Node {
	n := &Node{kind: text, line: from.Line, text: from.Value}
	switch tag, plain := from.ShortTag(), from.Style == 0; {
	case tag == "!!null":
		n.kind, n.text = null, ""
	case plain && (yes.MatchString(n.text) || no.MatchString(n.text)):
		n.kind, n.text = boolean, fmt.Sprint(yes.MatchString(n.text))
	case tag == "!!int" || tag == "!!float":
		n.kind, n.text = number, strings.ReplaceAll(n.text, "_", "")
	}
	return n
}
