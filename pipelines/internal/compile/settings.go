package compile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"assay/pipelines/internal/schema"
)

// settings are a block's values in one scope, with defaults filled in.
type settings struct {
	c       *compiler
	block   *schema.Block
	values  map[string]any
	written map[string]bool // and not null
	unknown map[string]bool
}

// settings evaluates all of a block's settings but those that the schema leaves as syntax.
func (c *compiler) settings(block *schema.Block, in scope) settings {
	c.evaluated[block] = true
	s := c.noSettings(block)
	for _, setting := range block.Spec.Settings {
		if setting.Type.Form != schema.Syntax {
			s.evaluate(setting.Name, in)
		}
	}
	return s
}

func (c *compiler) noSettings(block *schema.Block) settings {
	return settings{c, block, map[string]any{}, map[string]bool{}, map[string]bool{}}
}

func (s settings) evaluate(name string, in scope) {
	setting := s.block.Spec.Setting(name)
	s.values[name] = setting.Default
	attribute := s.block.Attributes[name]
	if attribute == nil {
		s.unknown[name] = s.block.Doubtful[name]
		return
	}
	value := s.c.eval(attribute, in)
	if !value.IsWhollyKnown() {
		s.unknown[name] = true
		return
	}
	if converted := as[any](s, name, setting.Type, value); converted != nil {
		s.values[name], s.written[name] = converted, true
		s.c.noteDerivedSecrets(value)
	} else if setting.Required && !s.unknown[name] {
		s.fail(name, "is null, but must have a value")
	}
}

// as converts a value that belongs to a setting, or else reports why it cannot.
func as[T any](s settings, name string, t schema.Type, value cty.Value) T {
	converted, err := t.Convert(value)
	if err != nil {
		s.fail(name, "%v", err)
		converted = nil
	}
	return orZero[T](converted)
}

// orZero takes null as the zero value, and panics on a value of another type.
func orZero[T any](value any) (zero T) {
	if value == nil {
		return zero
	}
	return value.(T)
}

// declared finds a setting of the block, or else of the other kinds of its type, which this block leaves unset.
// Any other name is a mistake in assay and not in the pipeline, so it panics.
func (s settings) declared(name string) (found []*schema.Setting) {
	if own := s.block.Spec.Setting(name); own != nil {
		return []*schema.Setting{own}
	}
	for _, kind := range s.block.Kinds {
		if other := kind.Setting(name); other != nil {
			found = append(found, other)
		}
	}
	if found == nil {
		panic(fmt.Sprintf("no %s block has a setting %q", s.block.Spec.Type, name))
	}
	return found
}

func holds[T any](setting *schema.Setting) bool {
	_, same := setting.Type.Form.Zero().(T)
	return same
}

// get gives a setting's value, or the zero value if it is unset. It panics if T is not the setting's type, set or not.
func get[T any](s settings, name string) T {
	if !slices.ContainsFunc(s.declared(name), holds[T]) {
		panic(fmt.Sprintf("the setting %q of %s is not a %v", name, s.block.Spec.Heading(), reflect.TypeFor[T]()))
	}
	return orZero[T](s.values[name])
}

func getList[T any](s settings, name string) []T {
	var items []T
	for _, item := range get[[]any](s, name) {
		items = append(items, item.(T))
	}
	return items
}

func getMap[T any](s settings, name string) map[string]T {
	given := get[map[string]any](s, name)
	if len(given) == 0 {
		return nil
	}
	items := make(map[string]T, len(given))
	for key, item := range given {
		items[key] = orZero[T](item)
	}
	return items
}

// has reports whether a setting was given a sound value.
func (s settings) has(name string) bool { return s.declared(name) != nil && s.written[name] }

// sure reports whether no mistake hides the value of any of the settings.
func (s settings) sure(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return s.declared(name) != nil && s.unknown[name] })
}

// at gives the place of a setting's value, or of the block if it is not written.
func (s settings) at(name string) hcl.Range {
	if attribute := s.block.Attributes[name]; attribute != nil {
		return attribute.Expr.Range()
	}
	return s.block.At
}

// atPart narrows at to where a key or a string is written, if it is.
func (s settings) atPart(name, text string) hcl.Range {
	if e := s.c.expressions[s.block.Attributes[name]]; e != nil {
		for _, l := range e.literals {
			if l.text == text {
				return l.at
			}
		}
	}
	return s.at(name)
}

// varies reports whether a setting may have another value in another cell or another run.
func (c *compiler) varies(s settings, name string) bool {
	e := c.expressions[s.block.Attributes[name]]
	return e != nil && len(e.reads) > 0
}

// fail reports a setting's value, in a sentence that starts with its name.
func (s settings) fail(name, format string, args ...any) {
	s.failAt(name, s.at(name), "Invalid value", "%s %s", name, sentence(format, args...))
}

// failAt reports a part of a setting's value.
func (s settings) failAt(name string, at hcl.Range, summary, format string, args ...any) {
	s.unknown[name], s.written[name] = true, false
	s.c.problems.Add(at, summary, format, args...)
}

func sentence(format string, args ...any) string {
	text := fmt.Sprintf(format, args...)
	if !strings.HasSuffix(text, "?") && !strings.HasSuffix(text, ".") {
		text += "."
	}
	return text
}

// refuse reports those of the settings that are set.
func (s settings) refuse(reason string, names ...string) {
	for _, name := range names {
		if s.has(name) {
			s.fail(name, "%s", reason)
		}
	}
}

// oneOf reports two settings that exclude each other, if both are set or, when one is required, neither is.
func (s settings) oneOf(first, second string, required bool) {
	if s.has(first) && s.has(second) {
		s.fail(second, "cannot stand beside %s. Keep one, or make the other null", first)
	} else if required && !s.has(first) && !s.has(second) && s.sure(first, second) {
		s.c.problems.Add(s.block.At, "Missing setting", "This %s block needs %q or %q.", s.block.Type, first, second)
	}
}
