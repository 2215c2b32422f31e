package printout

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/plan"
)

// derivedHeading matches a column that is worked out from others, or only remarks on them.
var derivedHeading = regexp.MustCompile(
	`(?i)Δ|\b(speed-?ups?|improvements?|gains?|change|diff(erence)?|delta|ratio|vs|` +
		`relative|reduction|winner|better|comments?|notes?|description|status|units?)\b`)

// turned reads a table whose first column names the metrics, and whose other columns are the arms.
func (t *Table) turned(cells [][]string) []column {
	rows := [][]string{{plan.KeyTarget}}
	for _, row := range cells[1:] {
		rows[0] = append(rows[0], cellAt(row, 0))
	}
	for i := 1; i < len(cells[0]); i++ {
		arm := lo.Map(cells, func(row []string, _ int) string { return cellAt(row, i) })
		switch {
		case derivedHeading.MatchString(arm[0]):
			t.doubt(arm[0], whyDerived)
		case !slices.ContainsFunc(arm[1:], isNumber):
			t.doubt(arm[0], "this column holds no plain number")
		default:
			rows = append(rows, arm)
		}
	}
	// "p50 | p99" or "Mean | Max" are statistics of one arm.
	if slices.ContainsFunc(rows[1:], func(row []string) bool { return isStatistic(row[0]) }) {
		one := make([][]string, 2)
		for _, row := range rows[1:] {
			for i, cell := range row[1:] {
				if label := rows[0][i+1]; label != "" {
					one[0], one[1] = append(one[0], row[0]+" "+label), append(one[1], cell)
				}
			}
		}
		return columnsOf(one)
	}
	if len(rows) == 2 {
		return columnsOf(rows)[1:]
	}
	return columnsOf(rows)
}

func isStatistic(heading string) bool {
	_, rest := cutUnit(" " + notInWord.ReplaceAllString(strings.ToLower(heading), " ") + " ")
	return statistic.MatchString(rest) && strings.TrimSpace(statistic.ReplaceAllString(rest, "")) == ""
}

const whyDerived = "this column is worked out from others, or is a remark"

// wellKnownArm matches a server's name, or what the two sides of a change are called.
var wellKnownArm = regexp.MustCompile(`(?i)\b(vllm|sglang|tensorrt-llm|trt-?llm|llama\.cpp|tgi|ollama|lmdeploy|` +
	`baseline|before|after|ours)\b`)

// unfolded gives each arm rows of its own, if the headings name arms, as "vLLM TTFT" and "SGLang TTFT" do.
func unfolded(columns []column) []column {
	var arms, labels []string
	var common []column
	byArm := map[[2]string][]string{}
	for _, c := range columns {
		arm := wellKnownArm.FindString(c.label)
		if label := without(c.label, arm); arm != "" && ReadHeading(label).Role == IsFigure {
			labels = plan.Merge(labels, label)
		}
	}
	for _, c := range columns {
		label, found := lo.Find(labels, func(label string) bool { return strings.Contains(c.label, label) })
		arm := strings.Trim(without(c.label, label), "()")
		if !found || arm == "" || c.Role != IsUnknown || derivedHeading.MatchString(arm) {
			common = append(common, c)
			continue
		}
		arms, byArm[[2]string{arm, label}] = plan.Merge(arms, arm), c.cells
	}
	if len(arms) < 2 || len(arms)*len(columns[0].cells) > MaxRows {
		return columns
	}
	// A figure of no arm would be given to all, so it is left out.
	common = lo.Map(common, func(c column, _ int) column {
		if c.Role == IsFigure && c.Or == "" || c.Role == IsUnknown && c.Unit != "" {
			c.Heading, c.ofNoArm = Heading{}, true
		}
		c.cells = slices.Repeat(c.cells, len(arms))
		return c
	})
	rows := [][]string{append([]string{plan.KeyTarget}, labels...)}
	for _, arm := range arms {
		for i := range columns[0].cells {
			rows = append(rows, append([]string{arm}, lo.Map(labels, func(label string, _ int) string {
				return cellAt(byArm[[2]string{arm, label}], i)
			})...))
		}
	}
	return append(common, columnsOf(rows)...)
}

func without(text, part string) string {
	return strings.Trim(strings.Replace(text, part, "", 1), " -:")
}
