package format_test

import (
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"assay/reports/internal/format"
)

func TestSpellings(t *testing.T) {
	join := func(parts ...string) string { return strings.Join(parts, " ") }
	for _, c := range []struct{ got, want string }{
		{format.Number(0), "0"},
		{format.Number(300), "300"},
		{format.Number(60.16), "60.2"},
		{format.Number(9.996), "10.0"},
		{format.Number(0.00041234), "0.000412"},
		{format.Number(4e-9), "4.00e-09"},
		{format.Number(-1234.5678), "-1,235"},
		{format.Number(123456.7), "123,457"},
		{format.Number(2602667), "2.60M"},
		{format.Number(7.891e9), "7.89G"},
		{format.Number(1e300), "1.00e+300"},
		{format.Number(math.NaN()), "—"},
		{join(format.Together(103.38, 103.31, 103.44)...), "103.4 103.3 103.4"},
		{join(format.Ratio(1.012, 1.002, 1.022)), "1.012 1.002 1.022"},
		{format.Floor(200.97), "200"},
		{format.Floor(0.2), "0.200"},
		{format.Floor(30000.9), "30,000"},
		{format.Percent(0), "0%"},
		{format.Percent(1), "100%"},
		{format.Percent(1e-6), "0.00010%"},
		{format.Percent(0.999999), ">99.9%"},
		{format.Percent(0.0421), "4.2%"},
		{format.Tick(0.1 * 3), "0.3"},
		{format.Tick(2500), "2,500"},
		{format.Tick(1.5e6), "1.5M"},
		{format.Tick(0), "0"},
		{format.Interval("-2", "-1"), "-2 to -1"},
		{format.Duration(15 * time.Minute), "15m"},
		{format.Duration(2 * time.Hour), "2h"},
		{format.Duration(130 * time.Second), "2m10s"},
		{format.List("or", []string{"a", "b", "a", "", "c"}), "a, b or c"},
		{format.List("and", strings.Split("abcdefghij", "")), "a, b, c, d, e, f and 4 others"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func readBack(t *testing.T, text string) float64 {
	t.Helper()
	number, err := strconv.ParseFloat(strings.NewReplacer(",", "", "M", "e6", "G", "e9", "T", "e12").Replace(text), 64)
	if err != nil {
		t.Fatal(err)
	}
	return number
}

func TestNumbersOfEverySizeReadBackTrue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		value := math.Pow(10, 40*random.Float64()-20)
		if got := readBack(t, format.Number(value)); math.Abs(got-value) > 0.005*value {
			t.Fatalf("%g is spelled %s", value, format.Number(value))
		}
		if got := readBack(t, format.Floor(value)); got > value*(1+1e-9) || got < 0.99*value {
			t.Fatalf("the lower bound %g is spelled %s", value, format.Floor(value))
		}
	}
}

func TestAShellReadsQuotedWordsBack(t *testing.T) {
	words := []string{
		"plain", "", "a b", "it's", `$HOME "x" \ * ; é`, "~", "=x", "#", "a=`true`", "two\nlines\t'\\",
		"\x1b[2J\u202e", "\xff",
	}
	shell, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("there is no bash")
	}
	out, err := exec.Command(shell, "-c", `printf '%s\0' `+format.Shell(words...)).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("the shell read %q (%v)", got, err)
	}
}
