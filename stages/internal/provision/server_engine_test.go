package provision

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/internal/engine"
	"assay/internal/plan"
	"assay/stages/internal/measure/progress"
)

func TestAnEngineServesTheCommitThatWasPinned(t *testing.T) {
	cache, older, newer := t.TempDir(), strings.Repeat("a", 40), strings.Repeat("b", 40)
	t.Setenv("HF_HUB_CACHE", cache)
	t.Setenv("HF_HUB_OFFLINE", "1")
	files := map[string]string{"refs/main": newer}
	for _, commit := range []string{older, newer} {
		for _, name := range []string{"config.json", "model.safetensors", "tokenizer.json"} {
			files["snapshots/"+commit+"/"+name] = commit
		}
	}
	for name, content := range files {
		path := filepath.Join(cache, "models--own--model", name)
		if os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, []byte(content), 0o666) != nil {
			t.Fatal("cannot write", path)
		}
	}
	teller := progress.Start(io.Discard)
	defer teller.Close()
	kind, _ := engine.Lookup("gateway")
	for want, commits := range map[string]map[string]string{newer: nil, older: {"hf:own/model": older}} {
		p := &plan.Plan{
			Provisions: []plan.Provision{{
				Kind: kind.Name, Name: "it", Engine: map[string]string{"model": "hf:own/model"},
			}},
			Cells: []plan.Cell{{Provisions: []int{0}}}, Commits: commits,
		}
		executor := &Executor{Plan: p}
		programs, err := executor.Pin(t.Context(), Part{plan.Local, p.Placements()}, teller)
		if err != nil || len(programs) != 1 || len(programs[0].Files) != 3 {
			t.Fatalf("got %+v, %v", programs, err)
		}
		if got := programs[0]; got.Model != "hf:own/model" || got.Commit != want ||
			got.Files[1].SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(want))) {
			t.Errorf("pinned %+v, want commit %s", got, want)
		}
		if flags := executor.engineFlags(kind, &p.Provisions[0]); !slices.Contains(flags,
			"--model=hf:own/model@"+want) {
			t.Errorf("the engine gets %q", flags)
		}
	}
}
