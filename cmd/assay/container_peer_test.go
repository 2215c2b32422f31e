//go:build peers

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// podmanScript is podman with a store of the lab's own. It makes a container where it is asked to run one,
// which few machines that run tests allow, and keeps podman's account of it.
const podmanScript = `#!/bin/sh
podman="%[1]s --storage-driver vfs --root %[2]s/root --runroot %[2]s/run --tmpdir %[2]s/tmp --events-backend none"
[ "$1" = run ] || exec $podman "$@"
shift
id=$($podman create "$@") && $podman container inspect "$id" >"$TEST_LAB/made.json"
exit 1
`

// startRegistry gives the name of a repository on loopback, which the lab's podman trusts.
func (l *lab) startRegistry() string {
	address := fmt.Sprint("127.0.0.1:", l.freePort())
	l.write("registry.yml", fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q}\n",
		l.path("registry"), address))
	l.daemon("docker-registry", "serve", "registry.yml")
	l.awaitPort(address)

	podman, err := exec.LookPath("podman")
	l.check(err)
	store, err := os.MkdirTemp("", "podman") // its path must be short
	l.check(err)
	l.Cleanup(func() { os.RemoveAll(store) })
	l.start("sh", "-c", `mkdir bin; printf %s "$0" >bin/podman; chmod +x bin/podman`,
		fmt.Sprintf(podmanScript, podman, store)).exits(0)
	l.write("registries.conf", fmt.Sprintf("[[registry]]\nlocation = %q\ninsecure = true\n", address))
	l.env = append(l.env, "CONTAINERS_REGISTRIES_CONF="+l.path("registries.conf"),
		"PATH="+l.path("bin")+":"+os.Getenv("PATH"))
	return address + "/mock"
}

func (l *lab) podman(args ...string) string {
	l.Helper()
	command := l.start("bin/podman", args...)
	command.exits(0)
	return strings.TrimSpace(command.stdout.String())
}

// build makes an image of one file.
func (l *lab) build(name, content string) {
	l.write("content", content)
	l.start("tar", "cf", "layer.tar", "content").exits(0)
	l.podman("import", "--quiet", "layer.tar", name)
}

// push leaves a new image in the registry alone, and gives its digest there.
func (l *lab) push(name, content string) string {
	l.build(name, content)
	l.podman("push", "--quiet", "--digestfile", "digest", name)
	l.podman("rmi", "--all", "--force")
	return l.read("digest")
}

func TestPeerPodmanPullsAndPinsImagesAndTakesTheCommandLine(t *testing.T) {
	t.Parallel()
	l := newLab(t, "", "ASSAY_VAR_"+containerToken)
	name := l.startRegistry() + ":v1"
	use := func(image string) {
		l.write("main.hcl", strings.Replace(fmt.Sprintf(containerPipeline, `
  runtime    = "podman"
  entrypoint = ""
  command    = ["/serve", "--port", self.port]
  mounts     = ["content:/mounted:ro"]
  shm_size   = "2g"`, ""), "registry.test/mock:v1", image, 1))
	}
	pinned := func(out string) string { return l.open(out).Lock.Programs[0].Digest }
	use(name)
	first := l.push(name, "first")
	l.contains(l.startRun("run").exits(3), "it ended before it was ready")
	l.equal("the digest", pinned("run"), first)
	l.contains(strings.Join(strings.Fields(l.read("made.json")), ""), first, `"HostIp":"127.0.0.1"`,
		`"ShmSize":2147483648`, `"TOKEN=t0ps3cret-value"`, `"Path":"/serve"`, `"Destination":"/mounted"`, `"RW":false`)
	l.equal("containers left", l.podman("ps", "--all", "--quiet"), "")

	second := l.push(name, "second")
	l.start("assay", "rerun", "run", "--out", "again", "--yes", "--var", containerToken,
		"--replace", "content="+l.path("content")).exits(3)
	l.equal("the rerun's digest", pinned("again"), first)
	l.contains(l.read("made.json"), first)
	l.startRun("later").exits(3)
	l.equal("a later run's digest", pinned("later"), second)

	l.build("localhost/unpushed", "third")
	use("unpushed")
	l.startRun("own").exits(3)
	id := l.podman("image", "inspect", "--format={{.Id}}", "unpushed")
	l.equal("the digest of an image from no registry", pinned("own"), "sha256:"+id)
	l.start("assay", "rerun", "own", "--out", "own-again", "--yes", "--var", containerToken,
		"--replace", "content="+l.path("content")).exits(3)
	l.equal("its rerun's", pinned("own-again"), "sha256:"+id)
}

func TestPeerAContainersStepRunsBesideTheAgentsAndEndsWithAKilledRunner(t *testing.T) {
	t.Parallel()
	l, daemon := newPyxisLab(t)
	l.startSlurm()
	l.runsThroughPyxis(daemon)
	l.awaitNoJob()

	run := l.startRun("killed", "--var", "path=/silent")
	l.await("both steps run", func() bool {
		return strings.Count(l.start("squeue", "--steps", "--noheader").exits(0), "\n") == 2
	})
	l.check(run.Process.Kill())
	_ = run.Wait()
	l.awaitNoJob()
	l.await("nothing is left", func() bool { return len(l.processes()) == 0 })
}
