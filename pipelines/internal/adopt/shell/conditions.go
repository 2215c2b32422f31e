package shell

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"assay/pipelines/internal/adopt/value"
)

// arithmetic keeps the form of sums, products and quotients. Of anything else it gives the number.
func (s *Shell) arithmetic(expression syntax.ArithmExpr) value.Value {
	defer s.descend()()
	switch e := expression.(type) {
	case *syntax.Word:
		v := s.word(e)
		if syntax.ValidName(v.Text) {
			v = s.scalar(v.Pin())
		}
		if v.Text == "" {
			return value.Number(0)
		}
		return v
	case *syntax.ParenArithm:
		return s.arithmetic(e.X)
	case *syntax.UnaryArithm:
		before := s.arithmetic(e.X)
		if e.Op != syntax.Inc && e.Op != syntax.Dec {
			return s.evaluate(&syntax.UnaryArithm{Op: e.Op, X: numeral(before)}, before)
		}
		after := s.store(e.X, value.Compute(before, e.Op.String()[:1], value.Number(1)))
		if e.Post {
			return before
		}
		return after
	case *syntax.BinaryArithm:
		return s.binary(e)
	}
	return value.Number(1) // a loop's condition that is left out holds
}

func (s *Shell) binary(e *syntax.BinaryArithm) value.Value {
	operator := e.Op.String()
	switch e.Op {
	case syntax.Assgn:
		return s.store(e.X, s.arithmetic(e.Y))
	case syntax.AddAssgn, syntax.SubAssgn, syntax.MulAssgn, syntax.QuoAssgn:
		return s.store(e.X, s.compute(s.arithmetic(e.X), operator[:1], s.arithmetic(e.Y)))
	case syntax.Add, syntax.Sub, syntax.Mul, syntax.Quo, syntax.Rem:
		return s.compute(s.arithmetic(e.X), operator, s.arithmetic(e.Y))
	case syntax.TernQuest:
		branches, ok := e.Y.(*syntax.BinaryArithm)
		condition := s.holds(e.X)
		switch {
		case !ok || !condition.sure:
			return s.output()
		case condition.ok:
			return s.arithmetic(branches.X)
		}
		return s.arithmetic(branches.Y)
	}
	x, y := s.arithmetic(e.X), s.arithmetic(e.Y)
	return s.evaluate(&syntax.BinaryArithm{Op: e.Op, X: numeral(x), Y: numeral(y)}, x, y)
}

func (s *Shell) compute(x value.Value, operator string, y value.Value) value.Value {
	result := value.Compute(x, operator, y)
	if operator == "/" && result.Float() < 0 {
		result = value.Call("ceil", result)
	} else if operator == "/" {
		result = value.Call("floor", result)
	}
	const exact = 1 << 53
	if result.Known() && !(math.Abs(result.Float()) < exact) {
		return s.output()
	}
	return result
}

func numeral(v value.Value) *syntax.Word {
	return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: v.Pin()}}}
}

func (s *Shell) evaluate(expression syntax.ArithmExpr, operands ...value.Value) value.Value {
	if slices.ContainsFunc(operands, func(v value.Value) bool { return math.IsNaN(v.Float()) }) {
		return s.output()
	}
	number, err := expand.Arithm(&expand.Config{}, expression)
	if err != nil {
		return s.output()
	}
	return value.Number(float64(number))
}

// store sets a counter, which is swept as a loop's variable is.
func (s *Shell) store(target syntax.ArithmExpr, v value.Value) value.Value {
	if word, ok := target.(*syntax.Word); ok {
		s.sweep(word.Lit(), v)
	}
	return v
}

func (s *Shell) holds(expression syntax.ArithmExpr) outcome {
	v := s.arithmetic(expression)
	return outcome{ok: v.Known() && v.Pin() != "0", sure: v.Known()}
}

// test follows what stands between double brackets.
func (s *Shell) test(expression syntax.TestExpr) outcome {
	defer s.descend()()
	operand := func(e syntax.TestExpr) *syntax.Word {
		word, _ := e.(*syntax.Word)
		return word
	}
	switch e := expression.(type) {
	case *syntax.ParenTest:
		return s.test(e.X)
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			return not(s.test(e.X))
		}
		return s.testWords([]value.Value{value.Literal(e.Op.String()), s.word(operand(e.X))})
	case *syntax.BinaryTest:
		if e.Op == syntax.AndTest || e.Op == syntax.OrTest {
			return combine(s.test(e.X), e.Op == syntax.AndTest, s.test(e.Y))
		}
		x, y := s.word(operand(e.X)), s.word(operand(e.Y))
		if operator := e.Op.String(); x.Known() && y.Known() && strings.Trim(operator, "!=") == "" {
			return outcome{ok: s.matches(x, operand(e.Y)) == (operator != "!="), sure: true}
		}
		return s.testWords([]value.Value{x, value.Literal(e.Op.String()), y})
	}
	return s.testWords([]value.Value{s.word(operand(expression))})
}

func not(o outcome) outcome { return outcome{!o.ok, o.sure} }

func combine(a outcome, and bool, b outcome) outcome {
	if !and {
		return not(combine(not(a), true, not(b)))
	}
	return outcome{ok: a.ok && b.ok, sure: a.sure && (b.sure || !a.ok) || b.sure && !b.ok}
}

// testWords follows the program test. What is not known is guessed to be empty, and a file to be absent.
func (s *Shell) testWords(words []value.Value) outcome {
	defer s.descend()()
	texts, sure := make([]string, len(words)), true
	for _, join := range []string{"-o", "-a"} {
		if i := slices.Index(value.Texts(words), join); i > 0 {
			return combine(s.testWords(words[:i]), join == "-a", s.testWords(words[i+1:]))
		}
	}
	if len(words) > 1 && words[0].Text == "!" {
		return not(s.testWords(words[1:]))
	}
	for i, word := range words {
		sure = sure && word.Known()
		if word.Known() {
			texts[i] = word.Pin()
		}
	}
	switch {
	case len(texts) < 2:
		return outcome{strings.Join(texts, "") != "", sure}
	case len(texts) == 2 && (texts[0] == "-n" || texts[0] == "-z"):
		return outcome{(texts[1] == "") == (texts[0] == "-z"), sure}
	case len(texts) != 3:
		return outcome{}
	}
	x, y := words[0].Float(), words[2].Float()
	result, known := map[string]bool{
		"=": texts[0] == texts[2], "==": texts[0] == texts[2], "!=": texts[0] != texts[2],
		"-eq": x == y, "-ne": x != y, "-lt": x < y, "-le": x <= y, "-gt": x > y, "-ge": x >= y,
	}[texts[1]]
	if texts[1] == "=~" {
		expression, err := regexp.Compile(texts[2])
		known = err == nil
		result = known && expression.MatchString(texts[0])
	}
	return outcome{result, sure && known}
}

// matches compares a text with a pattern, in which only what is not quoted is special.
func (s *Shell) matches(subject value.Value, word *syntax.Word) bool {
	var glob strings.Builder
	for _, part := range word.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			glob.WriteString(literal.Value)
		} else {
			glob.WriteString(pattern.QuoteMeta(s.word(&syntax.Word{Parts: []syntax.WordPart{part}}).Pin(), 0))
		}
	}
	expression, err := pattern.Regexp(glob.String(), pattern.EntireString)
	if err != nil {
		return false
	}
	s.spend(len(expression) * len(subject.Text))
	matched, _ := regexp.MatchString(expression, subject.Pin()) // one that does not compile matches nothing
	return matched
}
