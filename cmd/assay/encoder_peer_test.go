//go:build peers

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestPeerEncoderAndGatewayAgreeWithTransformers(t *testing.T) {
	l := newLab(t, "")
	texts := []string{
		"A gorgeous, witty film.", "Tedious — I'd rather watch paint dry at the café.", "ok", "東京 😀 unaffable",
		strings.Repeat("It is not that the plot is bad, but nothing in it surprises. ", 9),
	}
	input, _ := json.Marshal(texts)
	oracle := exec.Command(cmp.Or(os.Getenv("TORCH_PYTHON"), "python3"), "testdata/classify.py", l.path("bert"))
	oracle.Stdin, oracle.Stderr = bytes.NewReader(input), os.Stderr
	output, err := oracle.Output()
	var models []struct {
		Folder                 string
		IDs, Mask              []int64
		Logits, Scores, Tokens []float64
		Labels                 []string
	}
	l.check(cmp.Or(err, json.Unmarshal(output, &models)))
	l.equal("models", len(models), 2)
	for _, theirs := range models {
		encoder, _ := l.listen("encoder", "--backend=cpu", "--model="+theirs.Folder)
		l.logitsAgree(l.logits(encoder, 2*len(texts), theirs.IDs, theirs.Mask), theirs.Logits)

		gateway, _ := l.listen("gateway", "--encoder="+encoder, "--model="+theirs.Folder, "--promote=1",
			"--encoder-timeout=1m")
		for i, text := range texts {
			job := l.classify(gateway, "", text)
			score, _ := job["score"].(float64)
			if job["label"] != theirs.Labels[i] || job["tokens"] != theirs.Tokens[i] ||
				math.Abs(score-theirs.Scores[i]) > 0.002 {
				t.Errorf("%q gives %v, want %s at %v from %v tokens", text, job, theirs.Labels[i], theirs.Scores[i],
					theirs.Tokens[i])
			}
		}
		l.contains(l.start("assay", "serve", "gateway", "--listen=127.0.0.1:0", "--encoder="+encoder).exits(2),
			"give both the same model")
	}
}

func TestPeerTritonsClientInfersAndReadsStatistics(t *testing.T) {
	l := newLab(t, "")
	encoder, _ := l.listen("encoder", "--backend=cpu")
	script, err := os.ReadFile("testdata/triton_client.py")
	l.check(err)
	l.contains(l.start(cmp.Or(os.Getenv("TORCH_PYTHON"), "python3"), "-c", string(script), encoder).exits(0),
		`ready True True True False
extensions binary_tensor_data model_configuration statistics
inputs input_ids attention_mask
config 16 5000
logits (3, 2) float32 6 True
error 400 the input input_ids is missing
statistics 24 8 8 [(3, 8)]
all models 1
`)
}
