package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"assay/pipelines/internal/adopt/value"
)

// flow says where a script goes on.
type flow int

const (
	onward flow = iota
	breaking
	continuing
	returning
	exiting
)

// outcome is whether a command succeeds. It is a guess unless it is sure.
type outcome struct{ ok, sure bool }

var (
	succeeds = outcome{ok: true, sure: true}
	presumed = outcome{ok: true}
)

func (s *Shell) statements(statements []*syntax.Stmt) outcome {
	last := succeeds
	for _, statement := range statements {
		if s.flow != onward {
			break
		}
		last = s.statement(statement)
	}
	return last
}

func (s *Shell) statement(statement *syntax.Stmt) outcome {
	if statement == nil {
		return succeeds
	}
	defer s.descend()()
	s.current = s.line(statement)
	if statement.Background && !s.background {
		s.background = true
		defer func() { s.background = false }()
	}
	result := succeeds
	switch command := statement.Cmd.(type) {
	case nil, *syntax.TestDecl:
	case *syntax.CallExpr:
		result = s.call(command, statement)
	case *syntax.DeclClause:
		s.declare(command)
	case *syntax.Block:
		result = s.statements(command.Stmts)
	case *syntax.Subshell:
		s.subshell(func() { result = s.statements(command.Stmts) })
	case *syntax.BinaryCmd:
		result = s.chain(command)
	case *syntax.IfClause:
		s.branch(command)
	case *syntax.CaseClause:
		s.choose(command)
	case *syntax.ForClause:
		s.loop(command)
	case *syntax.WhileClause:
		s.while(command)
	case *syntax.FuncDecl:
		s.define(command)
	case *syntax.TimeClause:
		result = s.statement(command.Stmt)
	case *syntax.TestClause:
		result = s.test(command.X)
	case *syntax.ArithmCmd:
		result = s.holds(command.X)
	case *syntax.LetClause:
		for _, expression := range command.Exprs {
			s.arithmetic(expression)
		}
	default:
		s.omit(statement, "this kind of statement is not followed")
	}
	result.ok = result.ok != statement.Negated
	return result
}

func (s *Shell) define(declaration *syntax.FuncDecl) {
	if declaration.Name != nil {
		s.functions[declaration.Name.Value] = function{declaration.Body, s.origin}
	}
}

// chain follows a pipe, && or ||.
func (s *Shell) chain(command *syntax.BinaryCmd) outcome {
	if command.Op != syntax.AndStmt && command.Op != syntax.OrStmt {
		s.subshell(func() { s.statement(command.X) })
		s.subshell(func() { s.statement(command.Y) })
		return presumed
	}
	first := s.statement(command.X)
	if s.flow != onward {
		return first
	}
	second := []*syntax.Stmt{command.Y}
	if !s.takes(outcome{first.ok == (command.Op == syntax.AndStmt), first.sure}, command.X, second, nil) {
		return first
	}
	result := s.statement(command.Y)
	result.sure = result.sure && first.sure
	return result
}

func (s *Shell) branch(clause *syntax.IfClause) {
	if len(clause.Cond) == 0 {
		s.statements(clause.Then)
		return
	}
	var otherwise []*syntax.Stmt
	if clause.Else != nil {
		otherwise = clause.Else.Then
	}
	if s.takes(s.statements(clause.Cond), clause.Cond[len(clause.Cond)-1], clause.Then, otherwise) {
		s.statements(clause.Then)
	} else if clause.Else != nil {
		s.branch(clause.Else)
	}
}

// takes decides a condition. Where that is a guess, the script is taken not to give up, and the guess is noted.
func (s *Shell) takes(result outcome, condition *syntax.Stmt, then, otherwise []*syntax.Stmt) bool {
	switch {
	case result.sure:
		return result.ok
	case givesUp(then) != givesUp(otherwise):
		return givesUp(otherwise)
	case s.isPlainCommand(condition):
	case slices.ContainsFunc(then, s.matters) || slices.ContainsFunc(otherwise, s.matters):
		verdict := map[bool]string{true: "taken", false: "not taken"}[result.ok]
		s.omit(condition.Cmd, "the source does not settle this condition, and what it guards is "+verdict)
	}
	return result.ok
}

// isPlainCommand reports whether a statement is there for what it does, so that it is meant to succeed.
func (s *Shell) isPlainCommand(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		return s.isPlainCommand(command.X) && s.isPlainCommand(command.Y)
	case *syntax.CallExpr:
		return !statement.Negated &&
			!slices.Contains([]string{"[", "test", "grep", "command", "which"}, nameOf(command))
	}
	return false
}

func nameOf(command syntax.Command) string {
	if call, ok := command.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

func givesUp(statements []*syntax.Stmt) bool {
	if len(statements) == 0 {
		return false
	}
	last := statements[len(statements)-1].Cmd
	if block, ok := last.(*syntax.Block); ok {
		return givesUp(block.Stmts)
	}
	return slices.Contains([]string{"exit", "return", "continue", "usage", "die"}, nameOf(last))
}

// matters reports whether a statement may do more than housekeeping.
func (s *Shell) matters(statement *syntax.Stmt) (matters bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		s.spend(0)
		switch node := node.(type) {
		case *syntax.Assign:
			matters = true
		case *syntax.Redirect:
			matters = matters || node.Hdoc != nil
		case *syntax.CallExpr:
			matters = matters || len(node.Args) > 0 && !s.isHousekeeping(strings.Fields(s.quote(node)))
		}
		return !matters
	})
	return matters
}

func (s *Shell) choose(clause *syntax.CaseClause) {
	subject := s.word(clause.Word)
	if !subject.Known() {
		s.omit(clause.Word, "the source does not give this value, so no branch of its case is taken")
		return
	}
	for _, item := range clause.Items {
		if slices.ContainsFunc(item.Patterns, func(p *syntax.Word) bool { return s.matches(subject, p) }) {
			s.statements(item.Stmts)
			if item.Op != syntax.Break {
				s.omit(clause.Word, "a branch of this case goes on into the next, which is not followed")
			}
			return
		}
	}
}

func (s *Shell) loop(clause *syntax.ForClause) {
	switch loop := clause.Loop.(type) {
	case *syntax.WordIter:
		items := s.arguments
		if loop.InPos.IsValid() {
			items = s.fields(loop.Items)
		}
		for _, item := range items {
			if !item.Known() && slices.ContainsFunc(clause.Do, s.matters) {
				s.omit(loop, "the source does not give this list, which is taken for one value")
			}
			s.sweep(loop.Name.Value, item)
			if !s.turn(clause.Do) {
				return
			}
		}
	case *syntax.CStyleLoop:
		s.arithmetic(loop.Init)
		for {
			result := s.holds(loop.Cond)
			if result.sure && !result.ok || !s.turn(clause.Do) {
				return
			}
			if !result.sure {
				s.omit(loop, "the source does not say how often this loop turns; it is taken once")
				return
			}
			s.arithmetic(loop.Post)
		}
	}
}

// sweep sets a loop's variable.
func (s *Shell) sweep(name string, item value.Value) {
	if item.Known() {
		item = value.Of(&value.Variable{Name: name, Default: item.Pin(), Swept: true})
	}
	s.Set(name, item)
}

func (s *Shell) while(clause *syntax.WhileClause) {
	for s.flow == onward {
		result := s.statements(clause.Cond)
		if result.sure && result.ok == clause.Until {
			return
		}
		// A loop that only waits ends by what happens outside the script.
		matters := slices.ContainsFunc(clause.Do, s.matters)
		if !matters || !s.turn(clause.Do) {
			return
		}
		if !result.sure {
			if !s.isPlainCommand(clause.Cond[0]) && !clause.Cond[0].Negated || nameOf(clause.Cond[0].Cmd) == "read" {
				s.omit(clause.Cond[0].Cmd, "the source does not say how often this loop turns; it is taken once")
			}
			return
		}
	}
}

// turn follows a loop's body, and reports whether the loop goes on.
func (s *Shell) turn(body []*syntax.Stmt) bool {
	s.spend(0)
	s.statements(body)
	if s.flow != breaking && s.flow != continuing {
		return s.flow == onward
	}
	s.loops--
	if s.loops > 0 {
		return false
	}
	goesOn := s.flow == continuing
	s.flow = onward
	return goesOn
}
