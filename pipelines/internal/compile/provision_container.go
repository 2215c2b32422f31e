package compile

import (
	"regexp"
	"slices"
	"strings"

	imagename "github.com/distribution/reference"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var containerKind = provisionKind{spec: containerSpec, hasSelf: true, compile: compileContainer}

var containerSpec = serverSpec(plan.KindContainer, nil, 600,
	schema.Setting{
		Name: "image", Type: str, Required: true, Doc: "its name as `docker run` takes it, with a tag or a digest",
	},
	schema.Setting{
		Name: "command", Type: listOf(ownText), Unset: "the image's",
		Doc: "the words after the image in `docker run`, which go to the entrypoint; never sensitive",
	},
	schema.Setting{
		Name: "entrypoint", Type: str, Unset: "the image's",
		Doc: "the program that gets `command`; with `\"\"`, `command` starts with the program",
	},
	schema.Setting{Name: "env", Type: mapOf(ownText), Doc: "environment variables to add to the image's"},
	schema.Setting{
		Name: "port", Type: whole(1, 65535), Unset: "a free one",
		Doc: "the port that it listens on, read as `self.port`",
	},
	schema.Setting{
		Name: "mounts", Type: oneOrMore(str),
		Doc: "files and folders that it sees, each `\"SOURCE:TARGET\"` or `\"SOURCE:TARGET:ro\"`; " +
			"a source is absolute, starts with `~/`, or is in the pipeline's folder",
	},
	schema.Setting{
		Name: "files", Type: mapOf(ownText),
		Doc: "contents by file name, which it can read in `self.dir`; never sensitive",
	},
	schema.Setting{
		Name: "shm_size", Type: str, Unset: "the runtime's", Doc: "the size of `/dev/shm`, such as `\"16g\"`",
	},
	schema.Setting{
		Name: "ipc", Type: choice("private", "host"), Default: "private",
		Doc: "`\"host\"` shares the machine's shared memory, as `--ipc=host` does",
	},
	schema.Setting{
		Name: "network", Type: choice("bridge", "host"), Default: "bridge",
		Doc: "`\"bridge\"` publishes its one port; `\"host\"` shares the machine's network, as `--network=host` does",
	},
	schema.Setting{
		Name: "runtime", Type: choice("docker", "podman"), Unset: "pyxis on a Slurm host; else the first that is found",
		Doc: "what runs it",
	},
	schema.Setting{
		Name: "options", Type: listOf(str),
		Doc: "more options for `docker run`, `podman run` or pyxis's `srun`, each one word, " +
			"such as `[\"--ulimit=memlock=-1\"]`",
	},
	schema.Setting{
		Name: "hash_files", Type: oneOrMore(str),
		Doc: "files of the machine whose SHA-256 the run records, such as a mounted model",
	},
	replicasSetting,
)

var memorySize = regexp.MustCompile(`(?i)^[0-9]+(\.[0-9]+)?([kmgt]i?)?b?$`)

func compileContainer(s settings, provision *plan.Provision) {
	c := &plan.Container{
		Image: get[string](s, "image"), Mounts: getList[string](s, "mounts"), ShmSize: get[string](s, "shm_size"),
		HostIPC: get[string](s, "ipc") == "host", HostNetwork: get[string](s, "network") == "host",
		Runtime: get[string](s, "runtime"), Options: compileArguments(s, "options"),
	}
	if s.has("entrypoint") {
		c.Entrypoint = new(get[string](s, "entrypoint"))
	}
	provision.Container = c
	provision.Process = &plan.Process{
		Command: getList[plan.Text](s, "command"), Env: compileEnv(s), Files: compileFiles(s),
		Port: int(get[int64](s, "port")), HashFiles: getList[string](s, "hash_files"),
	}
	for _, name := range provision.Process.HashFiles {
		s.c.carry(name)
	}

	if _, err := imagename.ParseNormalizedNamed(c.Image); err != nil && s.has("image") {
		s.fail("image", `is %.70q, which is not an image's name such as "vllm/vllm-openai:v0.11.0" (%v)`, c.Image, err)
	}
	for _, mount := range c.Mounts {
		if _, ok := plan.ParseMount(mount); !ok {
			s.fail("mounts", `has %.70q. Write a source and an absolute target, such as "models:/models:ro"`, mount)
		}
	}
	if s.has("shm_size") && !memorySize.MatchString(c.ShmSize) {
		s.fail("shm_size", `is %.70q, which is not a size such as "16g"`, c.ShmSize)
	}
	checkContainerOptions(s, c.Options)
	checkContainerCommand(s, provision)
	texts := textsOf(provision)
	if !c.HostNetwork && s.sure("network") && s.c.serversIn(s, "command", slices.Concat(texts[:]...)) != nil {
		s.fail("network", `must be "host" for the container to reach another server, which may be on loopback`)
	}
	requirePort(s, provision)
}

func checkContainerCommand(s settings, provision *plan.Provision) {
	command, entrypoint := provision.Process.Command, provision.Container.Entrypoint
	if slices.ContainsFunc(command, holdsNUL) {
		s.fail("command", "cannot hold a NUL character")
	}
	if entrypoint != nil && *entrypoint == "" && len(command) == 0 && s.sure("command") {
		s.fail("entrypoint", "is empty, so command must name the program to run")
	}
	for _, word := range command {
		if secrets := word.Sensitive(); secrets != nil {
			s.fail("command", "would show the sensitive variable %q on the runtime's command line. Pass it in env",
				secrets[0])
		}
	}
}

// ownOptions are the runtime's options that assay sets or relies on, with what to do instead.
var ownOptions = map[string]string{
	"-p --publish -P --publish-all": "Set port", "--network --net": "Set network", "--ipc": "Set ipc",
	"-e --env --env-file": "Set env", "-v --volume": "Set mounts", "--shm-size": "Set shm_size",
	"--entrypoint": "Set entrypoint", "--gpus": `Name the cards in a provision "gpu"`,
	"-d --detach -i --interactive -t --tty --name --rm --restart --pull": "Leave it out",
}

func checkContainerOptions(s settings, options []string) {
	for _, option := range options {
		// A word that no option takes would be run as the image.
		if !strings.HasPrefix(option, "-") {
			s.fail("options", `has %.70q. Join a value to its option, as in "--ulimit=memlock=-1"`, option)
		}
		flag, _, _ := strings.Cut(option, "=")
		if !strings.HasPrefix(flag, "--") && len(flag) > 2 {
			flag = flag[:2] // as in -it or -p80:80
		}
		for flags, instead := range ownOptions {
			if slices.Contains(strings.Fields(flags), flag) {
				s.fail("options", "has %s, which assay decides. %s", flag, instead)
			}
		}
	}
}
