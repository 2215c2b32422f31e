package expr

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// HCL's parser and evaluator recurse, and a stack overflow cannot be recovered.
const (
	// MaxNesting bounds brackets, templates and template directives inside one another.
	MaxNesting = 100
	// MaxOperators bounds the operators of one expression, each of which deepens its tree.
	MaxOperators = 1000
	// MaxTemplateLines bounds a heredoc or a template, which the parser joins in quadratic time.
	// A $ or a % also ends a line, and several long templates share the limit.
	MaxTemplateLines = 10_000

	longestNumber = 400 // characters
)

// NestingError says where source text goes past one of the limits.
type NestingError struct {
	At     hcl.Pos
	Reason string
}

func (e *NestingError) Error() string { return e.Reason }

// level is an open bracket, quote or template sequence.
type level struct {
	closer     hclsyntax.TokenType
	nesting    int // levels and directives around it, and itself
	directives int // open in it
	lines      int // of text in it
	around     int // operators of the expressions around it
	operators  int // of its current expression
	inner      int // most operators in a level that has closed in its current expression
	deepest    int // most operators and inner together, over its expressions
}

// CheckNesting gives a *NestingError for source text that is too deep or too long to parse safely.
func CheckNesting(source []byte) error {
	tokens, _ := hclsyntax.LexConfig(source, "", hcl.InitialPos) // the parser reports what does not lex
	return checkTokens(tokens)
}

// CheckTemplateNesting is CheckNesting for the text of a template file.
func CheckTemplateNesting(source []byte) error {
	tokens, _ := hclsyntax.LexTemplate(source, "", hcl.InitialPos) // the parser reports what does not lex
	return checkTokens(tokens)
}

func checkTokens(tokens hclsyntax.Tokens) error {
	levels := []level{{closer: hclsyntax.TokenNil}}
	previous, joining := hclsyntax.TokenNil, 0
	for _, token := range tokens {
		top := &levels[len(levels)-1]
		switch token.Type {
		case hclsyntax.TokenNewline, hclsyntax.TokenComment:
			continue
		case top.closer:
			levels = levels[:len(levels)-1]
			outer := &levels[len(levels)-1]
			outer.inner = max(outer.inner, top.deepest)
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			top.operators, top.inner = 0, 0
		case hclsyntax.TokenStringLit, hclsyntax.TokenQuotedLit:
			joining += 2*top.lines + 1
			top.lines++
			if joining > MaxTemplateLines*MaxTemplateLines {
				return &NestingError{
					token.Range.Start,
					fmt.Sprintf("the text is longer than the limit of %d lines; file() reads a longer one",
						MaxTemplateLines),
				}
			}
		case hclsyntax.TokenNumberLit:
			if len(token.Bytes) > longestNumber || HugeNumber(string(token.Bytes)) {
				return &NestingError{token.Range.Start, "a number is too long, or beyond 1e±308"}
			}
		case hclsyntax.TokenIdent:
			if previous == hclsyntax.TokenTemplateControl {
				template := &levels[len(levels)-2]
				template.directives = max(0, template.directives+directiveDepth[string(token.Bytes)])
			}
		default:
			if deepens[token.Type] {
				top.operators++
			}
			if closer, opens := closers[token.Type]; opens {
				levels = append(levels, level{
					closer: closer, nesting: top.nesting + top.directives + 1, around: top.around + top.operators,
				})
			}
		}
		previous = token.Type
		top = &levels[len(levels)-1]
		top.deepest = max(top.deepest, top.operators+top.inner)
		if top.nesting > MaxNesting {
			return &NestingError{
				token.Range.Start, fmt.Sprintf("the nesting is deeper than the limit of %d", MaxNesting),
			}
		}
		if top.around+top.operators+top.inner > MaxOperators {
			return &NestingError{
				token.Range.Start, fmt.Sprintf("an expression has more than the limit of %d operators", MaxOperators),
			}
		}
	}
	return nil
}

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote:          hclsyntax.TokenCQuote,
	hclsyntax.TokenOHeredoc:        hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

var deepens = map[hclsyntax.TokenType]bool{
	hclsyntax.TokenPlus: true, hclsyntax.TokenMinus: true, hclsyntax.TokenStar: true, hclsyntax.TokenSlash: true,
	hclsyntax.TokenPercent: true, hclsyntax.TokenBang: true, hclsyntax.TokenAnd: true, hclsyntax.TokenOr: true,
	hclsyntax.TokenEqualOp: true, hclsyntax.TokenNotEqual: true, hclsyntax.TokenLessThan: true,
	hclsyntax.TokenLessThanEq:  true,
	hclsyntax.TokenGreaterThan: true, hclsyntax.TokenGreaterThanEq: true, hclsyntax.TokenQuestion: true,
	hclsyntax.TokenOBrack: true, hclsyntax.TokenDot: true,
}

var directiveDepth = map[string]int{"if": 1, "for": 1, "endif": -1, "endfor": -1}

// jsonShape gives the depth of a JSON text and about how many values it has, without decoding it.
func jsonShape(text string) (deepest, values int) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '[' || c == '{'):
			depth++
			values++
			deepest = max(deepest, depth)
		case !quoted && (c == ']' || c == '}'):
			depth--
		case !quoted && c == ',':
			values++
		}
	}
	return deepest, values
}
