package pipelines_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines"
)

const (
	secret      = "zq7-planted-zq7"
	tokenBlock  = "variable \"token\" { sensitive = true }\n"
	secretsPart = "zq7" // shorter than what is concealed by search, so that only the marks can keep it out
)

var withToken = pipelines.Options{Vars: []string{"token=" + secret}}

func assertHidden(t *testing.T, what string, p *plan.Plan, err error) {
	t.Helper()
	shown := fmt.Sprint(err)
	if p != nil {
		encoded, _ := json.Marshal(p)
		shown = fmt.Sprintf("%s %v %#v", encoded, p.Cells, p.Cells)
	}
	if strings.Contains(strings.ToLower(shown), secretsPart) {
		t.Errorf("%s shows the secret:\n%s", what, shown)
	}
}

func TestASecretReachesItsTextsAndNothingElse(t *testing.T) {
	dir := folder(t, "t.tpl", "key ${key}", "main.hcl", tokenBlock+`
variable "extra" {
  sensitive = true
  type      = map(string)
}
provision "process" "server" {
  command = ["serve", self.port, "--key=${sweep.n}-${var.token}"]
  env     = { KEY = var.token, PLAIN = "x" }
}
measure "m" {
  sweep = { n = [1, 2] }
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {
    headers = merge(var.extra, { Authorization = "Basic ${base64encode("me:${var.token}")}" })
    body    = templatefile("t.tpl", { key = var.token })
  }
}`)
	options := pipelines.Options{
		Environ: []string{"ASSAY_VAR_token=" + secret}, Vars: []string{`extra={X-Key = "zq7-other"}`},
	}
	p := load(t, dir, options)
	assertHidden(t, "the plan", p, nil)
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+secret))
	equal(t, "headers", p.Cells[0].Request.Headers, map[string]plan.Text{
		"Authorization": plan.NewText(basic, "token"), "X-Key": plan.NewText("zq7-other", "extra"),
	})
	equal(t, "body", p.Cells[0].Request.Body, plan.NewText("key "+secret, "token"))
	equal(t, "env", p.Provisions[0].Process.Env,
		map[string]plan.Text{"KEY": plan.NewText(secret, "token"), "PLAIN": plan.NewText("x")})
	equal(t, "a server that differs only in a sensitive text", p.Target(&p.Cells[1]).Process.Command[2],
		plan.NewText("--key=2-"+secret, "token"))
	equal(t, "secrets", p.Secrets, []string{basic, secret, "zq7-other"})

	options.Environ = []string{"ASSAY_VAR_token=another"}
	equal(t, "digest", digest(t, load(t, dir, options)), digest(t, p))
}

func TestASecretIsRefusedWhereARunWouldStoreIt(t *testing.T) {
	for _, block := range []string{
		`pipeline { question = "${var.token}?" }`,
		`pipeline { tolerance = { (var.token) = 1 } }`,
		`provision "endpoint" "e" { url = "http://127.0.0.1/${var.token}" }`,
		`provision "persistent" "e" { program = var.token }`,
		`provision "persistent" "e" { blocks = var.token == "" ? 1 : 2 }`,
		`provision "persistent" "e" { vars = { deep = [{ key = var.token }] } }`,
		`provision "persistent" "e" { facts = { (var.token) = "x" } }`,
		`provision "persistent" "e" { uses = split("-", var.token) }`,
		"provision \"process\" \"e\" {\ncommand = [self.port]\nfiles = { a = var.token }\n}",
		`gate "g" { condition = strlen(var.token) > 0 }`,
		"locals { copy = { a = var.token } }\n" + `gate "g" { condition = local.copy != null }`,
		`locals { a = file(var.token) }`,
		`locals { a = tonumber(upper(var.token)) }`,
		`locals { a = { for part in split("-", var.token) : part => 1 } }`,
		`locals { a = [for part in split("-", var.token) : templatefile("t.tpl", { n = part })] }`,
	} {
		source := strings.Replace(smallest, `request "http" {}`, "request \"http\" {}\ntargets = provision.engine", 1)
		text := refusal(t, folder(t, "main.hcl", source+tokenBlock+block, "t.tpl", "${tonumber(n)}"),
			withToken, "sensitive")
		assertHidden(t, block, nil, fmt.Errorf("%s", text))
	}
}

func TestNoFunctionDropsTheMarkOfASecret(t *testing.T) {
	arguments := []string{`var.token`, `[var.token]`, `{ (var.token) = var.token }`, `"%s"`, `1`}
	dir := t.TempDir()
	functions := expr.Functions()
	delete(functions, "nonsensitive") // whose job that is
	for name, f := range functions {
		var calls []string
		var build func(args []string)
		build = func(args []string) {
			if len(args) >= len(f.Params()) &&
				slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "token") }) {
				calls = append(calls, name+"("+strings.Join(args, ", ")+")")
			}
			if len(args) < len(f.Params()) || f.VarParam() != nil && len(args) < 2 {
				for _, arg := range arguments {
					build(append(slices.Clone(args), arg))
				}
			}
		}
		build(nil)
		// The message for a value that is no choice quotes it, unless it is marked.
		for some := range slices.Chunk(calls, 90) {
			source := smallest + tokenBlock
			for i, call := range some {
				source += fmt.Sprintf("provision \"persistent\" \"p%d\" { backend = jsonencode(%s) }\n", i, call)
			}
			write(t, filepath.Join(dir, "main.hcl"), source)
			p, err := pipelines.Load(dir, pipelines.Options{Vars: []string{"token=" + secretsPart}})
			assertHidden(t, name, p, err)
		}
	}
}

func TestNoExcerptShowsASecret(t *testing.T) {
	for name, c := range map[string]struct{ source, vars, want string }{
		"default": {"variable \"token\" {\n  sensitive = true\n  default = \"zq7\"\n}", "", "must be empty"},
		"misspelt default": {"variable \"token\" {\n  sensitive = true\n  dfault = \"zq7\"\n}", "",
			`Did you mean "default"?`},
		"misspelt sensitive": {"variable \"token\" {\n  default = zq7\n  sensitve = true\n}", "",
			`Did you mean "sensitive"?`},
		"unclosed default": {"variable \"token\" {\n  sensitive = true\n  default = \"zq7\n}", "", "main.hcl:12:"},
		"indented": {"  variable token {\n  sensitive = true\n  default = [\n\"zq7\"]\n}", "",
			"must be empty"},
		"on one line":   {`variable "token" { default = "zq7", sensitive = true }`, "", "main.hcl:10:"},
		"misspelt name": {tokenBlock, `tokn = "zq7"`, `Did you mean "token"?`},
		"no quotes":     {tokenBlock, `token = zq7`, "needs quotes"},
		"no name":       {tokenBlock, "zq7zq7==\n", "a.vars.hcl:1:"},
		"wrong type": {"variable \"token\" {\n  sensitive = true\n  type = number\n}", `token = "zq7"`,
			"a number is required"},
		"bad escape": {tokenBlock, `token = "zq7\zq7"`, "a.vars.hcl:1:"},
		"a template": {tokenBlock, `token = "a${zq7(1)}%{zq7}"`, "a.vars.hcl:1:"},
	} {
		dir := folder(t, "main.hcl", smallest+c.source, "a.vars.hcl", c.vars)
		text := refusal(t, dir, pipelines.Options{VarFiles: []string{filepath.Join(dir, "a.vars.hcl")}}, c.want)
		assertHidden(t, name, nil, fmt.Errorf("%s", text))
		_, err := pipelines.Format(dir, false)
		assertHidden(t, name+", when formatting,", nil, err)
	}
	for _, argument := range []string{secret, secret + "==", "tokn=" + secret, "token=[" + secret} {
		p, err := pipelines.Load(folder(t, "main.hcl", smallest+tokenBlock),
			pipelines.Options{Vars: []string{argument}})
		assertHidden(t, "--var", p, err)
	}
}

func TestEnginesThatDifferOnlyInASecretAreNotShared(t *testing.T) {
	source := strings.NewReplacer(
		`"persistent" "engine" {}`,
		"\"gateway\" \"g\" {\nencoder = \"http://127.0.0.1:1\"\ntoken = \"${var.token}${sweep.n}\"\n}",
		`request "http" {}`, "request \"http\" {}\nsweep = { n = [1, 2] }").Replace(smallest)
	p := load(t, folder(t, "main.hcl", source+tokenBlock), withToken)
	equal(t, "tokens", each(p.Cells, func(c plan.Cell) string {
		return p.Target(&c).Secrets["token"].Reveal()
	}), []string{secret + "1", secret + "2"})
}
