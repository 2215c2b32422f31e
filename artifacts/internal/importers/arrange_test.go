package importers

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// served is a result of vLLM with these totals of tokens, and any further members.
func served(requests, input, output int, more string) string {
	return fmt.Sprintf(`{"model_id": "m", "completed": %d, "total_input_tokens": %d, "total_output_tokens": %d%s}`+"\n",
		requests, input, output, more)
}

func wantCells(t *testing.T, name, text, want string) {
	t.Helper()
	if got := strings.NewReplacer("vllm: imported, ", "", "vllm: imported ", "").Replace(arranged(t,
		text)); got != want {
		t.Errorf("%s: got %q, want %q", name, got, want)
	}
}

func TestExactLengthsAreKeysAndRandomOnesRepeat(t *testing.T) {
	of := func(totals ...[2]int) (text string) {
		for _, total := range totals {
			text += served(40, total[0], total[1], "")
		}
		return text
	}
	type totals = [2]int
	for name, c := range map[string][2]string{
		"prompts less a start token": {of(totals{40 * 8191, 5120}, totals{40 * 9215, 5120}),
			"input_tokens=8191 n=1; input_tokens=9215 n=1"},
		"replies": {of(totals{5120, 40 * 1000}, totals{5120, 40 * 1050}),
			"output_tokens=1000 n=1; output_tokens=1050 n=1"},
		"a reply ended early": {of(totals{5120, 5120}, totals{5120, 5007}), "n=2"},
		"exact beside random": {of(totals{295471, 5120}, totals{40 * 8192, 5120}),
			"input_tokens=unstated n=1; input_tokens=8192 n=1"},
		"one mean whole by chance": {of(totals{9001, 8103}, totals{40 * 237, 40 * 181}, totals{8713, 7777}), "n=3"},
		"prompts tokenized anew": {
			of(totals{40*8192 - 7, 5120}, totals{40 * 8192, 5120}, totals{40*9216 + 3, 5120}, totals{40 * 9216, 5120}),
			"input_tokens=8192 n=2; input_tokens=9216 n=2",
		},
	} {
		wantCells(t, name, c[0], c[1])
	}
}

func TestASweepOverExactLengthsHasACellForEachInAnyOrder(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		requests := rapid.IntRange(1, 2000).Draw(r, "requests")
		swept := rapid.SliceOfN(rapid.IntRange(8000, 8010), 1, 12).Draw(r, "lengths")
		text := ""
		for _, tokens := range swept {
			text += served(requests, requests*tokens, requests*77, "")
		}
		_, cells := Arrange(read(r, text))
		if want := slices.Compact(slices.Sorted(slices.Values(swept))); len(cells) != len(want) {
			r.Fatalf("%d cells for the lengths %v", len(cells), want)
		}
	})
}

func TestMetadataNamesCellsUnlessItMayBeSecret(t *testing.T) {
	const apart = "variant=1 n=1; variant=2 n=1"
	for _, c := range [][4]string{
		{"gateway", `"envoy"`, `"none"`, "gateway=envoy n=1; gateway=none n=1"},
		{"total_gpus", `"16"`, `"2"`, "total_gpus=2 n=1; total_gpus=16 n=1"},
		{"run_name", `"fp8"`, `"bf16"`, "run_name=fp8 n=1; run_name=bf16 n=1"},
		{"run", `"cold"`, `"warm"`, "run=cold n=1; run=warm n=1"},
		{"enable-prefix-caching", "true", "false", "enable_prefix_caching=true n=1; enable_prefix_caching=false n=1"},
		{"target", `"a"`, `"b"`, "metadata_target=a n=1; metadata_target=b n=1"},
		{"model", `"a"`, `"b"`, "metadata_model=a n=1; metadata_model=b n=1"},
		{"compilation_config", `{"level": 0}`, `{"level": 3}`, apart},
		{"hfToken", `"a"`, `"b"`, apart},
		{"note", `"sk-a"`, `"sk-b"`, apart},
		{"server", `"serve --api-key a"`, `"serve --api-key b"`, apart},
		{"run", `"1"`, `"2"`, "n=2"},
		{"run_number", "0", "1", "n=2"},
		{"probe_completed", "41", "43", "n=2"},
		{"diffusion_committed_tokens", "900", "910", "n=2"},
		{"watts", "301.123456789", "299.987654321", "n=2"},
	} {
		with := func(value string) string { return served(3, 100, 100, fmt.Sprintf(", %q: %s", c[0], value)) }
		wantCells(t, c[0], with(c[1])+with(c[2]), c[3])
	}
	if p, _ := Arrange(read(t, served(3, 100, 100, `, "owner": "ann"`))); p.Provisions[0].Facts["owner"] != "" {
		t.Error("metadata that names no cell was stored")
	}
}

func TestLlamaBenchsCardsAreReadOnEveryBackEnd(t *testing.T) {
	const header, row = "| model | backend | test | t/s |\n", "| tiny | GPU | pp512 | 90.5 ± 1.5 |\n"
	const vulkan = "ggml_vulkan: 0 = Radeon A (RADV NAVI31) (radv) | uma: 0 | fp16: 1\n"
	const rocm = "  Device 0: Radeon B, gfx1100 (0x1100), VMM: no, Wave Size: 32\n"
	for _, c := range [][2]string{
		{vulkan + header + row, "Radeon A (RADV NAVI31) by radv"},
		{vulkan + "ggml_vulkan: 1 = Intel(R) Arc (Intel Corporation) | uma: 1\n" + header + row,
			"Radeon A (RADV NAVI31), Intel(R) Arc by radv, Intel Corporation"},
		{header + "Vulkan0: Radeon C | uma: 0 | fp16: 1\n" + row, "Radeon C by <nil>"},
		{rocm + vulkan + header + row, "Radeon B, Radeon A (RADV NAVI31) by radv"},
		{vulkan + header + row + rocm + header + row + row, "Radeon B by <nil>"},
		{rocm + "Killed\n" + rocm + header + row, "Radeon B by <nil>"},
		{vulkan + header + row + header + row, "<nil> by <nil>"},
		{"| 0| [level_zero:gpu:0]|    Intel Arc D|  12.55|  512|\n" + header + row, "Intel Arc D by <nil>"},
		{"ggml_metal_device_init: GPU name:   Apple M2\n" + header + row, "Apple M2 by <nil>"},
	} {
		results := read(t, c[0])
		setup := results[len(results)-1].Setup
		if got := fmt.Sprint(setup["device"], " by ", setup["driver"]); got != c[1] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[1])
		}
	}
}

func TestAIPerfsPhasesAreKnownByTheirKind(t *testing.T) {
	const warmup = `"name": "warmup"`
	for _, c := range [][2]string{
		{`"name": "prime", "kind": "warmup"`, "4 8 requests"},
		{`"name": "prime", "exclude_from_results": true`, "4 8 requests"},
		{`"name": "a", "kind": "warmup"}, {"name": "b", "kind": "warmup"`, "4 2 phases"},
		{`"name": "low", "kind": "profiling"`, "<nil> <nil>"},
	} {
		setup := read(t, edited(t, "aiperf.json", warmup, c[0]))[0].Setup
		if got := fmt.Sprintf("%v %v", setup["clients"], setup["warmup"]); got != c[1] {
			t.Errorf("%s: got %s, want %s", c[0], got, c[1])
		}
	}
}

func TestWrksRateNeedsNoDecimals(t *testing.T) {
	for _, rate := range []string{"10000", "10000.0"} {
		if got := figure(read(t, edited(t, "wrk.txt", "10000.00", rate))[0], "wrk_requests_per_s"); got.Value != 10000 {
			t.Errorf("%s gives %+v", rate, got)
		}
	}
}

func TestACrashIsToldFromAMistakeAndKeepsWhatFinished(t *testing.T) {
	const mistake = -1
	wrk, sglang := fixture(t, "wrk.txt"), fixture(t, "sglang.jsonl")
	const interrupted = "$ wrk -c9 http://web.example\nRunning 10s test @ http://web.example\n" +
		"  2 threads and 9 connections\n"
	for text, want := range map[string]int{
		"": 0,
		"unable to connect to web.example:80 Connection refused\n":    0,
		"main: error: failed to load model 'tiny.gguf'\n":             0,
		"| model | test | t/s |\n| --- | --- | --- |\n":               0,
		"[\n  {\n    \"n_gen\": 0\n  }CUDA error: out of memory\n":    0,
		sglang[:len(sglang)-30]:                                       2,
		sglang + "Traceback (most recent call last):\n":               3,
		wrk + interrupted + wrk:                                       2,
		"hello":                                                       mistake,
		`{"messages": [{"content": "error: killed"}]}`:                mistake,
		edited(t, "sglang.jsonl", "40.0", `"fast"`) + `{"tag": null,`: mistake,
	} {
		_, err := Read([]byte(text), Options{})
		got := mistake
		if crash, is := errors.AsType[*Crash](err); is {
			got = len(crash.Finished)
		}
		if err == nil || got != want {
			t.Errorf("%.60q: got %v with %d results, want %d", text, err, got, want)
		}
	}
	_, err := Read([]byte(interrupted+wrk), Options{})
	if crash, is := errors.AsType[*Crash](err); !is || !crash.Finished[0].repeats(read(t, wrk)[0]) {
		t.Error("a run took the command line of the interrupted one before it")
	}
}
