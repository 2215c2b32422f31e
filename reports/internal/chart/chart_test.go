package chart

import (
	"encoding/xml"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"

	"assay/reports/internal/doc"
)

func TestOnlyGeometricSweepsGetALogAxis(t *testing.T) {
	for _, values := range [][]float64{{1, 2, 4}, {1, 8, 32}, {10, 100, 1000, 10000}, {1, 2, 5, 10, 20, 50}} {
		if !geometric(values) {
			t.Errorf("%v is drawn on a linear axis", values)
		}
	}
	for _, values := range [][]float64{{1, 64}, {1, 2, 3}, {0, 1, 10, 100}, {-4, -2, -1}, {100, 200, 400, 600, 800}} {
		if geometric(values) {
			t.Errorf("%v is drawn on a log axis", values)
		}
	}
}

func TestBarsStartAtZero(t *testing.T) {
	svg := Bar(Data{Series: []Series{{Points: []Point{
		{Category: "a", Evidence: Repeated, Y: 1001, Low: 1000, High: 1002, Label: "x"},
		{X: 1, Category: "b", Evidence: Repeated, Y: 1003, Low: 1002, High: 1004, Label: "y"},
	}}}}).SVG
	if !strings.Contains(svg, ">0</text>") {
		t.Error("the axis has no zero")
	}
}

func TestALineNeitherTouchesNorCrossesAnAbsentPoint(t *testing.T) {
	var canvas recorder.Canvas
	sound := func(x float64) Point { return Point{X: x, Evidence: Repeated, Y: 50, Low: 49, High: 51} }
	drawSeries(draw.NewCanvas(&canvas, 400, 400), 0, []Point{sound(0), sound(100), {X: 200}, sound(300)},
		func(x, y float64) vg.Point { return vg.Point{X: vg.Length(x), Y: vg.Length(y)} })
	joined := 0
	for _, action := range canvas.Actions {
		if line, ok := action.(*recorder.Stroke); ok {
			from, to := line.Path[0].Pos, line.Path[len(line.Path)-1].Pos
			if to.X-from.X > 50 {
				joined++
			}
			if from.X < 250 && to.X > 150 {
				t.Errorf("a line runs from %v to %v", from, to)
			}
		}
	}
	if joined != 1 {
		t.Errorf("%d pairs are joined, want the first alone", joined)
	}
}

func TestAnIntervalOfXThatReachesZeroGetsAnAxisFromZero(t *testing.T) {
	svg := Line(Data{Series: []Series{{Points: []Point{
		{X: 2, XLow: 0, XHigh: 3, Evidence: Repeated, Y: 10, Low: 9, High: 11},
		{X: 200, XLow: 190, XHigh: 210, Evidence: Repeated, Y: 10, Low: 9, High: 11},
	}}}}).SVG
	if strings.Contains(svg, "log scale") {
		t.Error("a log axis cannot show zero")
	}
}

func TestAnyDataGivesAWellFormedPicture(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	values := []float64{0, 1, 1, 1 + 1e-15, -3, 1e-300, 1e-12, 2e5, 9e99, -9e99}
	pick := func() float64 { return values[random.IntN(len(values))] }
	label := "</text><script>\x00\ufffe&" + strings.Repeat("long ", 40)
	for i := range 120 {
		data := Data{Heading: Heading{label, []string{label}}, XLabel: label, YLabel: label}
		for range 1 + random.IntN(2) {
			series := Series{Name: label}
			for range 1 + random.IntN(3) {
				series.Points = append(series.Points, Point{
					X: pick(), Category: []string{"c<", "c<", ""}[i%3], Evidence: Evidence(random.IntN(4)), Y: pick(),
					Low: pick(), High: pick(),
				})
			}
			data.Series = append(data.Series, series)
		}
		svg := []func(Data) doc.Picture{Bar, Line, Line}[i%3](data).SVG
		if strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") || strings.Contains(svg, "<script") {
			t.Fatalf("%+v gives\n%s", data.Series, svg)
		}
		for tokens := xml.NewDecoder(strings.NewReader(svg)); ; {
			if _, err := tokens.Token(); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestATraceIsBoundedAndKeepsItsExtremes(t *testing.T) {
	const count = 200_000
	trace := NewTrace("", count, 3)
	for i := range count {
		value := 900 + math.Sin(float64(i))
		switch i {
		case 777:
			value = 210
		case 150_001:
			value = 2040
		}
		trace.Add(float64(i), value)
	}
	runs := trace.Runs()
	if len(runs) != 1 || len(runs[0]) > 2*Columns {
		t.Fatalf("%d runs, the first of %d readings", len(runs), len(runs[0]))
	}
	if !slices.Contains(runs[0], Reading{777, 210}) || !slices.Contains(runs[0], Reading{150_001, 2040}) {
		t.Error("a lone dip or spike was lost")
	}
	if !slices.IsSortedFunc(runs[0], func(a, b Reading) int { return int(a.Time - b.Time) }) {
		t.Error("the readings are out of order")
	}
}

func TestSeriesThatOverlapAreShiftedAndEachMarkerHasItsTip(t *testing.T) {
	places := func(second float64) []string {
		series := func(y float64) Series {
			return Series{Name: "s", Points: []Point{{X: 1, Category: "1", Evidence: Single, Y: y, Tip: "a < b"}}}
		}
		svg := Line(Data{Series: []Series{series(100), series(second)}}).SVG
		return regexp.MustCompile(`cx="([\d.]+)".*<title>a &lt; b</title>.*\n.*cx="([\d.]+)"`).
			FindStringSubmatch(svg)[1:]
	}
	if x := places(50); x[0] != x[1] {
		t.Errorf("markers that lie apart are shifted: %v", x)
	}
	if x := places(100.5); x[0] == x[1] {
		t.Errorf("one marker hides the other: %v", x)
	}
}
