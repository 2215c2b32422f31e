package shell

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"assay/pipelines/internal/adopt/value"
)

// binding is what a name stands for: a list, which is one long unless it is an array, or else a map.
type binding struct {
	values []value.Value
	byKey  map[string]value.Value
	// variable is the one that was made for it, if it was assigned a plain value.
	variable *value.Variable
}

func (s *Shell) lookUp(name string) (binding, bool) {
	if name == "@" || name == "*" {
		return binding{values: s.arguments}, true
	}
	if name == "#" {
		return binding{values: []value.Value{value.Number(float64(len(s.arguments)))}}, true
	}
	if n, err := strconv.Atoi(name); err == nil && 1 <= n && n <= len(s.arguments) {
		return binding{values: s.arguments[n-1 : n]}, true
	}
	b, set := s.variables[name]
	return b, set
}

// scalar gives a variable's value, which is unknown if the script never set it.
func (s *Shell) scalar(name string) value.Value {
	b, set := s.lookUp(name)
	if !set {
		return s.unknown(name)
	}
	if len(b.values) == 0 {
		return value.Literal("")
	}
	return b.values[0]
}

func (s *Shell) unknown(name string) value.Value {
	if s.unknowns[name] == nil {
		s.unknowns[name] = &value.Variable{Name: name, Unknown: true}
	}
	return value.Of(s.unknowns[name])
}

func (s *Shell) assign(a *syntax.Assign) {
	name := a.Name.Value
	old := s.variables[name]
	switch {
	case a.Array != nil:
		if !a.Append {
			old = binding{byKey: emptyLike(old.byKey)}
		}
		for _, element := range a.Array.Elems {
			if element.Index != nil {
				old = s.withElement(old, element.Index, s.word(element.Value))
			} else {
				old.values = slices.Concat(old.values, s.fields([]*syntax.Word{element.Value}))
				s.spend(64 * len(old.values))
			}
		}
		s.variables[name] = old
	case a.Index != nil:
		s.variables[name] = s.withElement(old, a.Index, s.word(a.Value))
	case a.Append:
		s.Set(name, s.bounded(value.Join(append(slices.Clip(old.values), s.word(a.Value))...)))
	default:
		s.bind(name, s.word(a.Value))
	}
}

func emptyLike(m map[string]value.Value) map[string]value.Value {
	if m == nil {
		return nil
	}
	return map[string]value.Value{}
}

func (s *Shell) withElement(b binding, index syntax.ArithmExpr, v value.Value) binding {
	s.spend(64 * (len(b.byKey) + len(b.values)))
	if b.byKey != nil {
		b.byKey = maps.Clone(b.byKey)
		b.byKey[s.key(index)] = v
		return b
	}
	b.values = slices.Clone(b.values)
	if i := s.index(index, b); 0 <= i && i < len(b.values) {
		b.values[i] = v
	} else {
		b.values = append(b.values, v)
	}
	return b
}

func (s *Shell) key(index syntax.ArithmExpr) string {
	word, _ := index.(*syntax.Word)
	return s.word(word).Pin()
}

// index counts a negative one from the end. It gives -1 for one that is not known.
func (s *Shell) index(expression syntax.ArithmExpr, into binding) int {
	i, err := strconv.Atoi(s.arithmetic(expression).Pin())
	if err != nil {
		return -1
	}
	if i < 0 {
		return i + len(into.values)
	}
	return i
}

// bind makes a variable of the pipeline for a plain value. A name that takes several values cannot be one.
func (s *Shell) bind(name string, v value.Value) {
	old, reads := s.variables[name].variable, v.Variables()
	switch {
	case len(reads) == 1 && strings.HasPrefix(reads[0].Name, printed) && reads[0].Unknown:
		s.Set(name, s.unknown(name))
	case len(reads) > 0 || v.Text == "" || strings.HasPrefix(v.Text, "-") || strings.ContainsAny(v.Text, " \t\n"):
		s.Set(name, v)
	case old != nil && old.Default == v.Text:
	default:
		variable := &value.Variable{Name: name, Default: v.Text, Pinned: old != nil}
		if old != nil {
			old.Pinned = true
		}
		s.variables[name] = binding{values: []value.Value{value.Of(variable)}, variable: variable}
	}
}

func (s *Shell) declare(clause *syntax.DeclClause) {
	variant, flags := clause.Variant.Value, ""
	for _, a := range clause.Args {
		if a.Name == nil {
			flags += s.word(a.Value).Text
			continue
		}
		name := a.Name.Value
		if variant == "local" {
			s.makeLocal(name)
		}
		if strings.Contains(flags, "A") {
			s.variables[name] = binding{byKey: map[string]value.Value{}}
		}
		if !a.Naked {
			s.assign(a)
		}
		if variant == "export" && strings.Contains(flags, "n") {
			s.exported = slices.DeleteFunc(slices.Clone(s.exported), func(other string) bool { return other == name })
		} else if variant == "export" || strings.Contains(flags, "x") {
			s.export(name)
		}
	}
}

// makeLocal notes what a variable is to be again once the running function returns.
func (s *Shell) makeLocal(name string) {
	if _, noted := s.locals[name]; noted || s.locals == nil {
		return
	}
	s.locals[name] = nil
	if outer, set := s.variables[name]; set {
		s.locals[name] = &outer
	}
}

func (s *Shell) export(name string) {
	s.spend(len(s.exported))
	if !slices.Contains(s.exported, name) {
		s.exported = append(slices.Clip(s.exported), name)
	}
}

// environment gives the variables that the script has exported.
func (s *Shell) environment() value.Value {
	env := value.Object()
	s.spend(64 * len(s.exported) * len(s.exported))
	for _, name := range s.exported {
		if _, set := s.variables[name]; set {
			env = env.With(name, s.scalar(name))
		}
	}
	return env
}

// texts shows the variables to package expand, which knows only text. Each that it reads is pinned.
type texts struct {
	shell   *Shell
	unknown *bool
}

func (t texts) Each(func(string, expand.Variable) bool) {}

func (t texts) Get(name string) expand.Variable {
	b, set := t.shell.lookUp(name)
	if !set {
		*t.unknown = *t.unknown || name != "IFS"
		return expand.Variable{}
	}
	variable := expand.Variable{Set: true, Kind: expand.Indexed}
	for _, v := range b.values {
		t.shell.spend(len(v.Text))
		*t.unknown = *t.unknown || !v.Known()
		variable.List = append(variable.List, v.Pin())
	}
	if len(b.values) == 1 {
		return expand.Variable{Set: true, Kind: expand.String, Str: variable.List[0]}
	}
	return variable
}
