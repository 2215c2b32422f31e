//go:build bench

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"assay/internal/engine"
	"assay/internal/hub"
)

// The encoder is timed through HTTP, and PyTorch around its call. The encoder does about a seventh less
// arithmetic, as it takes only each row's first token through most of the last layer.
func TestBenchEncoderAgainstPyTorch(t *testing.T) {
	const threads, tokens = "2", 256
	l := newLab(t, "")
	source := engine.ModelSource{
		Repository: "distilbert/distilbert-base-uncased-finetuned-sst-2-english", Revision: "main",
	}
	model, err := hub.Resolve(t.Context(), source, io.Discard)
	l.check(err)
	encoder, _ := l.listen("encoder", "--backend=cpu", "--model="+model.Folder, "--threads="+threads, "--max-delay=0s")

	torch := exec.Command(cmp.Or(os.Getenv("TORCH_PYTHON"), "python3"), "testdata/time_classifier.py",
		model.Folder, threads)
	torch.Stderr = os.Stderr
	in, inErr := torch.StdinPipe()
	out, outErr := torch.StdoutPipe()
	l.check(cmp.Or(inErr, outErr, torch.Start()))
	defer func() { l.check(cmp.Or(in.Close(), torch.Wait())) }()
	replies := json.NewDecoder(out)

	random := rand.New(rand.NewPCG(1, 1))
	for _, batch := range []int{1, 16} {
		ids := make([]int64, batch*tokens)
		for i := range ids {
			ids[i] = 1000 + random.Int64N(29000)
		}
		var ours, theirs, ourLogits, reply []float64
		runOurs := func() {
			began := time.Now()
			ourLogits = l.logits(encoder, batch, ids, nil)
			ours = append(ours, float64(batch)/time.Since(began).Seconds())
		}
		runTheirs := func() {
			l.check(json.NewEncoder(in).Encode(slices.Collect(slices.Chunk(ids, tokens))))
			l.check(replies.Decode(&reply))
			theirs = append(theirs, float64(batch)/reply[0])
		}
		runOurs()
		runTheirs()
		l.logitsAgree(ourLogits, reply[1:])
		ours, theirs = nil, nil
		alternate(runOurs, runTheirs)
		what := fmt.Sprintf("DistilBERT, batches of %d x %d tokens, %s threads, rows/s, assay and PyTorch", batch,
			tokens, threads)
		printRatio(what, ours, theirs, "; target: at least 0.5")
	}
}
