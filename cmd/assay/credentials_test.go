package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow/ipc"
)

// marker makes up the key for a place.
func marker(place string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(place))) }

// readable gives a file's content with whatever is compressed in it spelled out.
func (l *lab) readable(name string, content []byte) string {
	text := string(content)
	switch path.Ext(name) {
	case ".zip":
		archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
		l.check(err)
		for _, inner := range l.readableFiles(archive) {
			text += inner
		}
	case ".arrow":
		table, err := ipc.NewFileReader(bytes.NewReader(content))
		l.check(err)
		for i := range table.NumRecords() {
			rows, err := table.Record(i)
			l.check(err)
			text += fmt.Sprint(rows)
		}
	}
	return text
}

func (l *lab) readableFiles(files fs.FS) map[string]string {
	texts := map[string]string{}
	l.check(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		texts[name] = l.readable(name, content)
		return err
	}))
	return texts
}

// lacksMarkers searches a folder and what was printed.
func (l *lab) lacksMarkers(dir, printed string, places ...string) {
	l.Helper()
	texts := l.readableFiles(os.DirFS(l.path(dir)))
	texts["the terminal"] = printed
	for name, text := range texts {
		for _, place := range places {
			if strings.Contains(text, marker(place)) {
				l.Errorf("the key of %s is in %s", place, name)
			}
		}
	}
}

// No variable's name but api_key's gives its value away.
const undeclaredKeys = `
variable "header" {}
variable "flag" {}
variable "env" {}
variable "query" {}
variable "proxy" {}
variable "body" {}
variable "api_key" {}
provision "process" "server" {
  command = ["sh", "serve.sh", self.port, "--api-key", var.flag]
  env     = { HF_TOKEN = var.env, MIRROR = "https://me:${var.proxy}@mirror.invalid", OTHER = var.api_key }
  version_command = ["sh", "-c", "echo 1.0 $WANDB_API_KEY", "a.sh", "b.json", "c.py"]
}
measure "m" {
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 2
  }
  request "http" {
    path    = "/log?api_key=${var.query}"
    headers = { Authorization = "Bearer ${var.header}" }
    body    = { user = "me", password = var.body }
  }
}`

func TestUndeclaredKeysReachNoFileAndNoTerminal(t *testing.T) {
	t.Parallel()
	l := newLab(t, undeclaredKeys, "ASSAY_VAR_api_key="+marker("name"), "ASSAY_VAR_env="+marker("env"),
		"WANDB_API_KEY="+marker("inherited"), "AWS_SECRET_ACCESS_KEY=a/"+marker("slash"))
	l.write("serve.sh", `echo "$@" $HF_TOKEN $MIRROR $OTHER $WANDB_API_KEY
echo $AWS_SECRET_ACCESS_KEY | sed 's,/,\\/,'
exec mock $1`)
	l.write("a.sh", "serve --api-key "+marker("script"))
	l.write("b.json", fmt.Sprintf(`{"api_keys": [%q]}`, marker("list")))
	l.write("c.py", fmt.Sprintf(`Client(key="sk-%s")`, marker("argument")))
	l.write("my.vars.hcl",
		fmt.Sprintf("query = %q\nproxy = %q\nbody = %q\n", marker("query"), marker("proxy"), marker("body")))
	given := " --var-file my.vars.hcl --var header=" + marker("header") + " --var flag=" + marker("flag")
	l.check(os.Mkdir(l.path("out"), 0o777))
	var printed string
	for _, line := range []string{
		"plan main.hcl" + given, "run main.hcl --out out/run" + given, "show out/run", "verify out/run", "pack out/run",
		"site out/run --out out/site", "export out/run --out out/figures.json", "export out/run --table requests",
		"export out/run --table events",
	} {
		printed += l.start("assay", strings.Fields(line)...).exits(0)
	}
	l.contains(l.read("out/run/logs/000001-server.log"), "--api-key (sensitive) (sensitive) https://me:(sensitive)@")
	l.lacksMarkers("out", printed,
		strings.Fields("header flag env query proxy body name inherited slash script list argument")...)
}

func TestAFileWithAKeyCannotBeShared(t *testing.T) {
	t.Parallel()
	run := withKeptRun(t, firstRelease+"http.zip").open("run")
	// The key lies across the end of the first piece that is read.
	filler := strings.Repeat("max_tokens=1024\n", 1<<16-1)
	if err := run.CheckShareable("logs/1.log", strings.NewReader(filler)); err != nil {
		t.Error(err)
	}
	said := fmt.Sprint(run.CheckShareable("logs/1.log", strings.NewReader(filler+"HF_TOKEN="+marker("log"))))
	if !strings.Contains(said, "logs/1.log, line 65536, holds a credential (HF_TOKEN)") ||
		strings.Contains(said, marker("log")) {
		t.Error(said)
	}
}

func TestPackAndSiteRefuseAKeyThatAServerMadeUp(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newLab(t, `
provision "process" "server" {
  command = ["sh", "-c", "cat said.txt; exec mock $0", self.port, "--api-key", nonsensitive("`+marker("public")+`")]
}
measure "m" {
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {}
}`)
	l.write("said.txt", "admin password: "+marker("server")+"\n")
	l.check(os.Mkdir(l.path("out"), 0o777))
	l.startRun("run").exits(0)
	printed := l.start("assay", "pack", "run", "--out", "out/run.zip").exits(2)
	l.contains(printed, "line 1, holds a credential (password)", "--without logs")
	printed += l.start("assay", "site", "run", "--out", "out/site", "--with-logs").exits(2)
	l.start("assay", "pack", "run", "--out", "out/run.zip", "--without", "logs").exits(0)
	l.start("assay", "site", "run", "--out", "out/site").exits(0)
	l.lacksMarkers("out", printed, "server")
}

func TestAHostsOwnCredentialsAreMaskedInItsLogs(t *testing.T) {
	t.Parallel()
	l := newLab(t, `
host "far" { ssh = "a@127.0.0.1" }
provision "process" "server" {
  command = ["mock", self.port]
  host    = host.far
}
measure "m" {
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {}
}`).withStandInSSH()
	l.write("ssh.sh", strings.Replace(standInSSH, "\n", "\nexport TOKEN="+marker("host")+"\n", 1))
	l.start("install", "ssh.sh", "bin/ssh").exits(0)
	printed := l.startRun("run").exits(0)
	l.contains(l.read("run/logs/000001-server@far.log"), "token=(sensitive)")
	l.lacksMarkers("run", printed, "host")
}
