package compare

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"assay/internal/plan"
)

// claiming is a table from an H100, which says that the latency with 2 users is some times that with 1.
func claiming(ratio string, method plan.Method) *plan.Plan {
	method["device"] = "H100"
	p := table(row(100, plan.Selector{"users": 1.0}, method), row(270, plan.Selector{"users": 2.0}, method))
	p.Published[0].Keys = []string{"users"}
	claim := plan.Claim{Metric: latency, OfRow: 1}
	if value, err := strconv.ParseFloat(ratio, 64); err == nil {
		_, decimals, _ := strings.Cut(ratio, ".")
		half := math.Pow10(-len(decimals)) / 2
		claim.Ratio = &plan.Printed{Text: ratio, Value: value, Low: value - half, High: value + half}
	}
	p.Published[0].Claims = []plan.Claim{claim}
	return p
}

func TestAClaimIsJudgedOnAnyCardThatReranBothArms(t *testing.T) {
	for _, c := range []struct {
		ratio   string
		second  []float64 // the first arm is around 10
		verdict string
	}{
		{"2.7", around(27), Holds}, {"2.7", around(50), Holds}, {"2.7", around(25), Holds},
		{"2.7", around(20), Weaker}, {"2.7", around(10), Weaker}, {"2.7", around(8), Reversed},
		{"2.7", []float64{15, 45, 27}, Inconclusive}, {"2.7", []float64{27}, Inconclusive},
		{"3", around(26), Holds}, {"3", around(20), Weaker},
		{"1.0", around(10.2), Holds}, {"1.0", around(14), Weaker},
		{"", around(8), Holds}, {"", around(12), Reversed}, {"", around(10), Inconclusive},
	} {
		r := Published(claiming(c.ratio, plan.Method{}), runOf(around(10), c.second).onCards("L4"), Options{})
		expect(t, r, NotComparable, "1 claim: 1 "+c.verdict, `"of":"users=2"`, "--across device")
		if page := r.Page().Markdown(); strings.Index(page, "## Claims") > strings.Index(page, "## Figures") {
			t.Errorf("the claims do not come first:\n%s", page)
		}
	}
}

func TestAClaimThatIsPrintedTheOtherWayUpIsTurned(t *testing.T) {
	p := claiming("2.7", plan.Method{})
	p.Published[0].Claims[0].OfRow, p.Published[0].Claims[0].OverRow = 0, 1
	expect(t, Published(p, runOf(around(10), around(27)), Options{}), NotComparable, "1 holds")
	expect(t, Published(p, runOf(around(27), around(10)), Options{}), NotComparable, "1 reversed")
}

func TestAClaimNeedsBothArmsAndItsOwnMethod(t *testing.T) {
	expect(t, Published(claiming("2.7", plan.Method{}), runOf(around(10)), Options{}), NotComparable,
		`"claims":[]`, "lacks an arm of 1 published claim")
	expect(t, Published(claiming("2.7", plan.Method{"requests": 7.0}), runOf(around(10), around(8)), Options{}),
		NotComparable, "1 claim: 1 inconclusive", "another method: requests")
	old := runOf(around(100), around(270)).onCards("H100")
	old.Lock.Plan.Published = claiming("2.7", plan.Method{}).Published
	expect(t, Runs(old, runOf(around(10), around(15)).onCards("L4"), Options{}), NotComparable, "1 weaker")
}

func TestAClaimIsSeldomJudgedWrongly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	trials := func(mean float64) (values []float64) {
		for range 6 {
			values = append(values, mean*math.Exp(0.05*random.NormFloat64()))
		}
		return values
	}
	const rounds = 400
	weaker, reversed := 0, 0
	for range rounds {
		judged := func(second float64) string {
			return Published(claiming("2.7", plan.Method{}), runOf(trials(10), trials(second)),
				Options{}).Claims[0].Verdict
		}
		if judged(27/1.1) == Weaker {
			weaker++
		}
		if judged(10) == Reversed {
			reversed++
		}
	}
	if max(weaker, reversed) > rounds/20 {
		t.Errorf("of %d claims at the edge, %d were called weaker and %d reversed", rounds, weaker, reversed)
	}
}

func TestAcrossDevicesGivesRatiosAndNeverAReproduction(t *testing.T) {
	across, old := Options{AcrossDevices: true}, runOf(around(100)).onCards("H100")
	r := Runs(old, runOf(around(250)).onCards("L4"), across)
	expect(t, r, BetweenMachines, "no reproduction", `"direction":"worse"`, `"what":"device"`)
	if got := r.Figures[0].Ratio.Value; math.Abs(got-2.5) > 1e-9 {
		t.Errorf("the ratio is %v", got)
	}
	expect(t, Runs(old, runOf(around(100)).onCards("L4"), across), BetweenMachines)
	expect(t, Runs(old, runOf(around(100)).onCards("H100"), across), Reproduced)
	expect(t, Runs(runOf([]float64{100}).onCards("H100"), runOf(around(50)).onCards("L4"), across), BetweenMachines,
		"borrows", `"direction":"better"`)
	expect(t, Published(table(row(100, nil, nil)), runOf(around(100)), across), BetweenMachines, "unknown")
	expect(t,
		Published(table(row(100, nil, plan.Method{"device": "H100", "clients": 9.0})), runOf(around(100)), across),
		NotComparable, `"ratio":null`)
	expect(t, Published(table(row(100, plan.Selector{"batch": 8.0}, plan.Method{"device": "H100"})),
		runOf(around(100)), across), Inconclusive, "batch=8")
}

func TestATotalIsNotJudged(t *testing.T) {
	p := table(row(100, plan.Selector{"target": "it"}, nil), row(300, plan.Selector{"target": "Total"}, nil))
	expect(t, Published(p, runOf(around(100)), Options{}), Reproduced, "1 figure:")
}
