package srtslurm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/pipelines/internal/adopt/document"
	"assay/pipelines/internal/adopt/value"
)

// maxWork bounds a file's recipes, each written out for every override, point of its sweep and concurrency.
const maxWork = 8 << 20

type budget int

func (b *budget) spend(bytes int) error {
	*b -= budget(bytes)
	if *b < 0 {
		return fault.BadInputf("with a copy for each override, point and concurrency, it is past the limit of %d MiB",
			maxWork>>20)
	}
	return nil
}

type variant struct {
	*document.Node
	name string
}

// variantsOf applies each override_NAME to the base, and each zip_override_NAME once for each place in its lists.
func variantsOf(name string, root *document.Node, left *budget) (variants []variant, err error) {
	base := root.Get("base")
	if !base.IsMap() {
		return []variant{{root, root.Get("name").Or(name)}}, nil
	}
	name = base.Get("name").Or(name)
	for _, override := range root.Members() {
		group, isOverride := strings.CutPrefix(strings.TrimPrefix(override.Key, "zip_"), "override_")
		if !isOverride || !override.IsMap() {
			continue
		}
		zipped, length := strings.HasPrefix(override.Key, "zip_"), 1
		if zipped {
			length, err = zipLength(override)
			if err != nil {
				return nil, err
			}
		}
		for i := range length {
			if err := left.spend(base.Size() + override.Size()); err != nil {
				return nil, err
			}
			patch, own := override, name+"_"+group
			if zipped {
				patch, own = override.Map(itemAt(i)), fmt.Sprint(own, "_", i)
			}
			if !zipped || override.Get("name").IsList() {
				own = patch.Get("name").Or(own)
			}
			variants = append(variants, variant{base.Patched(patch), own})
		}
	}
	if variants == nil {
		variants = []variant{{base, name}}
	}
	return variants, nil
}

func zipLength(override *document.Node) (length int, err error) {
	length = 1
	override.Map(func(n *document.Node) *document.Node {
		if items := len(n.OneOrMore()); n.IsList() && items != 1 {
			if items == 0 || length != 1 && items != length {
				err = fault.BadInputf("%s: the lists of a zip_override must be equally long, or of one", n.Where())
			}
			length = items
		}
		return n
	})
	return length, err
}

func itemAt(i int) func(*document.Node) *document.Node {
	return func(n *document.Node) *document.Node {
		if items := n.OneOrMore(); n.IsList() {
			return items[min(i, len(items)-1)]
		}
		return n
	}
}

// point is one of a sweep.
type point []setting

type setting struct {
	name  string
	value *document.Node
	// swept is set if the other points have other values.
	swept bool
}

func (p point) String() string {
	words := make([]string, len(p))
	for i, s := range p {
		words[i] = s.name + "=" + s.value.Text()
	}
	return strings.Join(words, " ")
}

// plainWord matches what means the same wherever it is pasted.
var plainWord = regexp.MustCompile(`^[\w.+/-]+$`)

// points gives the product of the sweep's lists.
func (r *recipe) points(left *budget) ([]point, error) {
	points, text := []point{nil}, r.Text()
	for _, key := range r.settings(r.Get("sweep")) {
		items := key.OneOrMore()
		if len(items) == 0 || slices.ContainsFunc(items, func(n *document.Node) bool {
			return !plainWord.MatchString(n.Text())
		}) {
			r.refuse(key, "adopt sweeps only lists of numbers and plain words")
			return nil, nil
		}
		if !strings.Contains(text, "{"+key.Key+"}") {
			r.omit(key, "nothing in the recipe reads it, so it would only repeat each job")
			continue
		}
		if err := left.spend(len(points) * len(items) * len(text)); err != nil {
			return nil, err
		}
		var longer []point
		for _, p := range points {
			for _, item := range items {
				longer = append(longer, append(slices.Clip(p), setting{key.Key, item, len(items) > 1}))
			}
		}
		points = longer
	}
	return points, nil
}

// fill puts the point's values in place of each {name}.
func (p point) fill(text string) value.Value {
	for _, s := range p {
		before, after, found := strings.Cut(text, "{"+s.name+"}")
		if !found {
			continue
		}
		variable := &value.Variable{Name: s.name, Default: pythonText(s.value), Swept: s.swept}
		parts := []value.Value{p.fill(before)}
		for rest := range strings.SplitSeq(after, "{"+s.name+"}") {
			parts = append(parts, value.Of(variable), p.fill(rest))
		}
		return value.Join(parts...)
	}
	return value.Literal(text)
}

// switchOf gives the setting for which a value stands, if that is true or false.
func (p point) switchOf(n *document.Node) (setting, bool) {
	for _, s := range p {
		if s.value.IsBool() && n.Text() == "{"+s.name+"}" {
			return s, true
		}
	}
	return setting{}, false
}

// pythonText spells a scalar as Python does.
func pythonText(n *document.Node) string {
	if n.IsBool() {
		return strings.ToUpper(n.Text()[:1]) + n.Text()[1:]
	}
	return n.Text()
}
