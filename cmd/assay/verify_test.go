package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"assay/artifacts"
)

const verifiedPipeline = endpoint + `
measure "m" {
  targets = [provision.it]
  repeats = 2
  sweep   = { users = [1, 2] }
  load "closed" {
    clients  = sweep.users
    requests = 37
  }
  request "http" { extract = { n = "n" } }
  metric "twice" { value = 2 * trial.requests_ok }
}
gate "all" { condition = trial.requests_ok == 37 }
gate "level" {
  baseline  = { users = 1 }
  condition = ratio.twice.value > 0
}
report "r" {
  table "counts" {
    title    = "Counts"
    measures = [measure.m]
    metrics  = ["twice", "latency_p50_ms"]
    baseline = { users = 1 }
  }
  plot "line" "scaling" {
    measures = [measure.m]
    x        = "users"
    y        = "twice"
  }
}
published "theirs" {
  source  = "a post"
  measure = measure.m
  method  = { n = 1, clients = 2, load = "closed" }
  columns = ["users", "latency_p50_ms"]
  rows    = [[1, "2.0"], [2, "4.0"]]
  claims  = [{ metric = "latency_p50_ms", of = { users = 2 }, over = { users = 1 }, ratio = "2" }]
}
`

func storedRun(t *testing.T) *lab {
	l := newLab(t, verifiedPipeline)
	l.env = append(l.env, "SSH_AUTH_SOCK=")
	l.serve(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"n": 3}`) })
	l.startRun("run").exits(0)
	return l
}

func (l *lab) verify(want int, args ...string) string {
	l.Helper()
	return l.start("assay", append([]string{"verify"}, args...)...).exits(want)
}

// verifiesIfSealed holds every run that a test looks at to verify, which must never doubt an honest one.
func (l *lab) verifiesIfSealed(run string) {
	l.Helper()
	found, err := artifacts.Verify(l.path(run), nil)
	if err == nil && found.ID != "" && !found.Verified {
		l.Errorf("%s does not verify: %v", run, found.Mismatches)
	}
}

func TestAnEditedPageIsNamedWithItsTableRowAndColumn(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := storedRun(t)
	for _, edit := range []struct{ file, old, with, want string }{
		{"report.md", "is [**74", "is [**75", "report/report.md: a quoted figure"},
		{"report.md", "| [**74", "| [**75", `report/report.md: table 1 (Counts), row 1 (1), column "twice`},
		{"index.html", `cell-0"><strong>74`, `cell-0"><strong>75`,
			`report/index.html: table 1 (Counts), row 1 (1), column "twice`},
		{"report.md", "| [**74", "| [**75", `it shows "75`},
		{"report.md", "\n| 2 ", "\n2 ", "table 1 (Counts): its rows or columns are not those"},
		{"index.html", ">Methodology</h2>", ">Proof</h2>", `it says "Proof", and the run gives "Methodology"`},
		{"index.html", "</style>", `.n::after{content:"0"}</style>`, "report/index.html: its text"},
		{"index.html", "<tr><td", "<tr hidden><td", "its markup or drawing"},
		{"scaling.svg", `d="M`, `d="M1`, "report/scaling.svg: line"},
	} {
		name := "run/report/" + edit.file
		original := l.read(name)
		l.contains(original, edit.old)
		l.write(name, strings.Replace(original, edit.old, edit.with, 1))
		l.contains(l.verify(1, "run"), edit.want)
		l.write(name, original)
	}
	l.write("run/report/report.md", strings.ReplaceAll(l.read("run/report/report.md"), "\n", "\r\n"))
	l.verify(0, "run")
}

// writeKey writes NAME, NAME.pub and NAME.signers.
func (l *lab) writeKey(name, passphrase string) (private ed25519.PrivateKey, fingerprint string) {
	private = ed25519.NewKeyFromSeed(new(sha256.Sum256([]byte(name)))[:])
	block, err := ssh.MarshalPrivateKey(private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	}
	l.check(err)
	public, err := ssh.NewPublicKey(private.Public())
	l.check(err)
	l.write(name, string(pem.EncodeToMemory(block)))
	l.write(name+".pub", string(ssh.MarshalAuthorizedKey(public)))
	l.write(name+".signers", name+"@lab "+l.read(name+".pub"))
	return private, ssh.FingerprintSHA256(public)
}

// startAgent serves an ssh-agent that holds the key, for the lab's commands.
func (l *lab) startAgent(key ed25519.PrivateKey) {
	keys := agent.NewKeyring()
	l.check(keys.Add(agent.AddedKey{PrivateKey: key}))
	dir, err := os.MkdirTemp("", "agent") // a socket's path must be short
	l.check(err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	l.check(err)
	l.Cleanup(func() { listener.Close(); os.RemoveAll(dir) })
	l.env = append(l.env, "SSH_AUTH_SOCK="+listener.Addr().String())
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = agent.ServeAgent(keys, connection)
			connection.Close()
		}
	}()
}

func TestASignatureVouchesForOneManifest(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := storedRun(t)
	sign := func(want int, run, key string) string { return l.start("assay", "sign", run, "--key", key).exits(want) }
	_, ada := l.writeKey("ada", "")
	bobsKey, bob := l.writeKey("bob", "secret")
	l.contains(l.verify(1, "run", "--signers", "ada.signers"), "none of the allowed signers")

	l.check(os.Mkdir(l.path("elsewhere"), 0o777))
	l.check(os.Symlink("../elsewhere", l.path("run/signatures")))
	l.contains(sign(2, "run", "ada"), "symbolic link")
	l.check(os.Remove(l.path("run/signatures")))

	l.contains(sign(0, "run", "ada"), ada)
	l.contains(l.verify(0, "run"), ada, "Who made the run")
	l.contains(l.verify(1, "run", "--signers", "bob.signers"), "none of the allowed signers")
	l.contains(sign(2, "run", "bob"), "needs a passphrase")
	l.contains(sign(2, "run", "bob.pub"), "no ssh-agent holds")
	l.startAgent(bobsKey)
	sign(0, "run", "bob")
	sign(0, "run", "bob.pub")
	l.start("assay", "pack", "run").exits(0)
	l.contains(l.verify(0, "run.zip", "--signers", "bob.signers"), ada, bob+" (bob@lab)")
	l.contains(sign(2, "run.zip", "ada"), "is an archive")

	l.write("run/manifest.json", l.read("run/manifest.json")+" ")
	l.contains(l.verify(1, "run"), "the key "+ada+" did not sign this manifest")
	l.write("run/pipeline/main.hcl", "")
	l.contains(sign(1, "run", "ada"), "was not signed: pipeline/main.hcl")
}

var mutations = flag.Int("mutations", 25, "how many changed runs to read")

// places lists a function for each value in a JSON document, which swaps it for another.
func places(node any, path string, all map[string]func(any) any) {
	switch node := node.(type) {
	case map[string]any:
		for key := range node {
			all[path+"."+key] = func(with any) any { node[key], with = with, node[key]; return with }
			// One metric is much like the next.
			if !strings.HasSuffix(path, ".metrics") || key == "twice" || key == "latency_p50_ms" {
				places(node[key], path+"."+key, all)
			}
		}
	case []any:
		for i := range node {
			all[fmt.Sprint(path, ".", i)] = func(with any) any { node[i], with = with, node[i]; return with }
			places(node[i], fmt.Sprint(path, ".", i), all)
		}
	}
}

func absurd(like any, random *rand.Rand) any {
	choices := []any{nil}
	switch like := like.(type) {
	case float64:
		choices = append(choices, 0, -1, 1<<31, int64(1)<<62, 1e308, -1e308, 5e-324)
	case string:
		choices = append(choices, "", "search", "openai", "process", "external", "command", "a.b", "\x1b[2J", "1ns",
			"2000000h", strings.Repeat("(", 5000),
			"[for a in range(1000): [for b in range(1000): [for c in range(1000): 1]]]")
	case bool:
		choices = append(choices, !like)
	case []any:
		choices = append(choices, []any{}, slices.Repeat(like, 3))
	case map[string]any:
		choices = append(choices, map[string]any{})
	}
	return choices[random.IntN(len(choices))]
}

func TestNoCommandBreaksOnAbsurdValuesWithMatchingHashes(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l, random := storedRun(t), rand.New(rand.NewPCG(11, 12))
	var sealed map[string]any
	l.check(json.Unmarshal([]byte(l.read("run/manifest.json")), &sealed))
	documents, swaps := map[string]any{}, map[string]func(any) any{}
	for _, name := range []string{"lock.json", "figures.json"} {
		var document any
		l.check(json.Unmarshal([]byte(l.read("run/"+name)), &document))
		documents[name] = document
		places(document, name, swaps)
	}
	store := func(name string, document any) string {
		encoded, err := json.Marshal(document)
		l.check(err)
		l.write("run/"+name, string(encoded))
		return fmt.Sprintf("%x", sha256.Sum256(encoded))
	}
	paths, run := slices.Sorted(maps.Keys(swaps)), l.path("run")
	for range *mutations {
		path := paths[random.IntN(len(paths))]
		original := swaps[path](nil)
		changed := absurd(original, random)
		swaps[path](changed)
		for name, document := range documents {
			sealed["files"].(map[string]any)[name] = store(name, document)
		}
		store("manifest.json", sealed)
		for _, args := range [][]string{
			{"verify", run}, {"show", run}, {"plan", run}, {"audit", run}, {"compare", run, run},
		} {
			if complaint := misbehaviour(args); complaint != "" {
				t.Errorf("%s, with %s as %.60q: %s", args[0], path, fmt.Sprint(changed), complaint)
			}
		}
		swaps[path](original)
	}
}

func misbehaviour(args []string) (complaint string) {
	defer func() {
		if cause := recover(); cause != nil {
			complaint = fmt.Sprintf("%v\n%s", cause, debug.Stack())
		}
	}()
	var output bytes.Buffer
	if code := execute(args, &output, &output); code > exitBadInput || bytes.ContainsRune(output.Bytes(), '\x1b') {
		return fmt.Sprintf("exit code %d, after %.300q", code, output.Bytes()[max(0, output.Len()-300):])
	}
	return ""
}
