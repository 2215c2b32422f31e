package post

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/printout"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/value"
	"assay/pipelines/internal/adopt/write"
	"assay/pipelines/internal/compile"
)

// speller writes sheets as published blocks.
type speller struct {
	*campaign.Campaign
	scope value.Scope
	// commands are the servers' that several rows share, which become locals.
	commands      []string
	namesMeasures bool
}

func spell(c *campaign.Campaign, source string, sheets []*sheet) string {
	w := &speller{Campaign: c, scope: value.Scope{Mask: c.Mask}}
	// Once a table names its measure, those that name none are not compared.
	w.namesMeasures = !slices.ContainsFunc(sheets, func(s *sheet) bool {
		return s.rows[0].ownCell && !s.suitsMeasure()
	})
	blocks := lo.Map(sheets, func(s *sheet, _ int) string { return w.block(source, s) })
	if w.commands != nil {
		locals := lo.Map(w.commands, func(command string, i int) string {
			return fmt.Sprintf("server_%d = %s\n", i+1, w.value(command))
		})
		blocks = slices.Insert(blocks, 0, "locals {\n"+strings.Join(locals, "")+"}")
	}
	return strings.Join(blocks, "\n\n")
}

func (w *speller) value(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return w.scope.Text(value.String(v))
	}
	return plan.FormatValue(v)
}

func (w *speller) setting(r *row, name string) string {
	if command := r.text(name); name == "server_command" && command != "" {
		w.commands = plan.Merge(w.commands, command)
		return fmt.Sprint("local.server_", slices.Index(w.commands, command)+1)
	}
	return w.value(r.Get(name))
}

// keyName keeps a column's name from being taken for a slip, as mode would be for model.
func keyName(name string) string {
	if _, isMethod := plan.MethodKeyNamed(name); isMethod || name == plan.KeyTarget || compile.SuitsKey(name) {
		return name
	}
	return name + printout.AsPrinted
}

// suitsMeasure reports whether one measure reruns all rows, and they have no key that it would lack.
func (s *sheet) suitsMeasure() bool {
	return s.measure != "" && lo.EveryBy(s.rows, func(r *row) bool {
		return lo.EveryBy(r.Settings, func(setting printout.Setting) bool {
			_, isMethod := plan.MethodKeyNamed(setting.Name)
			return isMethod || setting.Name == plan.KeyTarget
		})
	})
}

func list(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

func (w *speller) block(source string, s *sheet) string {
	var names, method, keys []string
	var figures []plan.Column
	for _, r := range s.rows {
		names = plan.Merge(names, lo.Map(r.Settings, func(s printout.Setting, _ int) string { return s.Name })...)
		figures = plan.Merge(figures, lo.Map(r.Figures, func(f printout.Figure, _ int) plan.Column {
			return f.Column
		})...)
	}
	for _, name := range names {
		_, isMethod := plan.MethodKeyNamed(name)
		if isMethod && len(s.valuesOf(name)) == 1 {
			method = append(method, name+" = "+w.setting(s.rows[0], name))
		} else {
			keys = append(keys, name)
		}
	}
	lines := []string{"source = " + w.value(source+", "+place(s.line))}
	if w.namesMeasures && s.campaign == w.Campaign && s.suitsMeasure() {
		lines = append(lines, "measure = measure."+s.measure)
	}
	if len(method) > 0 {
		lines = append(lines, "method = {\n"+strings.Join(method, "\n")+"\n}")
	}
	own := lo.FilterMap(figures, func(c plan.Column, _ int) (string, bool) {
		return fmt.Sprintf("%s = { unit = %q, better = %q }", c.Name, c.Unit,
			c.Better), !printout.Catalogued(s.metric(c.Name))
	})
	if len(own) > 0 {
		lines = append(lines, "metrics = {\n"+strings.Join(own, "\n")+"\n}")
	}
	columns := append(lo.Map(keys, func(name string, _ int) string { return w.value(keyName(name)) }),
		lo.Map(figures, func(c plan.Column, _ int) string { return w.value(s.metric(c.Name)) })...)
	rows := lo.Map(s.rows, func(r *row, _ int) string { return w.row(r, keys, figures) + ",\n" })
	lines = append(lines, "columns = "+write.List(columns), "rows = [\n"+strings.Join(rows, "")+"]")
	if claims := lo.FilterMap(s.claims,
		func(c claim, _ int) (string, bool) { return w.claim(c, keys) }); len(claims) > 0 {
		lines = append(lines, "claims = [\n"+strings.Join(claims, "")+"]")
	}
	return s.comment() + fmt.Sprintf("published %q {\n%s\n}", s.name, strings.Join(lines, "\n"))
}

// metric gives a figure its tool's name, under which a rerun computes it too. wrk's are given only by wrk.
func (s *sheet) metric(name string) string {
	if metric.HasDialect(s.tool) {
		return printout.NameIn(s.tool, name)
	}
	return name
}

func (s *sheet) comment() (comment string) {
	for _, what := range slices.Sorted(maps.Keys(s.cited)) {
		comment += "# " + what + ": from " + strings.Join(s.cited[what], ", ") + "\n"
	}
	return comment
}

func (w *speller) row(r *row, keys []string, figures []plan.Column) string {
	values := lo.Map(keys, func(name string, _ int) string { return w.setting(r, name) })
	for _, column := range figures {
		var text any
		if f, has := r.Figure(column.Name); has {
			text = f.Text
		}
		values = append(values, w.value(text))
	}
	return list(values)
}

func (w *speller) claim(c claim, keys []string) (string, bool) {
	of, ofPicked := w.selector(c.sheet, c.of, keys)
	over, overPicked := w.selector(c.sheet, c.over, keys)
	if !ofPicked || !overPicked {
		w.Omit(leftOut(c.line, c.ratio, "the table's columns do not single out the rows of this claim"))
		return "", false
	}
	ratio := ""
	if c.ratio != "" {
		ratio = ", ratio = " + w.value(c.ratio)
	}
	return fmt.Sprintf("{ metric = %q, of = %s, over = %s%s }, # %s\n", c.sheet.metric(c.metric), of, over, ratio,
		place(c.line)), true
}

// selector takes as many of a row's keys as pick it alone.
func (w *speller) selector(s *sheet, r *row, keys []string) (string, bool) {
	var parts []string
	picked := s.rows
	for _, name := range keys {
		fewer := lo.Filter(picked, func(other *row, _ int) bool { return other.Get(name) == r.Get(name) })
		if r.Get(name) != nil && len(fewer) < len(picked) {
			picked, parts = fewer, append(parts, keyName(name)+" = "+w.setting(r, name))
		}
	}
	return "{ " + strings.Join(parts, ", ") + " }", len(picked) == 1
}
