package importers

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "24301") != nil || flag.Set("rapid.nofailfile", "true") != nil {
		os.Exit(2)
	}
	m.Run()
}

// stored is all that a run would keep of some results.
func stored(results []*Result) (all []any) {
	for _, r := range results {
		all = append(all, r.Setup, r.Figures, r.Samples, r.Window, r.Notes)
	}
	return all
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	names := fixtures(t)
	rapid.Check(t, func(r *rapid.T) {
		plain := fixture(t, rapid.SampledFrom(names).Draw(r, "file"))
		text := plain
		if rapid.Bool().Draw(r, "fenced") {
			text = "Results of Tuesday\n\n```console\n" + text + "```\n"
		}
		if rapid.Bool().Draw(r, "coloured") {
			text = "\x1b]0;title\x07\x1b[1;32m" + strings.ReplaceAll(text, "\n", "\x1b[0m\x1b[K\n")
		}
		text = strings.ReplaceAll(text, "\n",
			rapid.SampledFrom([]string{"\n", "\r\n", "\r", "\r\r\n", " \n\n"}).Draw(r, "line end"))
		encodings := []interface{ String(string) (string, error) }{
			unicode.UTF8.NewEncoder(), unicode.UTF8BOM.NewEncoder(), charmap.Windows1252.NewEncoder(),
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder(),
			unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder(),
		}
		text, err := encodings[rapid.IntRange(0, len(encodings)-1).Draw(r, "encoding")].String(text)
		if err != nil {
			r.Fatal(err)
		}
		if diff := cmp.Diff(stored(read(r, plain)), stored(read(r, text))); diff != "" {
			r.Fatal(diff)
		}
	})
}

func TestAFileCutShortGivesNoFigureThatTheWholeLacks(t *testing.T) {
	for _, name := range fixtures(t) {
		text := fixture(t, name)
		whole := read(t, text)
		for length := len(text) - 1; length > max(0, len(text)-400); length-- {
			results, _ := Read([]byte(text[:length]), Options{})
			for i, result := range results {
				if result.Tool != NvidiaSMI && !slices.Equal(result.Figures, whole[i].Figures) {
					t.Fatalf("%s cut after %q gives %v", name, text[max(0, length-30):length], result.Figures)
				}
				for _, sample := range result.Samples {
					if !slices.Contains(whole[i].Samples, sample) {
						t.Fatalf("%s cut after %q gives %v", name, text[max(0, length-30):length], sample)
					}
				}
			}
		}
	}
}

func TestNoPartOfAnAddressThatMayBeSecretIsKept(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		noise := rapid.StringOf(rapid.RuneFrom([]rune("a1:/@?#&=%; ")))
		secret := func() string { return noise.Draw(r, "before") + "PLANTED" + noise.Draw(r, "after") }
		address := "https://" + rapid.SampledFrom([]string{"", "me:" + secret() + "@"}).Draw(r, "user") +
			"web.example/v1" + rapid.SampledFrom([]string{"", "?" + secret(), "#" + secret()}).Draw(r, "query")
		if kept := harmless(address); strings.Contains(kept, "PLANTED") {
			r.Fatalf("%q is kept of %q", kept, address)
		}
	})
}

func TestWrksTimesAreReadInEveryUnit(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		hundredths := rapid.IntRange(1, 99999).Draw(r, "hundredths")
		unit := rapid.SampledFrom([]string{"us", "ms", "s", "m", "h"}).Draw(r, "unit")
		text := strings.Replace(fixture(t, "wrk.txt"), "35.50ms",
			fmt.Sprintf("%d.%02d%s", hundredths/100, hundredths%100, unit), 1)
		want := float64(hundredths) / 100 * map[string]float64{"us": 1e-3, "ms": 1, "s": 1e3, "m": 6e4, "h": 36e5}[unit]
		if got := figure(read(r, text)[0], "wrk_latency_p90_ms").Value; !(math.Abs(got-want) <= 1e-12*want) {
			r.Fatalf("got %v, want %v", got, want)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, name := range fixtures(f) {
		f.Add([]byte(fixture(f, name)), "")
	}
	f.Add([]byte("0, 50, 7 W\n"), "index,temperature.gpu,power.draw")
	f.Fuzz(func(t *testing.T, content []byte, columns string) {
		results, err := Read(content,
			Options{Columns: strings.FieldsFunc(columns, func(r rune) bool { return r == ',' })})
		if (err == nil) == (len(results) == 0) {
			t.Fatalf("%d results, and the error %v", len(results), err)
		}
		p, _ := Arrange(results)
		// This fails on any number that is not finite.
		if _, err := json.Marshal([]any{p, stored(results)}); err != nil {
			t.Fatal(err)
		}
		for _, result := range results {
			if len(result.Figures) == 0 || result.Window < 0 {
				t.Fatalf("%+v", result)
			}
		}
	})
}
