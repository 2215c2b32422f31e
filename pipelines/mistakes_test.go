package pipelines_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/pipelines"
)

// smallest is a valid pipeline to which a test adds blocks.
var smallest = read("testdata/valid/smallest.hcl")

func read(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		panic(err)
	}
	return string(content)
}

// folder writes files, given as name and content in turn, into a new folder.
func folder(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		write(t, filepath.Join(dir, pair[0]), pair[1])
	}
	return dir
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, path string, options pipelines.Options) *plan.Plan {
	t.Helper()
	p, err := pipelines.Load(path, options)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// refusal gives the text of the error with which a pipeline is refused, which must hold each of want.
func refusal(t *testing.T, path string, options pipelines.Options, want ...string) string {
	t.Helper()
	p, err := pipelines.Load(path, options)
	if p != nil || !fault.IsBadInput(err) {
		t.Fatalf("got the error %v, want bad input", err)
	}
	for _, text := range want {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("the error lacks %q:\n%.3000s", text, err)
		}
	}
	return err.Error()
}

var excerptLine = regexp.MustCompile(`(?m)^ *\d* \| .*$`)

func TestEachMistakeIsReportedOnceOnItsLine(t *testing.T) {
	paths, _ := filepath.Glob("testdata/invalid/*.hcl")
	if len(paths) == 0 {
		t.Fatal("no fixtures")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			// An excerpt holds the line's marker, and would match it.
			mistakes := strings.Split(excerptLine.ReplaceAllString(refusal(t, path, pipelines.Options{}), "|"),
				"\n\n")[1:]
			for i, line := range strings.Split(read(path), "\n") {
				_, want, marked := strings.Cut(line, "# error: ")
				if !marked {
					continue
				}
				found := slices.IndexFunc(mistakes, func(mistake string) bool {
					return strings.HasPrefix(mistake, fmt.Sprintf("%s:%d:", path, i+1)) &&
						strings.Contains(mistake, want)
				})
				if found < 0 {
					t.Errorf("line %d: no mistake says %q", i+1, want)
					continue
				}
				mistakes = slices.Delete(mistakes, found, found+1)
			}
			for _, mistake := range mistakes {
				t.Errorf("not expected: %s", mistake)
			}
		})
	}
}

func TestAMistakeShowsItsPlaceAndItsRemedy(t *testing.T) {
	t.Chdir(folder(t, "é.hcl",
		strings.Replace(smallest, `request "http" {}`, "request \"http\" {\n\tpath = \"/é${var.rout}\"\n}", 1)+
			`variable "route" { default = "" }`))
	want := `é.hcl:9:14: Unknown variable
    9 |  path = "/é${var.rout}"
      |              ^^^^^^^^
  There is no variable "rout" here. Did you mean "route"?`
	if got := refusal(t, "é.hcl", pipelines.Options{}); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestMistakesOutsideTheSourcesSayWhereTheyAre(t *testing.T) {
	dir := folder(t,
		"main.hcl",
		smallest+"variable \"users\" { default = 1 }\nlocals { text = templatefile(\"t.tpl\", { port = 1 }) }\n",
		"t.tpl", "one\n${prot}\n",
		"a.vars.hcl", "\nuser = 2\n")
	refusal(t, dir, pipelines.Options{
		Vars: []string{"users=many", "bare"}, VarFiles: []string{filepath.Join(dir, "a.vars.hcl"), "absent.vars.hcl"},
		Only: []string{"olny"},
	},
		"6 mistakes", "--var users: Invalid value", "NAME=VALUE", "a.vars.hcl:2:1: Unknown variable", "user = 2",
		"absent.vars.hcl: Unreadable file", `Did you mean "only"?`, "t.tpl:2:3: Unknown name", `Did you mean "port"?`)
}

func TestWhatIsNoPipelineIsRefused(t *testing.T) {
	dir := folder(t, "vars/a.vars.hcl", "", "empty.hcl", "# nothing\n", "wide.hcl", "\xff\xfe\x00\x00m\x00\x00\x00",
		"unmarked.hcl", "m\x00e\x00", "spaced.hcl", "locals {\na = <<E \nE\n}\n"+smallest, "latin.hcl", "\n# caf\xe9\n")
	for path, want := range map[string]string{
		"absent": "no such file", "vars": "holds no pipeline", "vars/a.vars.hcl": "--var-file",
		"empty.hcl":  "Nothing to measure",
		"spaced.hcl": "not even a space", "wide.hcl": "save it as UTF-8", "unmarked.hcl": "UTF-16",
		"latin.hcl": "line 2 is not valid UTF-8",
	} {
		if text := refusal(t, filepath.Join(dir, path), pipelines.Options{}, want, path); strings.Contains(text,
			"mistakes") {
			t.Errorf("one cause gave several mistakes:\n%s", text)
		}
	}
}

func TestAnEngineFileIsJudgedOnceForAllCells(t *testing.T) {
	calls := 0
	refusal(t, "testdata/valid/full",
		pipelines.Options{CheckEngineFile: func(kind, setting string, content []byte) error {
			calls++
			return fmt.Errorf("%s %s of %d bytes", kind, setting, len(content))
		}}, "servers.hcl:9:",
		fmt.Sprintf("persistent program of %d bytes", len(read("testdata/valid/full/tables/flip.tm"))))
	if calls != 1 {
		t.Errorf("judged %d times", calls)
	}
}

func TestControlCharactersDoNotReachTheTerminal(t *testing.T) {
	if text := refusal(t, folder(t, "main.hcl", smallest+"locals { a = nope } # \x1b[2J\n"),
		pipelines.Options{}); strings.Contains(text, "\x1b") {
		t.Errorf("%q", text)
	}
}

func TestAClockLockThatNoServerNamesIsAMistake(t *testing.T) {
	const card = `provision "gpu" "card" { lock_sm_mhz = 900 }`
	refusal(t, folder(t, "main.hcl", smallest+card), pipelines.Options{}, "main.hcl:10:1: Unused gpu",
		"gpu = provision.card")
	optional := strings.Replace(smallest, `"engine" {}`, `"engine" { gpu = false ? provision.card : null }`, 1)
	equal(t, "provisions", len(load(t, folder(t, "main.hcl", optional+card), pipelines.Options{}).Provisions), 1)
}

func TestServersOfOneCellCannotClash(t *testing.T) {
	process := func(name, settings string) string {
		return fmt.Sprintf("provision \"process\" %q {\ncommand = [\"x\"]\n%s\n}\n", name, settings)
	}
	measure := strings.NewReplacer(`provision "persistent" "engine" {}`, "",
		`request "http" {}`,
		"request \"http\" {}\ntargets = provision.a\nscrape \"json\" \"s\" { from = provision.b }").Replace(smallest)
	refusal(t, folder(t, "main.hcl", measure+process("a", "port = 80")+process("b", "port = 80")), pipelines.Options{},
		`port is also that of "a"`)
	refusal(t, folder(t, "main.hcl", measure+process("a", "port = 80")+process("b", "port = 81\nuses = provision.a")),
		pipelines.Options{}, "cannot start before it")
}

func TestASyntaxErrorInAnyTypeOfBlockIsTheOnlyMistake(t *testing.T) {
	const readers = "locals { all = [host.h, published.p] }\n"
	blocks := map[string]string{
		"host":      `host "h" {`,
		"published": "published \"p\" {\nsource = \"s\"\ncolumns = [\"error_rate\"]\nrows = [[\"0\"]]",
	}
	for broken := range blocks {
		source := readers + smallest
		for blockType, block := range blocks {
			source += block
			if blockType == broken {
				source += "\nslip = 4 4"
			}
			source += "\n}\n"
		}
		if text := refusal(t, folder(t, "main.hcl", source), pipelines.Options{},
			"Missing newline"); strings.Contains(text, "mistakes") {
			t.Errorf("one cause gave several mistakes:\n%s", text)
		}
	}
}

func TestAMetricCannotPassForAShadowedBuiltInOne(t *testing.T) {
	dir := measuring(t, oneRequest+"request \"http\" {}\nmetric \"requests_failed_builtin\" { value = 0 }")
	refusal(t, dir, pipelines.Options{}, "Invalid name", `cannot end in "_builtin"`)
}
