package pipelines_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/pipelines"
)

// madeUpKey holds secretsPart, so that assertHidden finds it.
var madeUpKey = strings.Repeat("Zq7m"+"4Xv9", 3)

// sending gives a pipeline with further settings in its process and in its request.
func sending(process, request string) string {
	if !strings.HasPrefix(process, "command") {
		process += "\ncommand = [\"serve\"]"
	}
	return fmt.Sprintf(`
provision "process" "server" {
  port = 8000
  %s
}
measure "m" {
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {
    %s
  }
}
`, process, request)
}

// credentialPlaces have KEY where a credential goes.
var credentialPlaces = []string{
	sending(`command = ["serve", "--api-key", "KEY"]`, ""),
	sending(`command = ["serve", "--hf-token=KEY"]`, ""),
	sending(`command = ["sh", "-c", "exec serve --api-key KEY --port 8000"]`, ""),
	sending(`command = ["curl", "-H", "x-api-key: KEY"]`, ""),
	sending(`env = { HF_TOKEN = "KEY" }`, ""),
	sending(`env = { HTTPS_PROXY = "http://me:KEY@proxy.invalid" }`, ""),
	sending("", `headers = { Authorization = "Bearer KEY" }`),
	sending("", `headers = { Authorization = "Basic ${base64encode("me:KEY")}" }`),
	sending("", `path = "/v1?n=1&api_key=${urlencode("KEY")}"`),
	sending("", `body = { auth = { password = "KEY" } }`),
	sending("", `body = jsonencode({ api_keys = ["KEY"] })`),
	sending("", `headers = { api-key = local.it }`) + `locals { it = "KEY" }`,
}

func TestAVariableThatReachesACredentialsPlaceIsSensitive(t *testing.T) {
	for _, place := range credentialPlaces {
		source := strings.ReplaceAll(place, "KEY", "${var.it}") + "\nvariable \"it\" {}\nvariable \"other\" {}"
		for _, key := range []string{madeUpKey, "zq7pass"} {
			dir := folder(t, "main.hcl", source, "a.vars.hcl", fmt.Sprintf("it = %q", key))
			for _, options := range []pipelines.Options{
				{Vars: []string{"it=" + key}}, {Environ: []string{"ASSAY_VAR_it=" + key}},
				{VarFiles: []string{dir + "/a.vars.hcl"}},
			} {
				options.Vars = append(options.Vars, "other=Llama3-70B-Instruct")
				p := load(t, dir, options)
				assertHidden(t, place, p, nil)
				equal(t, place, each(p.Variables, func(v plan.Variable) bool {
					return v.Sensitive
				}), []bool{true, false})
			}
		}
	}
}

func TestOnlyTheKeyInAListOfFlagsIsMasked(t *testing.T) {
	source := sending(`command = concat(["serve"], var.flags)`, "") + "variable \"flags\" {}\nvariable \"hf_token\" {}"
	flags := fmt.Sprintf(`flags=["--max-model-len", "131072", "--api-key", %q]`, madeUpKey)
	p := load(t, folder(t, "main.hcl", source), pipelines.Options{Vars: []string{flags, "hf_token=zq7-unused"}})
	assertHidden(t, "the plan", p, nil)
	equal(t, "command", fmt.Sprint(p.Provisions[0].Process.Command),
		"[serve --max-model-len 131072 --api-key (sensitive: flags)]")
	equal(t, "secrets", p.Secrets, []string{madeUpKey, "zq7-unused"})
}

func TestAKeyInASourceIsRefusedAndMovedToAVariableInARerun(t *testing.T) {
	for _, place := range append([]string{
		sending("", `headers = { Authorization = "Bearer ${var.it}" }`) + `variable "it" { default = "KEY" }`,
		sending("", "") + `variable "api_key" { default = "KEY" }`,
		sending("", "") + "# export OPENAI_API_" + "K" + "EY=KEY\n",
	}, credentialPlaces...) {
		at := strings.LastIndex(place, "KEY")
		dir := folder(t, "main.hcl", place[:at]+madeUpKey+place[at+3:])
		text := refusal(t, dir, pipelines.Options{}, "{ sensitive = true }")
		assertHidden(t, place, nil, fmt.Errorf("%s", text))

		p := load(t, dir, pipelines.Options{Pinned: &plan.Plan{}})
		assertHidden(t, place, p, nil)
		assertHidden(t, place, nil, fmt.Errorf("%s", p.Files[0].Content))
		equal(t, place, strings.Contains(fmt.Sprint(p.Secrets), madeUpKey), true)
	}
	dir := folder(t, "main.hcl", sending("", `headers = { Authorization = "Bearer `+madeUpKey+`" }`))
	refusal(t, dir, pipelines.Options{},
		"variable \"api_key\" { sensitive = true }\n  headers = { Authorization = \"Bearer ${var.api_key}\" }")
}

func TestARerunKeepsOutAKeyThatWasReadFromAFileOrWrittenToOne(t *testing.T) {
	source := sending(`files = { "a.yaml" = "master_key: `+madeUpKey+`" }`,
		`headers = { x-api-key = trimspace(file("it.txt")) }`)
	dir := folder(t, "main.hcl", source, "it.txt", "zq7pass\n")
	assertHidden(t, "the refusal", nil, fmt.Errorf("%s", refusal(t, dir, pipelines.Options{}, "2 mistakes")))
	p := load(t, dir, pipelines.Options{Pinned: &plan.Plan{}})
	assertHidden(t, "the plan", p, nil)
	assertHidden(t, "the files", nil, fmt.Errorf("%s %s", p.Files[0].Content, p.Files[1].Content))
	equal(t, "sent", p.Cells[0].Request.Headers["x-api-key"].Reveal(), "zq7pass")
	equal(t, "written", p.Provisions[0].Process.Files["a.yaml"].Reveal(), "master_key: "+madeUpKey)
}

func TestPlaceholdersAndPublicValuesStayInView(t *testing.T) {
	for _, place := range credentialPlaces {
		for _, value := range []string{"EMPTY", "1", "none", "token-abc123", `${nonsensitive("` + madeUpKey + `")}`} {
			p := load(t, folder(t, "main.hcl", strings.ReplaceAll(place, "KEY", value)), pipelines.Options{})
			equal(t, place+value, len(p.Secrets)+len(p.Exposed()), 0)
		}
	}
	source := sending(
		`command = ["serve", "--tokenizer", "meta-llama3-tokenizer", "--max-num-batched-tokens", "1310720"]
  env   = { TOKENIZERS_PARALLELISM = "false", SSH_KEY = "~/.ssh/id_ed25519", HF_TOKEN = var.declared }
  facts = { build = nonsensitive(var.token) }`, `body = { max_tokens = 128, key = "request_rate" }`)
	dir := folder(t, "main.hcl", source+"variable \"token\" {}\nvariable \"declared\" { sensitive = true }")
	p := load(t, dir, pipelines.Options{Vars: []string{"token=" + madeUpKey, "declared=EMPTY"}})
	equal(t, "secrets", len(p.Secrets), 0)
	equal(t, "public", p.Public, []string{madeUpKey})
}

func TestAFileThatHoldsAKeyIsNotCarried(t *testing.T) {
	dir := folder(t, "main.hcl",
		sending(`command = ["sh", "a.sh", "b.json", "c.py", "clean.py"]`+"\nhash_files = [\"d.yaml\"]", ""))
	for name, content := range map[string]string{
		"a.sh": "serve --api-key %s", "b.json": `{"api_keys": ["%s"]}`, "c.py": `Client(key="%s")`,
		"d.yaml":   "master_key: %s",
		"clean.py": "Client(api_key=args.api_key, max_tokens=128) # %.3s",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, content, madeUpKey), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	carried := each(load(t, dir, pipelines.Options{}).Files, func(file plan.File) string {
		return fmt.Sprint(file.Path, " ", file.Content != nil)
	})
	equal(t, "carried", carried, []string{"main.hcl true", "d.yaml false", "clean.py true"})
}

func TestAKeyInUTF16IsNotCarriedEither(t *testing.T) {
	wide := "\xff\xfe" + strings.Join(strings.Split("master_key: "+madeUpKey, ""), "\x00") + "\x00"
	dir := folder(t, "main.hcl", sending(`hash_files = ["d.yaml"]`, ""), "d.yaml", wide)
	files := load(t, dir, pipelines.Options{}).Files
	equal(t, "the file", files[1].Path, "d.yaml")
	equal(t, "carried", files[1].Content != nil, false)
}

func TestARandomVariableIsDrawnForEachRunOfOnePlan(t *testing.T) {
	source := sending("env = { TOKEN = var.token }", "headers = { Authorization = var.token }") +
		`variable "token" { random = true }`
	dir := folder(t, "main.hcl", source)
	first, second := load(t, dir, pipelines.Options{}), load(t, dir, pipelines.Options{})
	equal(t, "the request's token", first.Cells[0].Request.Headers["Authorization"],
		first.Provisions[0].Process.Env["TOKEN"])
	equal(t, "drawn anew", first.Secrets[0] != second.Secrets[0], true)
	equal(t, "digest", digest(t, first), digest(t, second))
	equal(t, "a given one", load(t, dir, withToken).Secrets, []string{secret})
}
