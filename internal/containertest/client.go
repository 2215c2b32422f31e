package containertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const (
	daemonVariable = "CONTAINERTEST_DAEMON"
	imageFlag      = "--container-image="
)

// init turns the test binary into a client, when one of the scripts in Bin starts it.
func init() {
	daemon := os.Getenv(daemonVariable)
	if daemon == "" {
		return
	}
	os.Unsetenv(daemonVariable)
	client := docker
	if os.Args[1] == "srun" {
		client = pyxis
	}
	if err := client(daemon, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
	syscall.Exit(0) // without the race detector's pause
}

// install has another process write the file. Were it open here, a parallel test's fork could keep it from running.
func install(path, script string) error {
	return exec.Command("sh", "-c", `printf %s "$1" >"$0" && chmod +x "$0"`, path, script).Run()
}

func ask(daemon string, out io.Writer, args ...string) error {
	body, _ := json.Marshal(call{args, os.Environ()}) // plain strings
	answer, err := http.Post(daemon, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	parts := json.NewDecoder(answer.Body)
	var part reply
	for !part.Done {
		if err := parts.Decode(&part); err != nil {
			return err
		}
		_, _ = io.WriteString(out, part.Output)
	}
	if part.Failure != "" {
		return errors.New(part.Failure)
	}
	return nil
}

// docker passes TERM on to the container that it runs, and stays until that has ended.
func docker(daemon string, args []string) error {
	if name := slices.Index(args, "--name"); name >= 0 {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM)
		go func() {
			<-signals
			_ = ask(daemon, io.Discard, args[0], "kill", "--signal=TERM", args[name+1])
		}()
	}
	return ask(daemon, os.Stdout, args...)
}

// pyxis takes its own options off a command line, and gives the rest to the next srun in PATH.
// In place of a file system, it rewrites the paths of the mounts and of enroot's /etc/rc in the command.
func pyxis(daemon string, args []string) (err error) {
	if slices.ContainsFunc(args, func(word string) bool { return strings.HasPrefix(word, imageFlag) }) {
		args, err = enter(daemon, args)
		if err != nil {
			return err
		}
	}
	var programs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if program, err := exec.LookPath(filepath.Join(dir, "srun")); err == nil {
			programs = append(programs, program)
		}
	}
	return syscall.Exec(programs[1], args, os.Environ())
}

func enter(daemon string, args []string) (rest []string, err error) {
	var described bytes.Buffer
	var image Image
	if err := errors.Join(ask(daemon, &described, args...), json.Unmarshal(described.Bytes(), &image)); err != nil {
		return nil, err
	}
	end := 1 + slices.IndexFunc(args[1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
	var paths []string
	for _, option := range args[:end] {
		if mounts, ok := strings.CutPrefix(option, "--container-mounts="); ok {
			for mount := range strings.SplitSeq(mounts, ",") {
				parts := strings.Split(mount, ":")
				paths = append(paths, parts[1], parts[0])
			}
		}
		if !strings.Contains(option, "-container-") {
			rest = append(rest, option)
		}
	}
	// The first mount is the caller's own folder, which it removes.
	rc := filepath.Join(paths[1], "rc")
	script := fmt.Sprintf(". %s.local\n[ $# -gt 0 ] || set -- %s\nexec %s \"$@\"\n",
		rc, strings.Join(image.Cmd, " "), strings.Join(image.Entrypoint, " "))
	inside := strings.NewReplacer(append(paths, "/etc/rc", rc)...)
	for _, word := range args[end:] {
		rest = append(rest, inside.Replace(word))
	}
	return rest, errors.Join(
		os.WriteFile(rc, []byte(script), 0o666), os.WriteFile(rc+".local", []byte(`exec "$@"`), 0o666))
}
