package document

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"assay/internal/credential"
	"assay/pipelines/internal/adopt/campaign"
)

type kind int

const (
	null kind = iota
	text
	number
	boolean
	list
	mapping
)

// Node is a value of a document. A nil Node is one that is not there, and has every method.
type Node struct {
	Key string // if it is a member of a map

	kind     kind
	line     int
	text     string
	children []*Node
	places   map[string]int // of a map's children, by key
	read     bool
}

func newMap(line int) *Node { return &Node{kind: mapping, line: line, places: map[string]int{}} }

func (n *Node) put(member *Node) {
	if i, has := n.places[member.Key]; has {
		n.children[i] = member
		return
	}
	n.places[member.Key] = len(n.children)
	n.children = append(n.children, member)
}

func (n *Node) is(k kind) bool { return n != nil && n.kind == k }

// IsSet reports whether it is there and not null.
func (n *Node) IsSet() bool { return n != nil && n.kind != null }

// IsMap reports whether it is a map.
func (n *Node) IsMap() bool { return n.is(mapping) }

// IsList reports whether it is a list.
func (n *Node) IsList() bool { return n.is(list) }

// IsBool reports whether it is true or false. Its Text is then one of those words.
func (n *Node) IsBool() bool { return n.is(boolean) }

// IsScalar reports whether it is a text, a number, true or false.
func (n *Node) IsScalar() bool { return n.IsSet() && !n.IsMap() && !n.IsList() }

// Get follows keys down through maps, and notes that they were read.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if !n.IsMap() {
			return nil
		}
		i, has := n.places[key]
		if !has {
			return nil
		}
		n = n.children[i]
		n.read = true
	}
	return n
}

// Members gives those of a map, in their order, and notes that they were read.
func (n *Node) Members() []*Node {
	if !n.IsMap() {
		return nil
	}
	for _, member := range n.children {
		member.read = true
	}
	return slices.Clone(n.children)
}

// OneOrMore gives the items of a list, or else the value alone if it is set.
func (n *Node) OneOrMore() []*Node {
	switch {
	case n.IsList():
		return n.children
	case n.IsSet():
		return []*Node{n}
	}
	return nil
}

// Text gives a scalar as it is spelt, a list or a map as JSON, and otherwise "".
func (n *Node) Text() string {
	switch {
	case !n.IsSet():
		return ""
	case n.IsScalar():
		return n.text
	}
	return n.json()
}

// Or gives its Text, or another if it is not set.
func (n *Node) Or(otherwise string) string {
	if n.IsSet() {
		return n.Text()
	}
	return otherwise
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always has a spelling
	return string(quoted)
}

func (n *Node) json() string {
	parts := make([]string, len(n.children))
	for i, child := range n.children {
		parts[i] = child.json()
		if n.IsMap() {
			parts[i] = quote(child.Key) + ":" + parts[i]
		}
	}
	switch n.kind {
	case null:
		return "null"
	case text:
		return quote(n.text)
	case list:
		return "[" + strings.Join(parts, ",") + "]"
	case mapping:
		return "{" + strings.Join(parts, ",") + "}"
	}
	return n.text
}

// YAML spells it as a document of its own, and notes that all of it was read.
func (n *Node) YAML() string {
	if !n.IsSet() {
		return "{}\n"
	}
	var spelt strings.Builder
	encoder := yaml.NewEncoder(&spelt)
	encoder.SetIndent(2)
	_ = encoder.Encode(n.yaml()) // its nodes are well formed, and the writer cannot fail
	return spelt.String()
}

func (n *Node) yaml() *yaml.Node {
	n.read = true
	spelt := &yaml.Node{Kind: yaml.ScalarNode, Value: n.text}
	switch n.kind {
	case null:
		spelt.Value = "null"
	case text:
		spelt.Style = yaml.DoubleQuotedStyle
	case list:
		spelt.Kind, spelt.Style = yaml.SequenceNode, yaml.FlowStyle
	case mapping:
		spelt.Kind = yaml.MappingNode
	}
	for _, child := range n.children {
		if n.IsMap() {
			spelt.Content = append(spelt.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: child.Key})
		}
		spelt.Content = append(spelt.Content, child.yaml())
	}
	return spelt
}

// Where names its line.
func (n *Node) Where() string {
	if n == nil {
		return Line(1)
	}
	return Line(n.line)
}

// Line names a line.
func Line(number int) string { return fmt.Sprint("line ", number) }

// Omit says why it is left out.
func (n *Node) Omit(why string) campaign.LeftOut {
	item := campaign.LeftOut{Where: n.Where(), Text: n.Text(), Why: why}
	if n != nil && n.Key != "" {
		item.Text = n.Key + ": " + item.Text
	}
	return item
}

func (n *Node) walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}

// Size is about the bytes that it takes to spell.
func (n *Node) Size() (bytes int) {
	n.walk(func(part *Node) { bytes += len(part.Key) + len(part.text) + 4 })
	return bytes
}

// Ignore notes that some members, parted by spaces, have no bearing on a measurement.
func (n *Node) Ignore(keys string) {
	for key := range strings.FieldsSeq(keys) {
		n.Get(key).walk(func(part *Node) { part.read = true })
	}
}

// Unread lists the members, at any depth, that nothing has read.
func (n *Node) Unread(why string) (items []campaign.LeftOut) {
	const most = 100
	unread := n.unread()
	for _, member := range unread[:min(len(unread), most)] {
		items = append(items, member.Omit(why))
	}
	if len(unread) > most {
		others := fmt.Sprint("and ", len(unread)-most, " more settings")
		items = append(items, campaign.LeftOut{Where: unread[most].Where(), Text: others, Why: why})
	}
	return items
}

func (n *Node) unread() (members []*Node) {
	if n == nil {
		return nil
	}
	for _, child := range n.children {
		if n.IsMap() && !child.read && child.IsSet() {
			members = append(members, child)
		} else {
			members = append(members, child.unread()...)
		}
	}
	return members
}

// Keys gives the values of the members that are named as credentials are.
func (n *Node) Keys() (keys []string) {
	n.walk(func(part *Node) {
		if part.is(text) && credential.Named(part.Key) && !credential.Common(part.text) {
			keys = append(keys, part.text)
		}
	})
	return keys
}
