//go:build linux

package hosts

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"assay/internal/plan"
	"assay/stages/internal/hosts/agent"
)

func TestTheTrueOffsetLiesWithinTheUncertaintyHoweverUnequalTheWays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		now, truth, quickest := int64(0), random.Int64N(2e12)-1e12, int64(1<<62)
		offset, uncertainty, err := bestOffset(func() int64 { return now }, func() (int64, error) {
			there, back := random.Int64N(1e6), random.Int64N(10)
			now, quickest = now+there+back, min(quickest, there+back)
			return now - back + truth, nil
		})
		if err != nil || max(offset-truth, truth-offset) > uncertainty || uncertainty != (quickest+1)/2 {
			t.Fatalf("got %d ± %d, %v; want %d, from a round trip of %d", offset, uncertainty, err, truth, quickest)
		}
	}
}

func TestAnotherComputerIsNotSentToALoopbackAddressThatNobodyGave(t *testing.T) {
	at := func(address, computer string, given ...string) *Machine {
		return &Machine{
			Name: "m", Address: address, Description: agent.Description{Loopback: computer},
			host: &plan.Host{Addresses: given},
		}
	}
	for m, want := range map[*Machine]string{
		at("127.0.0.1", "far"): "", at("::1", "far"): "", at("localhost", "far"): "", at("", "near"): "",
		at("127.0.0.2", "near"): "127.0.0.2", at("192.0.2.1", "far"): "192.0.2.1",
		at("127.0.0.1", "far", "127.0.0.1"): "127.0.0.1",
	} {
		got, err := (&Fleet{}).AddressFor(m, []*Machine{m, at("", "near")})
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%q on %s: got %q, %v; want %q", m.Address, m.Loopback, got, err, want)
		}
	}
}

// program makes a script stand in the binary's place, with a cache folder of its own.
func program(t *testing.T, body string) (b Binary, cached string) {
	content, dir := "#!/bin/sh\n"+body+"\n", t.TempDir()
	b = Binary{
		Path: filepath.Join(dir, "assay"), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(content))),
		AgentCommand: "agent",
	}
	write(t, b.Path, content)
	t.Setenv("XDG_CACHE_HOME", dir+"/a cache")
	return b, filepath.Join(dir, "a cache/assay/agents", b.SHA256, "assay")
}

func write(t *testing.T, path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// greet runs the bootstrap script here, and spells what came of it.
func greet(t *testing.T, b Binary) string {
	script, err := b.script(time.Minute)
	if err != nil || strings.ContainsAny(script, "'!\n") {
		t.Fatalf("the script %s cannot be quoted: %v", script, err)
	}
	c, err := startTransport([]string{"sh", "-c", "umask 0; printf 'a banner with no newline'; " + script})
	if err != nil {
		t.Fatal(err)
	}
	sent := false
	hello, err := b.bootstrap(bufio.NewReader(c.output), c.input, func(step string) {
		sent = sent || step == "sending assay"
	})
	_ = c.close(time.Minute)
	if err != nil {
		return c.explain(err).Error()
	}
	return fmt.Sprint(hello, " sent=", sent)
}

func TestTheBinaryIsSentOnceAndRunsOnlyWithItsHash(t *testing.T) {
	b, cached := program(t, `echo assay-agent ready peer=$1 own=$2`)
	expect := func(want string) {
		t.Helper()
		if got := greet(t, b); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect("{agent 1m0s} sent=true")
	expect("{agent 1m0s} sent=false")
	for _, dir := range []string{filepath.Dir(cached), filepath.Dir(filepath.Dir(cached))} {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s: %v, %v", dir, info, err)
		}
	}
	write(t, cached, "#!/bin/sh\necho assay-agent ready peer=altered own=copy\n")
	expect("{agent 1m0s} sent=true")
	write(t, cached, "")
	write(t, b.Path, "#!/bin/sh\necho assay-agent ready peer=another own=build\n")
	expect("fails its hash")
}

func TestWithNoCacheTheBinaryGoesOnlyToATemporaryFolderOfTheUsersOwn(t *testing.T) {
	b, _ := program(t, `echo assay-agent ready peer=a own=b`)
	t.Setenv("XDG_CACHE_HOME", b.Path)
	t.Setenv("TMPDIR", filepath.Dir(b.Path))
	if got := greet(t, b); got != "{a b} sent=true" {
		t.Errorf("got %q", got)
	}
	folder := fmt.Sprint(filepath.Dir(b.Path), "/assay-agents-", os.Getuid())
	if err := errors.Join(os.Rename(folder, folder+".moved"), os.Symlink(folder+".moved", folder)); err != nil {
		t.Fatal(err)
	}
	if got := greet(t, b); !strings.Contains(got, "is not a folder of this user") {
		t.Errorf("through a link: got %q", got)
	}
}

func TestAHostThatCannotRunTheBinarySaysWhy(t *testing.T) {
	old, _ := program(t,
		`echo "$0: /lib64/libc.so.6: version \`+"`"+`GLIBC_2.34' not found (required by $0)" >&2; exit 1`)
	if got := greet(t, old); !strings.Contains(got, "C library is too old: this assay needs glibc 2.34") {
		t.Errorf("got %q", got)
	}
	for _, system := range []string{"Linux ppc64le", "Darwin arm64"} {
		_, err := old.bootstrap(bufio.NewReader(strings.NewReader("assay-agent lacks "+system+"\n")), io.Discard,
			func(string) { t.Error("it went on") })
		if err == nil || !strings.Contains(err.Error(), strings.Replace(system, " ", " on ", 1)) {
			t.Errorf("%s: got %v", system, err)
		}
	}
}
