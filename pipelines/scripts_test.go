package pipelines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/pipelines"
)

const namingScripts = `
variable "token" { sensitive = true }
provision "process" "it" {
  command = [
    "./bin/start", self.port, "srv.py", "--config=conf/app.yaml", "--template", "tokenizer.json", "shebang",
    "absent.py", "conf",
    ".env", ".hidden/a.py", "prod.env", "tls.key", "tls.pem", "my.vars.hcl", "server.log", "secrets.py", "auth.json",
    "results.json", "--out", "last.json",
    "--key-file=k.json", "holds.py", "literal.py", "login.yaml", "inline.conf", "notes.txt", "large.py", "away.py",
    "alias.yaml", "../outside.py",
  ]
  version_command = ["version.sh"]
}
warmup "w" {
  before { command = ["sh", "-c", "python3 before.py >seen.json"] }
  reset { command = ["sh", "./reset.sh"] }
}
measure "m" {
  targets = [provision.it]
  warmup  = warmup.w
  request "command" { command = ["wrk", "-s", "post.lua", target.url] }
}`

func TestScriptsThatCommandsNameAreCarriedAndSecretsAndOutputsAreNot(t *testing.T) {
	root := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	write := func(name, content string, executable bool) {
		name = filepath.Join(root, name)
		must(os.MkdirAll(filepath.Dir(name), 0o777))
		must(os.WriteFile(name, []byte(content), map[bool]os.FileMode{false: 0o666, true: 0o777}[executable]))
	}
	for name := range strings.FieldsSeq(
		`srv.py conf/app.yaml tokenizer.json before.py reset.sh post.lua version.sh .hidden/a.py secrets.py auth.json
		results.json last.json k.json seen.json notes.txt ../outside.py`) {
		write("p/"+name, "max_tokens = 123456", false)
	}
	for name := range strings.FieldsSeq("bin/start .env prod.env tls.key tls.pem my.vars.hcl server.log") {
		write("p/"+name, "x", true)
	}
	for name, content := range map[string]string{
		"main.hcl": namingScripts, "shebang": "#!/bin/sh", "holds.py": "print('hunter2')",
		"literal.py": `API_KEY = "abcdef123"`,
		"login.yaml": "password: swordfish", "inline.conf": "-----BEGIN EC PRIVATE KEY-----",
		"large.py": strings.Repeat("#", 1<<20+1),
	} {
		write("p/"+name, content, false)
	}
	must(os.Symlink("../outside.py", filepath.Join(root, "p/away.py")))
	must(os.Symlink(".env", filepath.Join(root, "p/alias.yaml")))

	options := pipelines.Options{Vars: []string{"token=hunter2"}}
	p, err := pipelines.Load(filepath.Join(root, "p"), options)
	must(err)
	equal(t, "files", each(p.Files, func(file plan.File) string { return file.Path }),
		strings.Fields("main.hcl before.py bin/start conf/app.yaml post.lua reset.sh shebang srv.py tokenizer.json"))
	for _, file := range p.Files {
		write("copy/"+file.Path, string(file.Content), file.Executable)
	}
	copied, err := pipelines.Load(filepath.Join(root, "copy"), options)
	must(err)
	equal(t, "the copy's digest", digest(t, copied), digest(t, p))
}
