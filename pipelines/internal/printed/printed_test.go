package printed_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"assay/internal/plan"
	"assay/pipelines/internal/printed"
)

func TestAFiguresDigitsGiveItsBounds(t *testing.T) {
	for _, want := range []plan.Printed{
		{Text: "6.34", Value: 6.34, Low: 6.335, High: 6.345},
		{Text: "1,032.0", Value: 1032, Low: 1031.95, High: 1032.05},
		{Text: "1\u202f032", Value: 1032, Low: 1031.5, High: 1032.5},
		{Text: "0", Low: -0.5, High: 0.5},
		{Text: "010", Value: 10, Low: 9.5, High: 10.5},
		{Text: "-.5", Value: -0.5, Low: -0.55, High: -0.45},
		{Text: "1.5e3", Value: 1500, Low: 1450, High: 1550},
		{Text: "~507", Value: 507, Low: 481.65, High: 532.35},
		{Text: "~2", Value: 2, Low: 1.5, High: 2.5},
		{Text: "520..730.5", Value: 625.25, Low: 519.5, High: 730.55, Range: true},
		{Text: "≈ 100 .. 200", Value: 150, Low: 95, High: 210, Range: true},
	} {
		if got, err := printed.Parse(want.Text); got != want || err != nil {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
	}
}

func TestWhatCouldBeMisreadIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "~", "6,34", "0,123", "1,0320", "1.032,0", "1 032,500", "5 ms", "5%", "520-730", "730..520", "0...5", "1..",
		"NaN", "0x10", "1e999", "e3",
	} {
		if got, err := printed.Parse(text); err == nil {
			t.Errorf("%q was read as %+v", text, got)
		}
	}
}

func TestTheBoundsHoldExactlyTheNumbersThatPrintAlike(t *testing.T) {
	r, english, german := rand.New(rand.NewPCG(1, 2)), message.NewPrinter(language.English),
		message.NewPrinter(language.German)
	for range 5000 {
		number, digits := r.NormFloat64()*math.Pow(10, float64(r.IntN(9)-2)), r.IntN(5)
		format := "%." + strconv.Itoa(digits) + "f"
		text := english.Sprintf(format, number)
		got, err := printed.Parse(text)
		if unit := math.Pow(10, -float64(digits)); err != nil || number < got.Low || number > got.High ||
			math.Abs(got.High-got.Low-unit) > unit/1000 {
			t.Fatalf("%v printed as %s gave %+v, %v", number, text, got, err)
		}
		if respelled := printed.WithDecimalPoints(german.Sprintf(format, number)); respelled != text {
			t.Fatalf("%s was respelled as %s", text, respelled)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("~1,032.0..2e4")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := printed.Parse(text); err == nil &&
			(got.Low > got.Value || got.Value > got.High || math.IsInf(got.High-got.Low, 0)) {
			t.Errorf("%q gave %+v", text, got)
		}
	})
}
