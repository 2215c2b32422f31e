//go:build linux

package hosts

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"
)

// Binary is the runner's own program, which becomes each agent.
type Binary struct {
	Path, SHA256 string
	// AgentCommand is the first argument that makes it an agent.
	AgentCommand string
}

// The lines by which the script and then the agent report. A login script may print others before them.
const (
	marker = "assay-agent"
	has    = "has"
	lacks  = "lacks"
	ready  = "ready"
)

// script keeps the binary under its hash, receives it on standard input unless it is there and sound, and becomes it.
// Nobody else may write to its folders, or the binary could change between its hash and its start.
// It is one line with no single quote and no exclamation mark, so that any login shell passes it on to sh unchanged.
const script = `h=%[1]s; c=${XDG_CACHE_HOME:-$HOME/.cache}/assay/agents; ` +
	`private() { (umask 077; mkdir -p "$1"); }; ` +
	`private "$c" 2>/dev/null && [ -w "$c" ] || { c=${TMPDIR:-/tmp}/assay-agents-$(id -u); private "$c" && ` +
	`if [ -h "$c" ]; then false; else [ -O "$c" ]; fi; ` +
	`} || { echo "there is no cache folder, and $c is not a folder of this user" >&2; exit 1; }; ` +
	`f=$c/$h/assay; sound() { [ -f "$1" ] && [ "$(sha256sum < "$1" | cut -c1-64)" = $h ]; }; echo; ` +
	`if sound "$f"; then echo ` + marker + ` ` + has + ` $(uname -sm); touch "$f"; else echo ` + marker + ` ` + lacks +
	` $(uname -sm); ` +
	`private "$c/$h" && t=$(mktemp "$f.XXXXXX") || exit 1; head -c %[2]d > "$t"; ` +
	`sound "$t" && chmod 700 "$t" && mv -f "$t" "$f" || { rm -f "$t"; ` +
	`echo "the copy of assay in $c is cut short or fails its hash" >&2; exit 1; }; ` +
	`find "$c" -mindepth 2 -maxdepth 2 -type f -name "assay*" -mtime +30 -delete 2>/dev/null; fi; ` +
	`exec "$f" %[3]s %[4]s`

func (b Binary) script(lostAfter time.Duration) (string, error) {
	info, err := os.Stat(b.Path)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(script, b.SHA256, info.Size(), b.AgentCommand, lostAfter), nil
}

// greeting is how an agent's connection looks from its side: the runner's address and its own. Either may be unknown.
type greeting struct{ peer, own string }

// bootstrap is the runner's side of the script. It calls moved whenever the other side shows progress.
func (b Binary) bootstrap(in *bufio.Reader, out io.Writer, moved func(step string)) (greeting, error) {
	for {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return greeting{}, errNoAgent
		}
		words := strings.Fields(string(line))
		if len(words) != 4 || words[0] != marker {
			continue
		}
		if words[1] == ready {
			return greeting{strings.TrimPrefix(words[2], "peer="), strings.TrimPrefix(words[3], "own=")}, nil
		}
		if err := checkSystem(words[2], words[3]); err != nil {
			return greeting{}, err
		}
		if words[1] == lacks {
			if err := b.send(out, func() { moved("sending assay") }); err != nil {
				return greeting{}, err
			}
		}
		moved("starting the agent")
	}
}

var errNoAgent = errors.New("no agent started")

var architectures = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

func checkSystem(system, processor string) error {
	if strings.EqualFold(system, runtime.GOOS) &&
		(architectures[processor] == runtime.GOARCH || processor == runtime.GOARCH) {
		return nil
	}
	return fmt.Errorf("it is %s on %s, and the runner's own binary, which becomes the agent, is for %s/%s. "+
		"Run assay from a machine of the host's kind",
		system, processor, runtime.GOOS, runtime.GOARCH)
}

func (b Binary) send(out io.Writer, moved func()) error {
	file, err := os.Open(b.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	for buffer := make([]byte, 64<<10); ; moved() {
		n, err := file.Read(buffer)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := out.Write(buffer[:n]); err != nil {
			return errNoAgent
		}
	}
}

var (
	missingVersion = regexp.MustCompile(`GLIBC_([0-9.]+)' not found`)
	// A shell says that a program is not found when it is the program's loader that is missing.
	missingLoader = regexp.MustCompile(
		`/assay: (not found|No such file|cannot execute: required file)|Error (loading shared library|relocating)`)
)

// advice says what to do about what the connection's program printed.
func advice(printed string) string {
	switch version := missingVersion.FindStringSubmatch(printed); {
	case version != nil:
		return "Its C library is too old: this assay needs glibc " + version[1] +
			". Build assay on a system as old as the host's"
	case missingLoader.MatchString(printed):
		return "It lacks the C library that this assay was linked with. Build assay on a system like the host's"
	case strings.Contains(printed, "Host key verification failed"):
		return "Host keys are checked: connect once with ssh itself, and accept the key if it is right"
	case strings.Contains(printed, "Cannot execute command-line and remote command"):
		return `Your SSH configuration gives it a RemoteCommand: add "-oRemoteCommand=none" to ssh_options`
	case strings.Contains(printed, "Permission denied ("):
		return "No password can be asked for: use a key or an SSH agent"
	case strings.Contains(printed, "/assay: Permission denied"):
		return "Programs cannot be run from its cache folder: set XDG_CACHE_HOME there to another"
	}
	return ""
}
