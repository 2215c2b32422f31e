package pipelines_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"assay/pipelines"
)

func repeat(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i))
	}
	return text.String()
}

func local(expression string) string { return "locals { a = " + expression + " }\n" }

func doubling(first, next string) string {
	return "locals {\nl0 = " + first + "\n" + repeat(80, func(i int) string {
		return fmt.Sprintf("l%d = %s\n", i+1, strings.ReplaceAll(next, "X", fmt.Sprint("local.l", i)))
	}) + "}\n"
}

func swept(settings string) string {
	return "measure \"big\" {\n" + settings +
		"\nload \"closed\" {\nclients = 1\nrequests = 1\n}\nrequest \"http\" {}\n}\n"
}

func TestInputPastALimitIsRefusedInBoundedMemory(t *testing.T) {
	const many = 20_000
	for name, c := range map[string]struct{ source, want string }{
		"file size":       {strings.Repeat("#\n", 1<<18), "limit of 512 KiB"},
		"brackets":        {local(strings.Repeat("[", many)), "limit of 100"},
		"blocks in depth": {strings.Repeat("a {\n", many), "limit of 100"},
		"templates":       {local(strings.Repeat(`"${`, many)), "limit of 100"},
		"directives":      {local(`"` + strings.Repeat(`%{if true}`, many) + `"`), "limit of 100"},
		"sum":             {local("1" + strings.Repeat("+1", many)), "limit of 1000 operators"},
		"negations":       {local(strings.Repeat("!", many) + "true"), "limit of 1000 operators"},
		"conditionals":    {local(strings.Repeat("true ? 1 : ", many) + "1"), "limit of 1000 operators"},
		"strings":         {doubling(`"x"`, `"${X}${X}"`), "limit of 32 MiB"},
		"lists":           {doubling(`[1]`, `[X, X]`), "limit of 32 MiB"},
		"concat":          {doubling(`[1]`, `concat(X, X)`), "limit of 32 MiB"},
		"escapes":         {doubling(`"\\"`, `jsonencode(X)`), "limit of 32 MiB"},
		"replace":         {doubling(`"xx"`, `replace(X, "x", X)`), "limit of 8 MiB"},
		"loops": {
			"locals { r = range(1000) }\n" +
				local("[for a in local.r : [for b in local.r : [for c in local.r : 1 if false]]]"), "limit of 32 MiB",
		},
		"nested try":        {local(strings.Repeat("try(", 60) + "1" + strings.Repeat(")", 60)), "limit of 32 MiB"},
		"range":             {local("range(1e15)"), "1024"},
		"format":            {local(`format("%999999999999d", 1)`), "limit of 8 MiB"},
		"exponent":          {local(`"${1e999999999}x"`), "1e±308"},
		"quoted exponent":   {local(`"1e999999999" % 7`), "1e±308"},
		"exponent as a key": {local("{ a = 1 }[1e99999999]"), "1e±308"},
		"exponent in a set": {"variable \"v\" {\ntype = set(number)\ndefault = [\"1e99999999\"]\n}", "1e±308"},
		"heredoc":           {"locals {\na = <<E\n" + strings.Repeat("x\n", many) + "E\n}", "limit of 10000 lines"},
		"squares":           {doubling("10", "X * X"), "1e±308"},
		"value depth":       {doubling("1", "[[X]]"), "limit of 100"},
		"chain of locals": {
			"locals {\n" + repeat(1500, func(i int) string {
				return fmt.Sprintf("l%d = local.l%d\n", i, i+1)
			}) + "l1500 = 1\n}", "limit of 1000",
		},
		"points": {swept("sweep = { a = range(1000), b = range(1000), c = range(1000) }"),
			"limit of 20000 points"},
		"cells":  {swept("sweep = { a = range(100), b = range(100) }"), "limit of 2000 cells"},
		"trials": {swept("sweep = { a = range(21) }\nrepeats = 1000"), "limit of 20000"},
		"blocks": {repeat(600, func(i int) string {
			return fmt.Sprintf("warmup \"w%d\" {}\n", i)
		}), "limit of 500"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, "main.hcl", smallest+c.source)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			text := refusal(t, dir, pipelines.Options{}, c.want)
			runtime.ReadMemStats(&after)
			if grown := int64(after.HeapSys-before.HeapSys) >> 20; grown > 300 {
				t.Errorf("the heap grew by %d MiB", grown)
			}
			if len(text) > 1000 || strings.Contains(text, "mistakes") {
				t.Errorf("want one short message, got:\n%.2000s", text)
			}
		})
	}
}

func TestTheListOfMistakesHasAnEnd(t *testing.T) {
	source := "locals {\n" + repeat(5000, func(i int) string { return fmt.Sprintf("l%d = local.x%[1]d\n", i) }) + "}\n"
	refusal(t, folder(t, "main.hcl", smallest+source), pipelines.Options{}, "100 mistakes, and perhaps more")
}

func TestTooManyFilesAreRefused(t *testing.T) {
	dir := folder(t, "main.hcl", smallest)
	for i := range 200 {
		write(t, filepath.Join(dir, fmt.Sprint(i, ".hcl")), "")
	}
	refusal(t, dir, pipelines.Options{}, "limit of 200")
}

func TestATemplateCannotIncludeItselfOrNestWithoutEnd(t *testing.T) {
	source := smallest + local(`templatefile("t.tpl")`)
	refusal(t, folder(t, "main.hcl", source, "t.tpl", `${templatefile("t.tpl")}`), pipelines.Options{}, "t.tpl:1:3")
	refusal(t, folder(t, "main.hcl", source, "t.tpl", strings.Repeat("%{if true}", 1000)), pipelines.Options{},
		"t.tpl:1:", "limit of 100")
}

func TestPipesAndDevicesAreRefusedUnread(t *testing.T) {
	dir := folder(t, "ok/main.hcl", smallest, "reads/main.hcl", smallest+local(`file("../pipe.hcl")`))
	pipe := filepath.Join(dir, "pipe.hcl")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{pipe, dir, "/dev/zero", filepath.Join(dir, "reads")} {
		refusal(t, path, pipelines.Options{}, "not a regular file")
	}
	refusal(t, filepath.Join(dir, "ok"), pipelines.Options{VarFiles: []string{pipe}}, "not a regular file")
}
