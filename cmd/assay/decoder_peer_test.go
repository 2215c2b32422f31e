//go:build peers

package main

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"
)

func TestPeerOpenAIsClientAndGuideLLMWorkWithTheDecoder(t *testing.T) {
	l := newLab(t, "", "GUIDELLM__MP_POLL_INTERVAL=1", "GUIDELLM__MAX_WORKER_PROCESSES=1")
	url := l.serveDecoder("hf:" + smolLM2)
	script, err := filepath.Abs("testdata/openai_client.py")
	l.check(err)
	client := l.start(cmp.Or(os.Getenv("TORCH_PYTHON"), "python3"), script, url)
	l.start(cmp.Or(os.Getenv("GUIDELLM"), "guidellm"), "run", "--backend", "kind=openai_http,target="+url,
		"--data", "kind=synthetic_text,prompt_tokens=20,output_tokens=6", "--profile", "kind=concurrent,streams=2",
		"--constraint", "kind=max_requests,count=4", "--output", "kind=json,path=guidellm.json",
		"--disable-console-interactive").exits(0)
	client.exits(0)
	// GuideLLM can lose its last request, if that ends just as one of its polls times out.
	figures := gjson.Get(l.read("guidellm.json"), "benchmarks.0.metrics")
	l.equal("GuideLLM had replies", figures.Get("request_totals.successful").Int() >= 3, true)
	l.equal("its errors, and its tokens a reply",
		figures.Get("[request_totals.errored,output_token_count.successful.mean]").Value(), []float64{0, 6})
}

func TestPeerTheDecoderGivesExactLengthsAndTheSameRepliesWithARealModel(t *testing.T) {
	runDecoder(newLab(t, decoderPipeline), "--var", "model=hf:"+smolLM2)
}
