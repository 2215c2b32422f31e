// Package containertest stands in for docker, podman and pyxis, by their manuals. It is for tests only.
//
// As with docker, a daemon in the test's own process starts each container, so killing a client does not end it.
// A container is an ordinary process with its image's environment. It has no namespaces and no mounts.
package containertest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Image is what a registry holds.
type Image struct{ Entrypoint, Cmd, Env []string }

// Digest changes with the image.
func (i Image) Digest() string { return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Append(nil, i))) }

// Daemon is a machine's runtime, together with a registry.
type Daemon struct {
	// Bin is a folder for PATH that holds the clients.
	Bin string

	mutex           sync.Mutex
	registry, local map[string]Image // by full name, with a tag or a digest
	containers      map[string]*container
	calls           []string
}

// New starts a daemon with the named clients, of docker, podman, enroot and srun.
func New(t testing.TB, clients ...string) *Daemon {
	d := &Daemon{
		Bin: t.TempDir(), registry: map[string]Image{}, local: map[string]Image{}, containers: map[string]*container{},
	}
	server := httptest.NewServer(http.HandlerFunc(d.serve))
	t.Cleanup(func() {
		for _, name := range d.Containers() {
			_ = d.remove(name)
		}
		server.Close()
	})
	self, err := os.Executable()
	for _, name := range clients {
		script := fmt.Sprintf("#!/bin/sh\n%s=%s exec '%s' %s \"$@\"\n", daemonVariable, server.URL, self, name)
		err = errors.Join(err, install(filepath.Join(d.Bin, name), script))
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// Push gives a tag to an image in the registry.
func (d *Daemon) Push(repository, tag string, image Image) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.registry[repository+":"+tag], d.registry[repository+"@"+image.Digest()] = image, image
}

// Prune forgets the images that were pulled.
func (d *Daemon) Prune() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	clear(d.local)
}

// Calls gives the clients' command lines so far, one a line.
func (d *Daemon) Calls() string {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return strings.Join(d.calls, "\n")
}

// call is what a client asks.
type call struct{ Args, Env []string }

// reply is one part of the answer. The last has Done.
type reply struct {
	Output, Failure string
	Done            bool
}

// replies sends output as it comes. A client that has gone does not disturb its container.
type replies struct{ http.ResponseWriter }

func (r replies) Write(data []byte) (int, error) {
	r.send(reply{Output: string(data)})
	return len(data), nil
}

func (r replies) send(part reply) {
	_ = json.NewEncoder(r.ResponseWriter).Encode(part)
	_ = http.NewResponseController(r.ResponseWriter).Flush()
}

func (d *Daemon) serve(w http.ResponseWriter, r *http.Request) {
	var c call
	err := json.NewDecoder(r.Body).Decode(&c)
	if err == nil {
		d.mutex.Lock()
		d.calls = append(d.calls, strings.Join(c.Args, " "))
		d.mutex.Unlock()
		err = d.answer(c, replies{w})
	}
	last := reply{Done: true}
	if err != nil {
		last.Failure = err.Error()
	}
	replies{w}.send(last)
}

func (d *Daemon) answer(c call, out io.Writer) (err error) {
	if c.Args[1] == "run" {
		return d.run(c, out)
	}
	name := c.Args[len(c.Args)-1]
	switch strings.Join(c.Args[1:len(c.Args)-1], " ") {
	case "":
		versions := map[string]string{"docker": "Docker version 28.0.0", "podman": "podman version 5.0.0"}
		_, err = fmt.Fprintln(out, versions[c.Args[0]])
		return err
	case "rm --force --volumes":
		return d.remove(name)
	case "kill --signal=TERM":
		return d.terminate(name)
	case "container inspect":
		return d.inspect(name, out)
	default:
		return d.answerOfImage(c.Args, name, out)
	}
}

func (d *Daemon) answerOfImage(args []string, name string, out io.Writer) (err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	name = strings.Replace(strings.TrimPrefix(name, "docker://"), "#", "/", 1)
	images := d.registry
	if args[1] == "image" {
		images = d.local
	}
	if args[0] == "srun" { // pyxis imports it
		i := slices.IndexFunc(args, func(word string) bool { return strings.HasPrefix(word, imageFlag) })
		name = strings.Replace(strings.TrimPrefix(args[i], imageFlag), "#", "/", 1)
	}
	image, found := images[name]
	if !found {
		return fmt.Errorf("no such image: %s", name)
	}
	repository, _, _ := strings.Cut(strings.Replace(name, "@", ":", 1), ":")
	pinned := repository + "@" + image.Digest()
	switch {
	case args[0] == "srun":
		return json.NewEncoder(out).Encode(image)
	case args[1] == "pull":
		d.local[name], d.local[pinned] = image, image
		return nil
	case args[1] == "digest":
		_, err = fmt.Fprintln(out, image.Digest())
		return err
	case args[1] == "image":
		return json.NewEncoder(out).Encode([]map[string]any{{"Id": "sha256:1d", "RepoDigests": []string{pinned}}})
	}
	return fmt.Errorf("unknown command: %q", args)
}
