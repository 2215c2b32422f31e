package reports_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"assay/artifacts"
	"assay/reports"
)

// render gives the report folder's files by name.
func render(t testing.TB, run *artifacts.Run) map[string]string {
	t.Helper()
	path, err := reports.Render(run)
	check(t, err)
	if want := filepath.Join(run.Dir, "report", "report.md"); path != want {
		t.Fatalf("Render gave %s, want %s", path, want)
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	check(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(path), entry.Name()))
		check(t, err)
		files[entry.Name()] = string(content)
	}
	delete(files, ".assay-report")
	return files
}

func show(t testing.TB, run *artifacts.Run) string {
	t.Helper()
	var out strings.Builder
	check(t, reports.Show(&out, run))
	return out.String()
}

func textOf(node *html.Node) string {
	var text strings.Builder
	for part := range node.Descendants() {
		if part.Type == html.TextNode {
			text.WriteString(part.Data)
		}
	}
	return text.String()
}

func elements(node *html.Node, tags ...string) []*html.Node {
	return slices.DeleteFunc(slices.Collect(node.Descendants()), func(n *html.Node) bool {
		return n.Type != html.ElementNode || !slices.Contains(tags, n.Data)
	})
}

func parse(t testing.TB, markup string) *html.Node {
	t.Helper()
	root, err := html.Parse(strings.NewReader(markup))
	check(t, err)
	return root
}

// table is a table as a reader sees it, with each footnote's text in place of its mark.
type table [][]string

var noteMark = regexp.MustCompile(`\[\d[\d,–]*\]`)

func tablesOf(t testing.TB, markup string) []table {
	t.Helper()
	root := parse(t, markup)
	notes := map[string]string{}
	for _, item := range elements(root, "li") {
		if mark, text, _ := strings.Cut(textOf(item), " "); noteMark.MatchString(mark) {
			notes[mark] = "{" + text + "}"
		}
	}
	spelled := func(mark string) (text string) {
		for part := range strings.SplitSeq(strings.Trim(mark, "[]"), ",") {
			var first, last int
			_, _ = fmt.Sscanf(part, "%d–%d", &first, &last) // most have no last
			for number := first; number <= max(first, last); number++ {
				text += notes[fmt.Sprintf("[%d]", number)]
			}
		}
		return text
	}
	var tables []table
	for _, node := range elements(root, "table") {
		var rows table
		for _, row := range elements(node, "tr") {
			var cells []string
			for _, cell := range elements(row, "th", "td") {
				cells = append(cells, noteMark.ReplaceAllStringFunc(textOf(cell), spelled))
			}
			rows = append(rows, cells)
		}
		tables = append(tables, rows)
	}
	return tables
}

// at finds a cell by how its row and its heading begin.
func (b table) at(t testing.TB, row, heading string) string {
	t.Helper()
	column := slices.IndexFunc(b[0], func(text string) bool { return strings.HasPrefix(text, heading) })
	line := slices.IndexFunc(b, func(cells []string) bool { return strings.HasPrefix(strings.Join(cells, " "), row) })
	if column < 0 || line < 0 {
		t.Fatalf("no row %q under %q in %q", row, heading, b)
	}
	return b[line][column]
}

func matches(t testing.TB, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no %s in %.2000s", pattern, text)
		}
	}
}

func lacks(t testing.TB, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if at := regexp.MustCompile(pattern).FindStringIndex(text); at != nil {
			t.Errorf("%s is in %q", pattern, text[max(at[0]-60, 0):min(at[1]+60, len(text))])
		}
	}
}
