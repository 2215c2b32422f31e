package provision

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"assay/internal/plan"
)

func TestWhatIsObservedOfAProgram(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"serve.py": `delay = os.environ["DELAY"] # HF_TOKEN, PWD`, "start": "#!/bin/sh", "app.py": "",
		"config.yaml": "", "server.log": "TERM_WIDTH",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{}
	for _, name := range []string{
		"DELAY", "OMP_NUM_THREADS", "VLLM_MAX_NUM_BATCHED_TOKENS", "OLLAMA_NUM_PARALLEL", "MKL_NUM_THREADS",
		"HF_TOKEN", "VLLM_API_KEY", "LLAMA_API_KEY", "PWD", "CUDA_VISIBLE_DEVICES", "VLLM_HOST_IP", "TERM_WIDTH",
	} {
		env[name] = "k3y9q7w1"
	}
	o := observed{}
	text := o.addScripts([]string{"start", "-c", "python serve.py --config=config.yaml --log server.log", "-m", "app"},
		func(path string) string { return filepath.Join(dir, path) })
	o.addVariables(env, map[string]plan.Text{"MKL_NUM_THREADS": {}}, text)
	want := []string{
		"the file app.py", "the file config.yaml", "the file serve.py", "the file start", "the variable DELAY",
		"the variable OLLAMA_NUM_PARALLEL", "the variable OMP_NUM_THREADS", "the variable VLLM_MAX_NUM_BATCHED_TOKENS",
	}
	if got := slices.Sorted(maps.Keys(o)); !slices.Equal(got, want) {
		t.Errorf("observed %q, want %q", got, want)
	}
}
