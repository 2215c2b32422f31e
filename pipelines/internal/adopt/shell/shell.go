// Package shell works out which commands a script would run, and runs none of them. It follows variables, arithmetic,
// conditions, loops and functions. It reads no file and no environment.
package shell

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"assay/internal/fault"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/value"
)

// The limits on following a script.
const (
	MaxSteps     = 200_000  // statements and words, over all turns of its loops
	MaxCommands  = 5_000    // that are more than housekeeping
	MaxTextBytes = 64 << 10 // of one word or one file
	MaxDepth     = 100      // of blocks, calls and expansions inside one another
	maxWork      = 64 << 20 // bytes of all words together
)

// Shell follows scripts one after another, as if they were typed at one prompt.
type Shell struct {
	// Place names a line in messages. By default it gives "line 12".
	Place func(line int) string
	// Housekeeping names further programs that have no bearing on a measurement, such as those of a library.
	Housekeeping []string

	script    campaign.Script
	variables map[string]binding
	unknowns  map[string]*value.Variable
	exported  []string
	functions map[string]function
	files     map[string]value.Value
	arguments []value.Value
	locals    map[string]*binding // what the running function's local variables hide
	noted     map[campaign.LeftOut]bool

	origin             origin
	current            int // the line
	background         bool
	exportsAll         bool // after set -a
	returned           outcome
	steps, depth, work int
	flow               flow
	loops              int // how many a break or a continue has yet to leave
}

// origin is the text that is being followed.
type origin struct {
	text      string
	firstLine int
}

type function struct {
	body   *syntax.Stmt
	origin origin
}

// New gives a shell with no variable set.
func New() *Shell {
	return &Shell{
		Place:     func(line int) string { return fmt.Sprint("line ", line) },
		script:    campaign.Script{Versions: map[string]string{}},
		variables: map[string]binding{}, unknowns: map[string]*value.Variable{}, functions: map[string]function{},
		files: map[string]value.Value{}, noted: map[campaign.LeftOut]bool{},
	}
}

// Set gives a variable the value that it has when the script starts. It is not passed on to commands.
func (s *Shell) Set(name string, v value.Value) {
	s.variables[name] = binding{values: []value.Value{v}}
}

// Script gives all that has been followed so far.
func (s *Shell) Script() campaign.Script { return s.script }

// Steps says how many of MaxSteps it has taken.
func (s *Shell) Steps() int { return s.steps }

// SyntaxError is the error of a text that is not a script. The Shell is as it was before.
type SyntaxError struct{ Where, Problem string }

func (e *SyntaxError) Error() string { return e.Where + " is not valid shell: " + e.Problem }

// pastLimit ends the following of a script, by a panic that Follow recovers.
type pastLimit string

// Follow follows a script whose first line has that number in its source.
func (s *Shell) Follow(text string, firstLine int) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case pastLimit:
			err = fault.BadInputf("the script is past the limit of %s", string(cause))
		default:
			panic(cause)
		}
	}()
	s.flow = onward
	return s.follow(s.asTyped(origin{text, firstLine}))
}

func (s *Shell) follow(o origin) error {
	s.spend(len(o.text))
	file, err := syntax.NewParser().Parse(strings.NewReader(o.text), "")
	if err != nil {
		line, problem := 1, "it has syntax of another shell than bash"
		if parse, ok := errors.AsType[syntax.ParseError](err); ok {
			line, problem = int(parse.Pos.Line()), parse.Text
		} else if language, ok := errors.AsType[syntax.LangError](err); ok {
			line = int(language.Pos.Line())
		}
		return fault.BadInputf("%w", &SyntaxError{s.Place(o.firstLine + line - 1), problem})
	}
	outer := s.origin
	s.origin = o
	s.statements(file.Stmts)
	s.origin = outer
	return nil
}

// spend counts a step, and the bytes that it made.
func (s *Shell) spend(bytes int) {
	s.steps++
	s.work += bytes
	if s.steps > MaxSteps {
		panic(pastLimit(fmt.Sprintf("%d steps, with every turn of its loops", MaxSteps)))
	}
	if s.work > maxWork {
		panic(pastLimit(fmt.Sprintf("%d MiB of words, with every turn of its loops", maxWork>>20)))
	}
}

// descend counts a level, and gives the function that leaves it.
func (s *Shell) descend() func() {
	s.spend(0)
	s.depth++
	if s.depth > MaxDepth {
		panic(pastLimit(fmt.Sprintf("%d blocks, calls or expansions inside one another", MaxDepth)))
	}
	return func() { s.depth-- }
}

func (s *Shell) bounded(v value.Value) value.Value {
	s.spend(len(v.Text))
	if len(v.Text) > MaxTextBytes {
		panic(pastLimit(fmt.Sprintf("%d KiB in one word or file", MaxTextBytes>>10)))
	}
	return v
}

// subshell follows something whose changes to variables do not last.
func (s *Shell) subshell(follow func()) {
	s.spend(64 * len(s.variables))
	variables, exported := maps.Clone(s.variables), s.exported
	follow()
	s.variables, s.exported, s.flow = variables, exported, onward
}

func (s *Shell) line(node syntax.Node) int { return s.origin.firstLine + int(node.Pos().Line()) - 1 }

// quote gives a node as the script spells it, on one line.
func (s *Shell) quote(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(s.origin.text))
	text := s.origin.text[min(int(node.Pos().Offset()), end):end]
	s.spend(len(text))
	return strings.Join(strings.Fields(strings.ReplaceAll(text, "\\\n", " ")), " ")
}

func (s *Shell) omit(node syntax.Node, why string) {
	s.note(campaign.LeftOut{Where: s.Place(s.line(node)), Text: s.quote(node), Why: why})
}

func (s *Shell) note(item campaign.LeftOut) {
	if !s.noted[item] {
		s.noted[item] = true
		s.script.LeftOut = append(s.script.LeftOut, item)
	}
}
