package compile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/dataset"
	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/printed"
	"assay/pipelines/internal/schema"
)

// The limits on a published table.
const (
	maxPublishedRows    = MaxCells
	maxPublishedColumns = 128
)

// grid is a published table as it is written, in the pipeline or in a file. Each row has a value for each column.
type grid struct {
	columns []string
	header  outline
	rows    []gridRow
}

type gridRow struct {
	place
	outline outline
	values  []cty.Value
	untyped bool // all values are strings, as in a file
}

// place names a row in a message, and says where to show that.
type place struct {
	name string
	at   hcl.Range
}

func readGrid(s settings) grid {
	s.oneOf("rows", "file", true)
	g := grid{columns: getList[string](s, "columns"), header: s.outline("columns")}
	switch {
	case !s.sure("columns"):
	case len(g.columns) > maxPublishedColumns:
		s.fail("columns", "are more than the limit of %d", maxPublishedColumns)
		return grid{}
	case s.has("file"):
		if err := g.readFile(s); err != nil {
			s.fail("file", "%v", err)
			return grid{}
		}
	case len(g.columns) == 0 && s.has("rows"):
		s.failAt("columns", s.at("columns"), "Missing setting",
			`This published block needs "columns", to say what its rows hold.`)
	case s.has("rows"):
		g.readRows(s)
	}
	return g
}

func (g *grid) readRows(s settings) {
	rows := get[cty.Value](s, "rows")
	if !expr.IsList(rows) || rows.LengthInt() == 0 || rows.LengthInt() > maxPublishedRows {
		s.fail("rows", `must be a list of 1 to %d rows, such as [["ours", "6.34"]]`, maxPublishedRows)
		return
	}
	for i, row := range rows.AsValueSlice() {
		o := s.outline("rows").item(i)
		switch {
		case row.IsNull() || !expr.IsList(row):
			s.failAt("rows", o.at, "Invalid row", "Row %d must be a list with a value for each column, not %s.", i+1,
				schema.Describe(row))
		case row.LengthInt() != len(g.columns):
			s.failAt("rows", o.at, "Invalid row",
				"Row %d has %d values for %d columns. Write null for what was not printed.", i+1, row.LengthInt(),
				len(g.columns))
		default:
			g.rows = append(g.rows,
				gridRow{place: place{fmt.Sprintf("row %d", i+1), o.at}, outline: o, values: row.AsValueSlice()})
		}
	}
}

func (g *grid) readFile(s settings) error {
	in, err := s.c.readInput(get[string](s, "file"))
	if err != nil {
		return err
	}
	var rows []dataset.Row
	table, err := dataset.Read(s.c.locate(in.spelled), func(row dataset.Row) error {
		rows = append(rows, row)
		if len(rows) > maxPublishedRows {
			return fmt.Errorf("it has more than the limit of %d rows", maxPublishedRows)
		}
		return nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("cannot be used: %w", err)
	case len(rows) == 0:
		return errors.New("has no rows")
	case !s.has("columns") && len(table.Columns) > maxPublishedColumns:
		return fmt.Errorf("has more than the limit of %d columns", maxPublishedColumns)
	case !s.has("columns"):
		g.columns, g.header = table.Columns, s.outline("file")
	}
	fields := make([][]string, len(rows))
	for _, name := range g.columns {
		if dataset.Find(table.Columns, name) < 0 {
			return fmt.Errorf("has no column %.70q.%s", name, diag.Suggest(name, table.Columns))
		}
		for i, row := range rows {
			field, _ := row.Get(name) // a JSON row may lack it
			fields[i] = append(fields[i], strings.TrimSpace(field))
		}
	}
	if table.Syntax == dataset.SyntaxCSV && table.Delimiter != ',' {
		if err := settleDecimalMark(g.columns, fields, table.Delimiter); err != nil {
			return err
		}
	}
	for i, row := range rows {
		r := gridRow{
			place:   place{fmt.Sprintf("line %d of %s", row.Line, in.spelled), s.at("file")},
			outline: outline{at: s.at("file")}, untyped: true,
		}
		for _, field := range fields[i] {
			r.values = append(r.values, cty.StringVal(field))
		}
		g.rows = append(g.rows, r)
	}
	return nil
}

// settleDecimalMark respells the figures of a file that was saved with decimal commas. It refuses
// one in which 1,032 could be either number.
func settleDecimalMark(columns []string, rows [][]string, delimiter byte) error {
	var fields []*string
	for i, name := range columns {
		if holdsNames(name) {
			continue
		}
		for _, row := range rows {
			fields = append(fields, &row[i])
		}
	}
	var commas, points bool
	var doubtful string
	for _, field := range fields {
		_, asWritten := printed.Parse(*field)
		respelled := printed.WithDecimalPoints(*field)
		_, asRespelled := printed.Parse(respelled)
		commas = commas || asWritten != nil && asRespelled == nil
		points = points || asWritten == nil && asRespelled != nil
		if asWritten == nil && asRespelled == nil && respelled != *field &&
			(delimiter == ';' || strings.Contains(*field, ",")) {
			doubtful = *field
		}
	}
	if commas == points && doubtful != "" {
		return fmt.Errorf("has %q, whose mark could be decimal or part thousands. "+
			"Save it with commas between its fields, and decimal points", doubtful)
	}
	for _, field := range fields {
		if _, err := printed.Parse(printed.WithDecimalPoints(*field)); err == nil && commas && !points {
			*field = printed.WithDecimalPoints(*field)
		}
	}
	return nil
}

// holdsNames reports a column such as version, whose 2.5 says nothing of how the file spells numbers.
func holdsNames(column string) bool {
	return dataset.Find([]string{plan.KeyTarget}, column) == 0 ||
		slices.ContainsFunc(plan.MethodKeys, func(key plan.MethodKey) bool {
			return key.Type == "string" && dataset.Find([]string{key.Name}, column) == 0
		})
}
