package expr

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/zclconf/go-cty/cty"
)

// A few lines can double a value again and again, so every value that is made or read is paid for, in bytes.
const (
	// MaxExpressionBytes is what one evaluation of one expression may spend.
	MaxExpressionBytes = 32 << 20
	// MaxTotalBytes is what all evaluations that share a Budget may spend.
	MaxTotalBytes = 256 << 20
	// MaxStringBytes bounds a string that a function makes.
	MaxStringBytes = 8 << 20
	// MaxElements bounds the parts into which a function cuts a string, and a list in a variable.
	MaxElements = 10_000

	valueBytes   = 128 // of any value, beside its text
	failureBytes = 1024
)

var errNotFinite = errors.New("a number is infinite or beyond 1e±308, as after a division by zero")

// Budget counts what evaluations have spent. It is not safe for concurrent use.
type Budget struct {
	total, expression int
	owed              int // to be spent with the next value
	depth             int // of evaluations inside one another, as a template file's is in its caller's
}

// NewBudget gives a budget of MaxTotalBytes.
func NewBudget() *Budget { return &Budget{} }

// Spent reports whether a limit has been passed, after which nothing more is evaluated.
func (b *Budget) Spent() bool { return b.total > MaxTotalBytes || b.expression > MaxExpressionBytes }

func (b *Budget) begin() (end func()) {
	if b.depth == 0 && !b.Spent() {
		b.expression = 0
	}
	b.depth++
	return func() { b.depth-- }
}

// Admit pays for a value that no expression made, and checks it against the limits.
func (b *Budget) Admit(value cty.Value) error {
	defer b.begin()()
	return b.pay(value, 0, false)
}

// Owe charges a function's work to the expression that called it, which then fails if that was too much.
func (b *Budget) Owe(bytes int) { b.owed += bytes }

func (b *Budget) pay(value cty.Value, failures int, numeric bool) error {
	b.Owe(failures * failureBytes)
	return b.walk(value, 0, numeric)
}

func (b *Budget) spend(bytes int) error {
	b.total += bytes + b.owed
	b.expression += bytes + b.owed
	b.owed = 0
	if b.expression > MaxExpressionBytes {
		return fmt.Errorf("the values of one expression grow past the limit of %d MiB", MaxExpressionBytes>>20)
	}
	if b.total > MaxTotalBytes {
		return fmt.Errorf("the values of all expressions, over all cells, grow past the limit of %d MiB",
			MaxTotalBytes>>20)
	}
	return nil
}

func (b *Budget) walk(value cty.Value, depth int, numeric bool) error {
	if err := b.spend(valueBytes); err != nil {
		return err
	}
	if depth > MaxNesting {
		return fmt.Errorf("a value nests deeper than the limit of %d", MaxNesting)
	}
	value, _ = value.Unmark()
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		if numeric && HugeNumber(value.AsString()) {
			return errNotFinite
		}
		return b.spend(len(value.AsString()))
	case value.Type() == cty.Number:
		if number := value.AsBigFloat(); number.IsInf() || number.MantExp(nil) > 1024 || number.MantExp(nil) < -1074 {
			return errNotFinite
		}
	case value.CanIterateElements():
		for key, element := range value.Elements() {
			if key.Type() == cty.String && key.IsKnown() && !key.IsNull() {
				b.Owe(len(key.AsString()))
			}
			if err := b.walk(element, depth+1, numeric); err != nil {
				return err
			}
		}
	}
	return nil
}

var hugeNumber = regexp.MustCompile(`^[-+]?[0-9.]+[eEpP][-+]?0*[1-9][0-9]{3,}$`)

// HugeNumber reports whether text spells a number such as 1e999999999, which takes gigabytes to print or to add to.
func HugeNumber(text string) bool { return hugeNumber.MatchString(text) }
