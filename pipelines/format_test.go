package pipelines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/fault"
	"assay/pipelines"
)

const (
	untidy = "locals {\n a=1 # one\n\tlong   = <<EOT\n  kept  \nEOT\n}\n"
	tidy   = "locals {\n  a    = 1 # one\n  long = <<EOT\n  kept  \nEOT\n}\n"
)

func TestFormatRewritesOnlyWhatParsesAndOnlyWhenAsked(t *testing.T) {
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	const broken = "locals {\n a=\"open\n}\n"
	dir := folder(t, "a.hcl", untidy, "b.hcl", broken, "c.hcl", tidy, "d.hcl", windows(untidy), "e.vars.hcl", "x=1\n",
		"f.txt", untidy)
	contents := func() []string {
		entries, _ := os.ReadDir(dir)
		return each(entries, func(e os.DirEntry) string { return read(filepath.Join(dir, e.Name())) })
	}
	before := contents()
	for _, rewrite := range []bool{false, true} {
		equal(t, "before writing", contents(), before)
		changed, err := pipelines.Format(dir, rewrite)
		equal(t, "changed", each(changed, filepath.Base), []string{"a.hcl", "d.hcl", "e.vars.hcl"})
		if !fault.IsBadInput(err) || !strings.Contains(err.Error(), "b.hcl:2:") {
			t.Errorf("got the error %v", err)
		}
	}
	equal(t, "after writing", contents(), []string{tidy, broken, tidy, windows(tidy), "x = 1\n", untidy})
	changed, _ := pipelines.Format(dir, true)
	equal(t, "changed again", len(changed), 0)
}

func TestFormatKeepsAFilesModeAndTheLinkToIt(t *testing.T) {
	dir := folder(t, "real/a.hcl", untidy)
	target, link := filepath.Join(dir, "real/a.hcl"), filepath.Join(dir, "link.hcl")
	if os.Chmod(target, 0o640) != nil || os.Symlink(target, link) != nil {
		t.Fatal("cannot set up the link")
	}
	if _, err := pipelines.Format(link, true); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat(target)
	destination, _ := os.Readlink(link)
	equal(t, "file", []any{read(target), info.Mode().Perm(), destination}, []any{tidy, os.FileMode(0o640), target})
}
