package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"assay/artifacts"
)

// zipped compresses a folder of the lab, with its files under the names that rename gives them.
func (l *lab) zipped(archive, dir string, rename func(string) []string) {
	var content bytes.Buffer
	out := zip.NewWriter(&content)
	l.check(fs.WalkDir(os.DirFS(l.path(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		for _, renamed := range rename(name) {
			member, err := out.Create(renamed)
			l.check(err)
			_, err = member.Write([]byte(l.read(dir + "/" + name)))
			l.check(err)
		}
		return nil
	}))
	l.check(out.Close())
	l.write(archive, content.String())
}

func under(top string) func(string) []string {
	return func(name string) []string { return []string{top + name} }
}

func (l *lab) shell(script string) { l.start("sh", "-ec", script).exits(0) }

func TestTheFirstReleasesRunOpensFromEveryKindOfArchive(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := withKeptRun(t, firstRelease+"http.zip")
	id := l.open("run").ID
	l.zipped("flat.zip", "run", under(""))
	l.zipped("deep.zip", "run", under("runs/first/"))
	l.zipped("mac.zip", "run", func(name string) []string {
		return []string{"my run/" + name, "__MACOSX/my run/" + name}
	})
	l.zipped("windows.zip", "run", func(name string) []string {
		return []string{strings.ReplaceAll("run/"+name, "/", `\`)}
	})
	l.shell(`tar czf top.tar.gz run; tar czf dot.tgz -C run .; tar cf plain.tar run
		mkdir packed tarred; cp run.zip packed; echo hello > packed/README; cp top.tar.gz tarred`)
	l.zipped("ci.zip", "packed", under(""))
	l.zipped("ci-tar.zip", "tarred", under("artifact/"))
	for _, archive := range strings.Fields(
		"flat.zip deep.zip mac.zip windows.zip top.tar.gz dot.tgz plain.tar ci.zip ci-tar.zip") {
		l.contains(l.verify(0, archive), id)
	}
	for _, command := range []string{
		"show", "plan", "report --out pages", "site --out public", "pack --out again.zip",
	} {
		l.start("assay", append(strings.Fields(command), "top.tar.gz")...).exits(0)
	}
	l.equal("the archive packed again", l.read("again.zip") == l.read("run.zip"), true)

	l.zipped("two.zip", "run", func(name string) []string { return []string{"a/" + name, "b/" + name} })
	l.contains(l.start("assay", "show", "two.zip").exits(2), `several runs, such as "a/" and "b/"`)
	l.write("cut.tar.gz", l.read("top.tar.gz")[:2000])
	l.contains(l.start("assay", "show", "cut.tar.gz").exits(2), "cut short")
}

const sentPipeline = endpoint + `
measure "m" {
  targets = [provision.it]
  repeats = 1
  warmup  = warmup.w
  load "closed" {
    clients  = 1
    requests = 2
  }
  request "http" {
    dataset = "rows.csv"
    path    = "/${row.word}"
  }
}
warmup "w" {
  before { command = ["echo", "for the log"] }
}
`

// sentRun stores a run that has a log and a data set, with so many rows.
func sentRun(t *testing.T, rows int) *lab {
	l := newLab(t, sentPipeline)
	l.write("rows.csv", "word\n"+strings.Repeat("private-word\n", rows))
	l.serve(func(http.ResponseWriter, *http.Request) {})
	l.startRun("run").exits(0)
	return l
}

// rerunsSomehow wants a verdict, whichever so few trials give.
func (l *lab) rerunsSomehow(args ...string) string {
	l.Helper()
	rerun := l.start("assay", append([]string{"rerun", "--yes"}, args...)...)
	code := exitCode(rerun.Wait())
	printed := rerun.stdout.String() + rerun.stderr.String()
	if code > exitFailed || !strings.Contains(printed, "Verdict: ") {
		l.Fatalf("exit code %d\n%s", code, printed)
	}
	return printed
}

func TestARunSurvivesGitAndAnOlderOneNamesItsLineEndings(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("there is no git")
	}
	l := sentRun(t, 5)
	l.check(os.CopyFS(l.path("repo/old"), os.DirFS(withKeptRun(t, firstRelease+"http.zip").path("run"))))
	l.shell(`export GIT_CONFIG_GLOBAL=/dev/null; cp -r run repo/run; cd repo; echo KEY=1 > run/.env
		printf '%s\n' '*.log' logs/ '*.json' '*.csv' '*.arrow' 'report/' '.*' > .gitignore
		printf '* text=auto\n*.csv text eol=crlf\n' > .gitattributes
		git init -q; git add .; git add -f old .gitattributes
		git -c user.name=t -c user.email=t@example.org commit -qm t; git clone -qc core.autocrlf=true . ../copy`)
	l.contains(l.verify(0, "copy/run"), l.open("run").ID, " page")
	l.lacksFile("copy/run/.env")
	l.contains(l.verify(1, "copy/old"), "lock.json: its line endings were changed")
	l.contains(l.start("assay", "show", "copy/old").exits(2), "line endings")

	l.shell(`cd run; git init -q; touch README.md Thumbs.db report/desktop.ini requests/000001.arrow:Zone.Identifier`)
	l.contains(l.verify(0, "run"), "were not read: .git, README.md, Thumbs.db, requests/000001.arrow:Zone.Identifier.")
	for _, stray := range []string{
		"requests/Thumbs.db", "requests/README.md", "requests/000001 (1).arrow", "inputs/more",
	} {
		l.shell(fmt.Sprintf("mkdir -p run/inputs; cp run/requests/000001.arrow 'run/%s'", stray))
		l.contains(l.verify(1, "run"), stray+": ")
		l.check(os.Remove(l.path("run/" + stray)))
	}
}

func TestACopyWithoutLogsAndInputsIsTheSameSignedRun(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := sentRun(t, 5)
	l.writeKey("ada", "")
	l.start("assay", "sign", "run", "--key", "ada").exits(0)
	l.contains(l.start("assay", "pack", "run", "--without", "requests").exits(2), "cannot be withheld")
	l.start("assay", "pack", "run", "--without", "logs,inputs").exits(0)
	l.start("assay", "site", "run", "--out", "public").exits(0)
	l.start("assay", "site", "run", "--out", "whole", "--with-logs", "--with-inputs").exits(0)
	l.start("assay", "pack", "run.zip", "--out", "again.zip").exits(0)
	l.shell("cp public/runs/*/*.zip site.zip; cp whole/runs/*/*.zip whole.zip")
	for _, archive := range []string{"run.zip", "site.zip", "again.zip"} {
		l.contains(l.verify(0, archive, "--signers", "ada.signers"), l.open("run").ID, "Withheld", "  logs/",
			"  pipeline/rows.csv")
		l.equal("a row in "+archive, strings.Contains(l.read(archive), "private-word"), false)
	}
	whole, err := artifacts.Verify(l.path("whole.zip"), nil)
	l.check(err)
	l.equal("what the whole download lacks", len(whole.Withheld)+len(whole.Mismatches), 0)

	l.check(os.Rename(l.path("rows.csv"), l.path("renamed")))
	l.contains(l.rerun(2, "run.zip", "--yes"), `"rows.csv"`, "--input")
	l.rerunsSomehow("run.zip", "--input", "renamed", "--out", "new")

	// Only the absence of a listed log or input is excused.
	logs, _ := filepath.Glob(l.path("run/logs/*"))
	l.check(os.Remove(logs[0]))
	l.shell("cd run; rm requests/000001.arrow pipeline/main.hcl; echo more >> pipeline/rows.csv")
	l.write("run/withheld.json", `{"files": ["requests/000001.arrow", "pipeline/main.hcl", "pipeline/rows.csv"]}`)
	l.contains(l.verify(1, "run"), ".log: it is missing", "000001.arrow: it is missing", "main.hcl: it is missing",
		"rows.csv: its SHA-256")
}

func TestALargeDataSetTravelsWithItsRun(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := sentRun(t, 100_000)
	l.lacksFile("run/pipeline/rows.csv")
	l.contains(l.start("assay", "pack", "run", "--with-inputs").exits(0), "included", "rows.csv")
	l.check(os.Remove(l.path("rows.csv")))
	l.contains(l.start("assay", "pack", "run", "--with-inputs", "--out", "none.zip").exits(2), `"rows.csv"`, "--input")
	l.lacksFile("none.zip")
	l.equal("a note that it is absent", strings.Contains(l.verify(0, "run.zip"), "is not in the run"), false)
	l.rerunsSomehow("run.zip", "--out", "new")
	l.start("assay", "pack", "run.zip", "--without", "datasets", "--out", "small.zip").exits(0)
	l.contains(l.verify(0, "small.zip"), "rows.csv is pinned by its hash, and is not in the run")
	l.write("run.zip", strings.Replace(l.read("run.zip"), "private-word", "another-word", 1))
	l.contains(l.verify(1, "run.zip"), "inputs/", "SHA-256")
}

func TestARerunReplacesAPathAndAnAddressAsDrift(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	theirs := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	ours := httptest.NewServer(theirs.Config.Handler)
	defer ours.Close()
	tools := t.TempDir()
	l := newLab(t, strings.NewReplacer("var.url", `"`+theirs.URL+`"`, `variable "url" {}`, "", `"echo"`,
		`"`+tools+`/prepare"`).Replace(sentPipeline))
	l.write("rows.csv", "word\na\nb\n")
	l.shell(fmt.Sprintf("printf '#!/bin/sh\n' > %s/prepare; chmod +x %[1]s/prepare", tools))
	l.startRun("run").exits(0)
	audit := l.start("assay", "audit", "run")
	_ = audit.Wait() // other rules decide its exit code
	l.contains(audit.stdout.String(), "local-path", "--replace")
	theirs.Close()
	l.check(os.Rename(tools+"/prepare", tools+"/mine"))

	address := "--replace=" + theirs.Listener.Addr().String() + "=" + ours.Listener.Addr().String()
	for argument, want := range map[string]string{
		"/nowhere=/here": "is no program", "log=other": "is no program", "/alone": "OLD=NEW",
		theirs.URL + "=ftp://here": "no http or https", theirs.URL + "=http://a:b@here": "no password",
	} {
		l.contains(l.rerun(2, "run", "--yes", "--replace", argument), want)
	}
	l.contains(l.rerunsSomehow("run", "--out=new", address, "--replace", tools+"/prepare="+tools+"/mine"),
		"This is the pinned plan")
	l.contains(l.read("new/report/comparison.json"), "replacement of "+tools+"/prepare")
	l.verify(0, "new")
	// The sources of the new run still have the author's.
	l.rerunsSomehow("new", "--out=newer")
	for _, run := range []string{"new", "newer"} {
		l.equal("the failures of "+run, *l.show(run).Cells[0].Metrics["error_rate"].Median, 0.0)
		l.equal("a bar to "+run, strings.Contains(l.read(run+"/report/comparison.md"), "not comparable"), false)
	}
}
