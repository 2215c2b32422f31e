package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/llmtest"
)

func TestAUsersOwnFilesAreNotPackedOrPublished(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newLab(t, cachedLLM(sixRequests+`request "openai" { output_tokens = 2 }`))
	l.serveLLM(llmtest.Config{})
	l.startRun("run").exits(0)
	l.check(os.MkdirAll(l.path("run/signatures"), 0o777))
	l.write("run/report/private.md", "notes")
	l.write("run/signatures/private-key", "key")
	l.start("assay", "site", "run", "--out", "public").exits(0)
	l.contains(l.start("assay", "pack", "run").exits(0), `left out "report/private.md"`)
	l.check(os.Remove(l.path("run/report/.assay-report"))) // as in an older run
	l.start("assay", "pack", "run", "--out", "older.zip").exits(0)

	downloads, err := filepath.Glob(l.path("public/runs/*/*.zip"))
	l.check(err)
	l.equal("downloads", len(downloads), 1)
	for _, archive := range append(downloads, l.path("run.zip"), l.path("older.zip")) {
		content, err := os.ReadFile(archive)
		l.check(err)
		l.contains(string(content), "report/index.html", "report/trials.md")
		l.equal(archive+" names a private file", strings.Contains(string(content), "/private"), false)
	}
}
