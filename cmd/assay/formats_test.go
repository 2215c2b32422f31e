package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

// testdata/formats holds a run of each format version as that release wrote it, and what show --json gave then.
// Neither is ever rewritten.
func TestARunOfEachFormatOpensWholeVerifiesAndRenders(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	for version := currentFormat(t); version >= 1; version-- {
		kept := fmt.Sprint("testdata/formats/", version)
		l := newLab(t, "")
		l.check(os.CopyFS(l.path("run"), os.DirFS(kept)))
		assay := func(args ...string) string { return l.start("assay", args...).exits(0) }
		l.contains(assay("verify", "run"), "VERIFIED", "on 1 page")

		var then, now any
		shownThen, err := os.ReadFile(kept + ".json")
		l.check(err)
		l.check(json.Unmarshal(shownThen, &then))
		l.check(json.Unmarshal([]byte(assay("show", "run", "--json")), &now))
		for _, lost := range missingFrom(now, then, "") {
			t.Errorf("format %d: show --json lost or changed %s", version, lost)
		}
		for _, table := range []string{"figures", "attempts", "requests", "chunks", "telemetry", "counters", "events"} {
			var rows []any
			l.check(json.Unmarshal([]byte(assay("export", "run", "--table", table, "--format", "json")), &rows))
			l.equal("format "+fmt.Sprint(version)+": "+table+" has rows", len(rows) > 0, true)
		}
		assay("report", "run")
		l.contains(l.read("run/report/index.html"), "Methodology")
		assay("verify", "run")
		assay("plan", "run")
		assay("site", "run", "--out", "site")
		assay("validate", "run/pipeline")
	}
}

func currentFormat(t *testing.T) int {
	l := newLab(t, "")
	sample, err := filepath.Abs(projectRoot + "/artifacts/internal/importers/testdata/wrk.txt")
	l.check(err)
	l.start("assay", "import", sample, "--out", "run").exits(0)
	return l.open("run").Lock.FormatVersion
}

// missingFrom lists the paths of the earlier JSON whose values the later lacks. An object may gain members.
func missingFrom(later, earlier any, path string) (lost []string) {
	switch earlier := earlier.(type) {
	case map[string]any:
		members, _ := later.(map[string]any)
		for name, value := range earlier {
			lost = append(lost, missingFrom(members[name], value, path+"."+name)...)
		}
		return lost
	case []any:
		if items, _ := later.([]any); len(items) == len(earlier) {
			for i, value := range earlier {
				lost = append(lost, missingFrom(items[i], value, fmt.Sprintf("%s[%d]", path, i))...)
			}
			return lost
		}
	}
	if !reflect.DeepEqual(later, earlier) {
		return []string{path}
	}
	return nil
}
