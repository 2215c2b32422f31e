package expr_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"

	"assay/internal/expr"
	"assay/internal/plan"
)

var observed = expr.Scope{
	"trial": map[string]any{
		"rate": 0.1, "n": 12345.6, "zero": 0.0, "nan": math.NaN(), "clock": expr.Null{Reason: "no GPU"},
	},
	"scrape": map[string]any{
		"up": map[string]any{"delta": map[string]any{"a.b": 3.0}}, "down": expr.Null{Reason: "refused"},
	},
	"reply": map[string]any{"body": `{"ok": true}`, "json": map[string]any{"items": []any{1.0, "two"}, "error": nil}},
}

func compile(t testing.TB, source string) *expr.Program {
	t.Helper()
	program, err := expr.Compile(plan.Expr{
		Source: source, Bindings: map[string]any{"var": map[string]any{"limit": 0.1, "unset": nil}},
	})
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return program
}

func TestConditionsThatHold(t *testing.T) {
	for _, source := range []string{
		`trial.rate <= 0.1 && trial.rate >= 0.1 && trial.rate == var.limit && contains([0.1], trial.rate)`,
		`trial.clock > 0 || true`, `!(false && trial.clock > 0)`, `true || scrape.up.delta["absent"] > 0`,
		`trial.clock == null`, `(null) == trial.clock`, `trial.rate != null`, `var.unset == null`,
		`1 / trial.zero == null`,
		`reply.json.error == null && reply.json.absent == null`,
		`!can(trial.clock) && !can(reply.json.absent) && can(trial.zero)`,
		`reply.json.items[1] == "two" && reply.json.items[0] != "1"`,
		`jsondecode(reply.body).ok && strcontains(reply.body, "ok") && startswith(reply.body, ` +
			`"{") && !endswith(reply.body, "{")`,
		`reply.json.items.0 == 1 && reply.json.items["0"] == 1 && reply.json.items[0.5] == null && ` +
			`reply.body.x == null`,
		`[for trial in [{ rate = 2 }] : trial.rate][0] == 2 && [for x in [1] : trial.rate][0] == 0.1`,
		"trial.rate <\n  1 # over two lines",
		`join("-", distinct([1, "a", 1])) == "1-a" && format("%05.1f", trial.rate) == "000.1"`,
	} {
		if holds, err := compile(t, source).Bool(observed); !holds {
			t.Errorf("%s does not hold: %v", source, err)
		}
	}
}

func TestNumbers(t *testing.T) {
	for source, want := range map[string]float64{
		`trial.rate + 0.2`:                          0.30000000000000004,
		`-7 % 4`:                                    -3,
		`scrape.up.delta["a.b"] / 2`:                1.5,
		`coalesce(trial.clock, 1 / 0, 4)`:           4,
		`coalesce(scrape.down.mean["x"], 5)`:        5,
		`coalesce(trial.clock > 0 ? 1 : 2, 6)`:      6,
		`try(trial.clock, reply.json.absent, 7)`:    7,
		`trial.zero == 0 ? 8 : 1 / trial.zero`:      8,
		`lookup(scrape.up.delta, "a.b", null)`:      3,
		`floor(log(1000, 10)) + sqrt(pow(3, 2))`:    6,
		`length(reply.json) + length("é")`:          3,
		`max([for x in [1, 9, 4] : x if x < 5]...)`: 4,
	} {
		if got, err := compile(t, source).Number(observed); got != want || err != nil {
			t.Errorf("%s = %v, %v; want %v", source, got, err, want)
		}
	}
}

func TestNoResultComesWithItsReason(t *testing.T) {
	for source, want := range map[string]string{
		`trial.clock >= 850`:              "trial.clock is null: no GPU",
		`trial.clock != 0`:                "no GPU",
		`!(trial.clock < 850)`:            "no GPU",
		`trial.clock == trial.clock`:      "no GPU",
		`true && max(trial.clock, 1) > 0`: "no GPU",
		`trial.clock > 0 ? true : true`:   "no GPU",
		`!contains([trial.clock], 210)`:   "no GPU",
		`[trial.clock] != [210]`:          "no GPU",
		`scrape.down.delta["x"] == 0`:     "refused",
		`scrape.up.delta["x"] == 0`:       `scrape.up.delta["x"] is null: there is no such value`,
		`reply.json.items[2] == 0`:        "no such value",
		`cell.rate.median > 0`:            "no such value",
		`trial.nan < 1`:                   "not a finite number",
		`1 / trial.zero > 0`:              "division by zero",
		`1e308 * 10 > 0`:                  "null",
		`log(trial.zero, 2) < 0`:          "not a finite number",
		`sqrt(-1) < 0`:                    "not a finite number",
		`reply.body > 0`:                  "a number is required",
		`trial.rate`:                      "a number, not a bool",
		`strlen(file("/etc/passwd")) > 0`: `no function named "file"`,
	} {
		if holds, err := compile(t, source).Bool(observed); holds || err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, %v; want the reason %q", source, holds, err, want)
		}
	}
}

func TestAStrangersExpressionCannotExhaustTheMachine(t *testing.T) {
	for _, source := range []string{
		`length([for a in range(1000) : [for b in range(1000) : [for c in range(1000) : 0]]])`,
		`try(length([for a in range(1000) : [for b in range(1000) : range(1000)]]), 1)`,
		`strlen(format("%2000000000s", ""))`,
		`strlen(format("%d", "1e999999999"))`,
		`strlen("x${tonumber("1e-99999999")}")`,
		`ceil("1e999999999")`,
		`length(split("", format("%99999s", "")))`,
		`strlen(replace(format("%9999s", ""), " ", format("%9999s", "")))`,
		`strlen(join(format("%99999s", ""), range(1000)))`,
		`length(jsondecode(replace(format("%99999s", ""), " ", "[")))`,
	} {
		if got, err := compile(t, source).Number(nil); err == nil {
			t.Errorf("%s = %v", source, got)
		}
	}
}

func TestNestingIsBoundedHoweverItIsSpelled(t *testing.T) {
	chain := strings.Repeat("+1", 600)
	for source, refused := range map[string]bool{
		strings.Repeat("(", 100) + "1" + strings.Repeat(")", 100): false,
		strings.Repeat("(", 101) + "1" + strings.Repeat(")", 101): true,
		"[1" + chain + ", 1" + chain + "]":                        false,
		`"` + strings.Repeat("${a.b}%{if a}%{endif}", 2000) + `"`: false,
		"(1" + chain + ")" + chain:                                true,
		"1" + chain + "+(1" + chain + ")":                         true,
		"a" + strings.Repeat("[*]", 1001):                         true,
		`"` + strings.Repeat(`%{/**/if a}${"%{endif}"}`, 101):     true,
	} {
		if _, err := expr.Compile(plan.Expr{Source: source}); errors.As(err, new(*expr.NestingError)) != refused ||
			err != nil && !refused {
			t.Errorf("%.40s... gave %v", source, err)
		}
	}
}

func TestReadsAndObserved(t *testing.T) {
	program := compile(t, `trial.rate < var.limit && trial["n"] > trial.rate && [for reply in [1] : `+
		`reply][0] > trial.clock && cell != null`)
	if !program.Reads("trial", "n") || !program.Reads("cell", "any") || program.Reads("trial", "zero") ||
		program.Reads("reply", "json") {
		t.Error("Reads is wrong")
	}
	if deep := compile(t, `extract.work.mean`); !deep.Reads("extract", "work") ||
		!deep.Reads("extract", "work", "mean") || deep.Reads("extract", "work", "p99") {
		t.Error("Reads is wrong about a part of an attribute")
	}
	if got, want := program.Observed(observed), `trial.rate = 0.1, trial["n"] = 12346`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAProgramServesSeveralGoroutines(t *testing.T) {
	program := compile(t, `max(items[*].n...) + 1`)
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			for range 50 {
				if got, err := program.Number(
					expr.Scope{"items": []any{map[string]any{"n": float64(i)}}}); got != float64(i+1) {
					t.Errorf("got %v, %v; want %d", got, err, i+1)
				}
			}
		})
	}
	group.Wait()
}

// arithmetic gives a random expression and its value in float64, where NaN stands for null.
func arithmetic(r *rand.Rand, depth int) (string, float64) {
	if depth == 0 {
		if r.IntN(20) == 0 {
			return "trial.clock", math.NaN()
		}
		number := float64(r.IntN(30)) / 10
		return strconv.FormatFloat(number, 'f', -1, 64), number
	}
	left, a := arithmetic(r, r.IntN(depth))
	right, b := arithmetic(r, depth-1)
	i := r.IntN(5)
	result := []float64{a + b, a - b, a * b, a / b, math.Mod(a, b)}[i]
	if math.IsInf(result, 0) {
		result = math.NaN()
	}
	return "(" + left + " " + "+-*/%"[i:i+1] + " " + right + ")", result
}

func TestArithmeticIsFloat64WithNullForWhatIsNotFinite(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		source, want := arithmetic(r, 4)
		if got, err := compile(t, source).Number(observed); (err != nil) != math.IsNaN(want) ||
			err == nil && got != want {
			t.Fatalf("%s = %v, %v; want %v", source, got, err, want)
		}
	}
}

func BenchmarkReplyCheck(b *testing.B) {
	program := compile(b, `reply.json.items[0] == 1 && reply.json.error == null`)
	for b.Loop() {
		if holds, err := program.Bool(observed); !holds {
			b.Fatal(err)
		}
	}
}
