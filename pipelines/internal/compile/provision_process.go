package compile

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var processKind = provisionKind{spec: processSpec, hasSelf: true, compile: compileProcess}

var processSpec = serverSpec(plan.KindProcess, nil, 60,
	schema.Setting{
		Name: "command", Type: listOf(ownText), Required: true,
		Doc: "the program and its arguments; no shell reads them",
	},
	schema.Setting{Name: "env", Type: mapOf(ownText), Doc: "environment variables to add"},
	schema.Setting{
		Name: "port", Type: whole(1, 65535), Unset: "a free one",
		Doc: "the port that it listens on, read as `self.port`",
	},
	schema.Setting{
		Name: "files", Type: mapOf(ownText),
		Doc: "contents by file name, written to `self.dir` before it starts; never sensitive",
	},
	schema.Setting{
		Name: "version_command", Type: listOf(text()),
		Doc: "a command whose output the run records as the program's version",
	},
	schema.Setting{
		Name: "hash_files", Type: oneOrMore(str), Doc: "files whose SHA-256 the run records, such as a model; " +
			"it keeps a copy of a small one in the pipeline's folder, such as the server's script",
	},
	replicasSetting,
)

func compileProcess(s settings, provision *plan.Provision) {
	p := &plan.Process{
		Command: compileCommand(s, "command"), VersionCommand: compileCommand(s, "version_command"),
		Env: compileEnv(s), Files: compileFiles(s),
		Port: int(get[int64](s, "port")), HashFiles: getList[string](s, "hash_files"),
	}
	for _, name := range p.HashFiles {
		s.c.carry(name)
	}
	provision.Process = p
	requirePort(s, provision)
}

func compileFiles(s settings) map[string]plan.Text {
	files := getMap[plan.Text](s, "files")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, "/\x00") {
			s.fail("files", `has %.70q, which is not a plain file name such as "nginx.conf"`, name)
		} else if secrets := files[name].Sensitive(); secrets != nil && s.c.Pinned == nil {
			// A rerun goes on writing a key that an earlier release let through.
			s.fail("files", "would write the sensitive variable %q to a file. Pass it in env", secrets[0])
		}
	}
	return files
}

func requirePort(s settings, provision *plan.Provision) {
	texts := textsOf(provision)
	if provision.Process.Port == 0 && !mentions(slices.Concat(texts[:]...), plan.SelfPort) &&
		s.sure("command", "env", "files", "port") {
		s.c.problems.Add(s.block.At, "Unknown port", "Nothing says where this %s listens. "+
			"Give it self.port in command, env or files, or set port to the one that it uses.", provision.Kind)
	}
}
