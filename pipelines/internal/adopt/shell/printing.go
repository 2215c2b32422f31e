package shell

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"assay/pipelines/internal/adopt/value"
)

// substitute gives what a command prints, if that can be told without running it. Any other command is followed, and
// its output is not known.
func (s *Shell) substitute(c *syntax.CmdSubst) value.Value {
	if len(c.Stmts) == 1 {
		if output := s.outputOf(c.Stmts[0].Cmd); output.IsSet() {
			return output
		}
	}
	s.subshell(func() { s.statements(c.Stmts) })
	return s.output()
}

// outputOf gives the zero Value for a command that it does not know.
func (s *Shell) outputOf(command syntax.Command) value.Value {
	arguments := func() []value.Value { return s.fields(command.(*syntax.CallExpr).Args)[1:] }
	switch nameOf(command) {
	case "pwd":
		return s.unknown("PWD")
	case "echo":
		return joinWords(arguments())
	case "seq":
		return s.seq(arguments())
	case "printf":
		return s.printf(arguments())
	case "dirname":
		if args := arguments(); len(args) == 1 && args[0].Known() {
			return value.Literal(dirname(args[0].Pin()))
		}
		return s.output()
	}
	return s.either(command)
}

func dirname(name string) string {
	folder, _ := path.Split(strings.TrimRight(name, "/"))
	if trimmed := strings.TrimRight(folder, "/"); trimmed != "" {
		return trimmed
	}
	if path.IsAbs(name) {
		return "/"
	}
	return "."
}

// either follows `[[ TEST ]] && echo A || echo B`.
func (s *Shell) either(command syntax.Command) value.Value {
	or, ok := command.(*syntax.BinaryCmd)
	if !ok || or.Op != syntax.OrStmt {
		return value.Value{}
	}
	and, ok := or.X.Cmd.(*syntax.BinaryCmd)
	if !ok || and.Op != syntax.AndStmt {
		return value.Value{}
	}
	if _, isTest := and.X.Cmd.(*syntax.TestClause); !isTest && nameOf(and.X.Cmd) != "[" {
		return value.Value{}
	}
	switch result := s.statement(and.X); {
	case !result.sure:
		return value.Value{}
	case result.ok:
		return s.outputOf(and.Y.Cmd)
	}
	return s.outputOf(or.Y.Cmd)
}

var plainFormat = regexp.MustCompile(`^([^%\\]*)(%s([^%\\]*))?$`)

// printf follows a format with no escape and at most one %s, which is repeated for each argument.
func (s *Shell) printf(args []value.Value) value.Value {
	if len(args) == 0 || !args[0].Known() {
		return s.output()
	}
	format := plainFormat.FindStringSubmatch(args[0].Pin())
	switch {
	case format == nil || strings.HasPrefix(format[0], "-"):
		return s.output()
	case format[2] == "" || len(args) == 1:
		return value.Literal(format[1] + format[3])
	}
	var parts []value.Value
	for _, arg := range args[1:] {
		s.spend(len(format[0]))
		parts = append(parts, value.Literal(format[1]), arg, value.Literal(format[3]))
	}
	return value.Join(parts...)
}

func (s *Shell) seq(args []value.Value) value.Value {
	var numbers []int
	for _, arg := range args {
		n, err := strconv.Atoi(arg.Pin())
		if err != nil {
			return s.output()
		}
		numbers = append(numbers, n)
	}
	if len(numbers) == 0 || len(numbers) > 3 {
		return s.output()
	}
	first, step, last := 1, 1, numbers[len(numbers)-1]
	if len(numbers) > 1 {
		first = numbers[0]
	}
	if len(numbers) > 2 {
		step = numbers[1]
	}
	return value.Literal(strings.Join(s.sequence(first, step, last), " "))
}

func (s *Shell) sequence(first, step, last int) (numbers []string) {
	for n := first; step > 0 && n <= last || step < 0 && n >= last; n += step {
		s.spend(0)
		numbers = append(numbers, strconv.Itoa(n))
	}
	return numbers
}
