package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"assay/internal/engine"
	"assay/internal/fault"
)

var (
	commit  = strings.Repeat("c", 40)
	weights = strings.Repeat("0123456789", 1000)
	files   = map[string]string{
		configFile: "{}", "tokenizer.json": "", "README.md": "words", "pytorch_model.bin": "pickle",
		"consolidated.safetensors": "twin",
		indexFile:                  `{"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}`,
		"model-1.safetensors":      weights, "model-2.safetensors": "2",
	}
	wanted = []string{configFile, "model-1.safetensors", "model-2.safetensors", indexFile, "tokenizer.json"}
)

// testHub has one repository, whose listing comes in two pages.
type testHub struct {
	*httptest.Server
	cache     string
	intercept func(http.ResponseWriter, *http.Request) bool

	mu    sync.Mutex
	asked []string
}

func newHub(t *testing.T) *testHub {
	h := &testHub{}
	h.Server = httptest.NewServer(h)
	t.Cleanup(h.Close)
	for name := range strings.FieldsSeq("HF_HUB_CACHE HUGGINGFACE_HUB_CACHE HF_TOKEN HUGGING_FACE_HUB_TOKEN " +
		"HF_TOKEN_PATH HF_HUB_OFFLINE TRANSFORMERS_OFFLINE") {
		t.Setenv(name, "")
	}
	home := t.TempDir()
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_ENDPOINT", h.URL+"/")
	h.cache = filepath.Join(home, "hub", "models--own--model")
	return h
}

func sha(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func (h *testHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	h.asked = append(h.asked, path.Base(r.URL.Path)+r.Header.Get("Range"))
	h.mu.Unlock()
	switch name := path.Base(r.URL.Path); {
	case h.intercept != nil && h.intercept(w, r):
	case r.URL.Path == "/api/models/own/model/revision/main":
		fmt.Fprintf(w, `{"sha": %q}`, commit)
	case r.URL.Path == "/api/models/own/model/tree/"+commit:
		var entries []map[string]any
		for name, content := range files {
			entry := map[string]any{
				"type": "file", "path": name, "size": len(content),
				"oid": fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))),
			}
			if large := strings.HasSuffix(name, "safetensors"); large == r.URL.Query().Has("cursor") {
				entries = append(entries, entry)
				if large {
					entry["lfs"] = map[string]string{"oid": sha(content)}
				}
			}
		}
		if r.URL.RawQuery == "" {
			w.Header().Set("Link", "<"+h.URL+r.URL.Path+`?cursor=2>; rel="next"`)
		}
		_ = json.NewEncoder(w).Encode(entries)
	case r.URL.Path == "/own/model/resolve/"+commit+"/"+name:
		http.ServeContent(w, r, name, time.Time{}, strings.NewReader(files[name]))
	default:
		http.NotFound(w, r)
	}
}

func (h *testHub) count(prefix string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(h.asked), func(asked string) bool {
		return !strings.HasPrefix(asked, prefix)
	}))
}

func get(t *testing.T, revision string) (Model, error) {
	return Resolve(t.Context(), engine.ModelSource{Repository: "own/model", Revision: revision}, io.Discard)
}

func wantWhole(t *testing.T, revision string) {
	t.Helper()
	model, err := get(t, revision)
	hashes, want := map[string]string{}, map[string]string{}
	for _, name := range wanted {
		content, _ := os.ReadFile(filepath.Join(model.Folder, name))
		hashes[name], want[name] = sha(string(content)), sha(files[name])
	}
	if err != nil || model.Commit != commit ||
		!slices.Equal(model.Files, wanted) || !maps.Equal(hashes, want) {
		t.Errorf("got %+v with %v, %v", model, hashes, err)
	}
}

func wantError(t *testing.T, revision, want string, badInput bool) {
	t.Helper()
	if _, err := get(t, revision); err == nil || !strings.Contains(err.Error(), want) ||
		fault.IsBadInput(err) != badInput {
		t.Errorf("got %v, want %q", err, want)
	}
}

func write(t *testing.T, path, content string) {
	if err := note(path, content); err != nil {
		t.Fatal(err)
	}
}

func TestReplicasShareOneDownloadAndThenNeedNoHub(t *testing.T) {
	h := newHub(t)
	var replicas sync.WaitGroup
	for range 4 {
		replicas.Go(func() { wantWhole(t, "main") })
	}
	replicas.Wait()
	before := h.count("")
	wantWhole(t, commit)
	t.Setenv("HF_HUB_OFFLINE", "yes")
	wantWhole(t, "main")
	wantError(t, "v2", "HF_HUB_OFFLINE", true)
	if h.count("model-1") != 1 || h.count("pytorch")+h.count("consolidated") != 0 || h.count("") != before {
		t.Error(h.asked)
	}
	t.Setenv("HF_HUB_OFFLINE", "0")
	h.Close()
	wantWhole(t, "main")
	wantError(t, "v2", "cannot be reached", false)
}

func TestASnapshotWithAFileMissingIsCompleted(t *testing.T) {
	h := newHub(t)
	for _, name := range []string{"tokenizer.json", "model-2.safetensors"} {
		wantWhole(t, commit)
		_ = os.Remove(filepath.Join(h.cache, "snapshots", commit, name))
	}
	wantWhole(t, commit)
	_ = os.Remove(filepath.Join(h.cache, "blobs", sha(weights)))
	wantWhole(t, commit)
}

func TestADownloadGoesOnWhereItBrokeOff(t *testing.T) {
	h := newHub(t)
	write(t, filepath.Join(h.cache, "blobs", sha(weights)+".incomplete"), weights[:100])
	h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		cut := r.Header.Get("Range") == "bytes=100-"
		if cut {
			w.Header().Set("Content-Length", "9900")
			w.WriteHeader(http.StatusPartialContent)
			fmt.Fprint(w, weights[100:700])
		}
		return cut
	}
	wantWhole(t, "main")
	if h.count("model-1") != 2 || h.count("model-1.safetensorsbytes=700-") != 1 {
		t.Error(h.asked)
	}
}

func TestOnlyTheRightBytesEnterTheCache(t *testing.T) {
	h := newHub(t)
	var served string
	h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "model-1") {
			fmt.Fprint(w, served)
		}
		return strings.Contains(r.URL.Path, "model-1")
	}
	served = strings.ReplaceAll(weights, "5", "6")
	wantError(t, "main", "model-1.safetensors: the download has the hash", false)
	served = weights[:50]
	wantError(t, "main", "broke off at 50 of 10000", false)
	h.intercept = nil
	write(t, filepath.Join(h.cache, "blobs", sha(weights)+".incomplete"), "spoilt")
	wantWhole(t, "main")
}

func TestTheTokenGoesOnlyToTheHub(t *testing.T) {
	h := newHub(t)
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization")+weights)
	}))
	defer store.Close()
	h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case strings.Contains(r.URL.Path, "/resolve/") && r.Header.Get("Authorization") != "Bearer secret":
			w.Header().Set("X-Error-Code", "GatedRepo")
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(r.URL.Path, "model-1"):
			http.Redirect(w, r, store.URL, http.StatusFound)
		default:
			return false
		}
		return true
	}
	wantError(t, "main", "gated: accept its terms on its page, and set HF_TOKEN", true)
	wantError(t, "other", "hf:own/model@other: the hub shows no such model", true)
	write(t, filepath.Join(os.Getenv("HF_HOME"), "token"), "secret\n")
	wantWhole(t, "main")
}

func TestAFolderListsWhatAnEngineReads(t *testing.T) {
	folder := t.TempDir()
	for _, c := range [][3]string{
		{"README.md", "it has no config.json"}, {configFile, "other formats are not read"},
		{indexFile, "not a safetensors file beside it", `{"weight_map": {"a": "../b.safetensors"}}`},
		{indexFile, "b.safetensors is missing", `{"weight_map": {"a": "b.safetensors"}}`},
	} {
		write(t, filepath.Join(folder, c[0]), c[2])
		if _, err := List(folder); !fault.IsBadInput(err) || !strings.Contains(err.Error(), c[1]) {
			t.Error(err)
		}
	}
	write(t, filepath.Join(folder, weightsFile), "")
	if model, err := Resolve(t.Context(), engine.ModelSource{Folder: folder}, nil); err != nil ||
		!slices.Equal(model.Files, []string{configFile, weightsFile}) {
		t.Error(model, err)
	}
}
