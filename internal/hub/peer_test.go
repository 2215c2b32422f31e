//go:build peers

package hub

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"testing"

	"assay/internal/engine"
)

func TestPeerHuggingFaceHubSharesTheCache(t *testing.T) {
	// Any model will do, and this one is small.
	source := engine.ModelSource{Repository: "timm/resnet18.a1_in1k", Revision: "main"}
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	ours, err := Resolve(t.Context(), source, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	theirs := func(way string, env ...string) string {
		oracle := exec.Command(cmp.Or(os.Getenv("TORCH_PYTHON"), "python3"),
			append([]string{"testdata/oracle.py", way, source.Repository}, ours.Files...)...)
		oracle.Env, oracle.Stderr = append(append(os.Environ(), "HF_HUB_DISABLE_PROGRESS_BARS=1"), env...), os.Stderr
		folder, err := oracle.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(folder)
	}
	if folder := theirs("files", "HF_HUB_OFFLINE=1"); folder != ours.Folder {
		t.Errorf("they find %s, and we wrote %s", folder, ours.Folder)
	}

	t.Setenv("HF_HUB_CACHE", t.TempDir())
	folder := theirs("snapshot")
	watcher := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was asked for", r.URL)
	}))
	defer watcher.Close()
	t.Setenv("HF_ENDPOINT", watcher.URL)
	source.Revision = ours.Commit
	if found, err := Resolve(t.Context(), source, io.Discard); err != nil || found.Folder != folder ||
		!slices.Equal(found.Files, ours.Files) {
		t.Errorf("we find %+v, %v, and they wrote %s", found, err, folder)
	}
}
