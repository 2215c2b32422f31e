package pipelines

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"assay/internal/plan"
)

func adoptScript(t *testing.T, script string) []*Adopted {
	t.Helper()
	all, err := Adopt("-", strings.NewReader(script), "")
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func adoptedPlan(t *testing.T, script string, vars ...string) *plan.Plan {
	t.Helper()
	p, err := adoptScript(t, script)[0].Plan(Options{Vars: vars})
	if err != nil {
		t.Fatalf("%s\n%v", script, err)
	}
	return p
}

// spellCell says in few words what a cell sends.
func spellCell(c plan.Cell) string {
	l := c.Load
	words := []string{fmt.Sprintf("%s %d", l.Kind, l.Clients+l.MaxInFlight)}
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	add(l.Rate > 0, "%s %g/s", l.Arrivals, l.Rate)
	add(l.ExactRate, "exact")
	add(l.Requests > 0, "n=%d", l.Requests)
	add(l.Duration > 0, "for %v", l.Duration)
	if w := c.Warmup; w != nil {
		add(true, "warm=%d", w.Requests)
	}
	add(!l.External(), "%s", c.Request.Path.Reveal())
	if o := c.Request.OpenAI; o != nil {
		add(o.ShareGPT != nil, "%v", o.ShareGPT)
		add(o.ShareGPT == nil, "in=%d..%d out=%d..%d", o.InputTokens.Min, o.InputTokens.Max, o.OutputTokens.Min,
			o.OutputTokens.Max)
		add(o.IgnoreEOS, "ignore_eos")
		temperature := gjson.Get(c.Request.Body.Reveal(), "temperature")
		add(temperature.Exists(), "t=%s", temperature.Raw)
	}
	return strings.Join(words, " ")
}

func TestEachClientsFlagsMeanWhatTheyMeanToIt(t *testing.T) {
	const ratio = " --model m --dataset-name random --random-input-len 1000 --random-output-len 100 " +
		"--random-range-ratio 0.8"
	for script, want := range map[string]string{
		"vllm bench serve":         "closed 1000 n=1000 /v1/completions in=1024..1024 out=128..128 ignore_eos",
		"vllm bench serve" + ratio: "closed 1000 n=1000 /v1/completions in=200..1800 out=20..180 ignore_eos",
		"vllm bench serve --request_rate=4 --max-conc 9 --input-len 10 --random-prefix-len 5 --num-warmups 3": "" +
			"open 9 poisson 4/s exact n=1000 warm=3 /v1/completions in=15..15 out=128..128 ignore_eos",
		"pip install vllm==0.11.0; vllm bench serve": "closed 1000 n=1000 warm=1 /v1/completions " +
			"in=1024..1024 out=128..128 t=0",
		"pip install vllm==0.6.0; python benchmark_serving.py" + ratio: "closed 1000 n=1000 warm=1 /v1/completions " +
			"in=800..1000 out=80..100 t=0",
		"python3 benchmarks/benchmark_serving.py --model m --dataset s.json --request-rate 2": "" +
			"open 1000 poisson 2/s n=1000 warm=1 /v1/completions &{s.json 4 1024 2048} t=0",
		"python utils/bench_serving/benchmark_serving.py" +
			ratio: "closed 1000 n=1000 /v1/completions in=800..1000 out=80..100 t=0",
		"run_benchmark_serving --model m --port 1 --input-len 1000 --output-len 100 --random-range-ratio 0.8 " +
			"--num-prompts 40 --max-concurrency 4": "closed 4 n=40 warm=8 /v1/completions in=800..1000 " +
			"out=80..100 ignore_eos t=0",
		"python -m sglang.bench_serving" +
			ratio: "closed 1000 n=1000 warm=1 /generate in=800..1000 out=80..100 ignore_eos",
		"python -m sglang.benchmark.serving --backend vllm --dataset-name random-ids --random-input 9 " +
			"--disable-ignore-eos": "" +
			"closed 1000 n=1000 warm=1 /v1/completions in=1..9 out=1..1024 t=0",
		"aiperf profile -m m --streaming --osl 9 --request-rate 3 --request-rate-mode constant": "open 10 " +
			"constant 3/s n=10 " +
			"/v1/chat/completions in=550..550 out=9..9",
		"pip install 'sglang[all]==0.3.0'; python -m sglang.bench_serving --dataset-path s.json": "" +
			"closed 1000 n=1000 warm=1 /v1/completions &{s.json 4 1024 2048} ignore_eos t=0",
		"aiperf profile -m m --input-file f.jsonl": "external 0",
		"guidellm benchmark --target http://localhost:1 --rate-type concurrent --rate 4 --max-seconds 9 " +
			"--data prompt_tokens=20,output_tokens=5": "closed 4 for 9s /v1/chat/completions in=20..20 " +
			"out=5..5 ignore_eos",
		"wrk -t4 -c10 -d2m --latency http://127.0.0.1:80/a?b=c": "closed 8 for 2m0s /a?b=c",
		"D=5; wrk -c 8 -d ${D}s -R2k http://localhost":          "open 8 constant 2000/s for 5s /",
	} {
		if got := spellCell(adoptedPlan(t, script).Cells[0]); got != want {
			t.Errorf("%s\n got %s\nwant %s", script, got, want)
		}
		if original := adoptedPlan(t, script, "client=original").Cells[0]; !original.Load.External() ||
			original.Warmup != nil || original.Request.Tool == "" {
			t.Errorf("%s: the original is sent as %s", script, spellCell(original))
		}
	}
}

const loopedScript = `MODEL=org/m; LEN=100
for TP in 1 2; do
  cat > /tmp/extra.yml <<END
size: $((TP * 8))
END
  CUDA_VISIBLE_DEVICES=6,7 trtllm-serve $MODEL --tp_size=$TP --max_seq_len $((LEN * 2)) \
    --config /tmp/extra.yml --port 9 &
  for C in 4 8; do
    vllm bench serve --model $MODEL --port 9 --random-input-len $LEN --max-concurrency $C --num-prompts $((C * 10))
  done
  kill %1
done`

func TestVariablesAndLoopsStayVariablesAndSweeps(t *testing.T) {
	p := adoptedPlan(t, loopedScript, "len=50", "c=[3]", "model=other")
	var got []string
	for _, c := range p.Cells {
		server := p.Target(&c).Process
		got = append(got, fmt.Sprint(spellCell(c), " ", c.Request.OpenAI.Model),
			fmt.Sprint(server.Command, server.Files))
	}
	const load = "closed 3 n=30 /v1/completions in=50..50 out=128..128 ignore_eos other"
	const rest = " --max_seq_len 100 --config ${self.dir}/extra.yml --host ${self.address} --port ${self.port}] "
	want := []string{
		load, "[trtllm-serve other --tp_size 1" + rest + "map[extra.yml:size: 8\n]",
		load, "[trtllm-serve other --tp_size 2" + rest + "map[extra.yml:size: 16\n]",
	}
	if diff := cmp.Diff(want, got); diff != "" || len(p.LeftOut) > 0 {
		t.Error(diff, p.LeftOut)
	}
}

func TestARunningServerIsNotLabelledWithSettingsThatItMayLack(t *testing.T) {
	listed := `for p in 1,4 2,4 2,8; do IFS=, read tp c <<< $p; ` +
		`vllm serve m -tp $tp & vllm bench serve --max-concurrency $c; done`
	for _, script := range []string{loopedScript, listed} {
		p := adoptedPlan(t, script, "url=http://127.0.0.1:1")
		if len(p.Cells) != 2 || p.Cells[0].Params["tp"] != "as served" || p.ServerStarts() != 0 {
			t.Errorf("%d cells, the first with %v, and %d starts", len(p.Cells), p.Cells[0].Params, p.ServerStarts())
		}
	}
}

func TestCommandsThatDifferInNumbersAreOneMeasureOfEachServer(t *testing.T) {
	p := adoptedPlan(t, `vllm serve m & python -m sglang.launch_server --model m &
		vllm bench serve --request-rate 4 --num-prompts 40 --result-filename a
		vllm bench serve --num-prompts 80 --request-rate 8 --result-filename b
		vllm bench serve --request-rate 4 --num-prompts 40 --port 30000
		vllm bench serve --request-rate 8 --num-prompts 80 --port 30000`)
	var got []string
	for _, c := range p.Cells {
		got = append(got, fmt.Sprint(c.Measure, " ", c.Target, " ", c.Load.Rate, " ", c.Load.Requests))
	}
	want := "serving sglang 4 40, serving sglang 8 80, serving vllm 4 40, serving vllm 8 80"
	slices.Sort(got)
	if strings.Join(got, ", ") != want {
		t.Error(got)
	}
}

func TestNothingIsDroppedInSilence(t *testing.T) {
	for script, want := range map[string]string{
		"nvidia-smi -lgc 900\nvllm bench serve":                     "line 1: nvidia-smi -lgc 900",
		"vllm bench serve --lora-modules a b":                       "line 1: --lora-modules a b",
		"vllm bench serve --dataset-name hf":                        "line 1: --dataset-name hf",
		"vllm bench serve --num-prompts $N":                         "var.n: ${N}",
		"vllm serve a --port 1 &\nvllm serve b &\nvllm bench serve": "line 1: vllm serve a --port 1",
		"vllm serve a &\nvllm bench serve --host 192.0.2.1":         "line 2: http://192.0.2.1:8000",
		"vllm serve a --nnodes 2 &\nvllm bench serve":               "line 1: vllm serve a --nnodes 2",
		"wrk http://localhost &\nwrk -c 8 http://localhost": "line 2: wrk -c " +
			"8 http://localhost",
		"vllm bench serve --num-prompts 4 $EXTRA":                                   "line 1: ${EXTRA}",
		"timeout 60 vllm bench serve --num-prompts 4":                               "line 1: timeout",
		"vllm bench serve --save-result 4":                                          "line 1: 4",
		"wrk http://localhost 4":                                                    "line 1: 4",
		"vllm bench serve —num-prompts 4":                                           "line 1: —num-prompts",
		"wrk http://localhost:1\nwrk http://localhost:2":                            "line 2: http://localhost:2",
		"vllm serve a --config c.yaml & vllm bench serve":                           "line 1: c.yaml",
		"llama-server & vllm bench serve --base-url http://[::1]:8080/a":            "line 1: http://[::1]:8080/a",
		"kubectl apply -f s.yaml":                                                   "line 1: kubectl apply -f s.yaml",
		"vllm bench serve --num-prompts -5":                                         "standard input: adopted",
		"python benchmark_serving.py --dataset-name random --random-range-ratio .5": "line 1: --random-range-ratio .5",
	} {
		a := adoptScript(t, script)[0]
		if a.Exact || a.LeftOut[0].Where+": "+a.LeftOut[0].Text != want {
			t.Errorf("%s\nleaves out %v", script, a.LeftOut)
		}
	}
}

func TestNoKeyAndNoStrangersAddressReachesThePipeline(t *testing.T) {
	const key = "Zq7" + "vK2mW9xT4nB8"
	for _, script := range []string{
		"export HF_TOKEN=SECRET; vllm serve m --api-key SECRET & vllm bench serve",
		"vllm serve m --api-key first SECRET & vllm bench serve",
		"K=SECRET; vllm serve m --api-key=$K --served-model-name x$K & OPENAI_API_KEY=$K vllm bench serve",
		"docker run -e HUGGING_FACE_HUB_TOKEN=SECRET vllm/vllm-openai --model m; vllm bench serve",
		"hf auth login --token SECRET; vllm bench serve --header Authorization='Bearer SECRET' X-Team=a",
		`vllm bench serve --extra-body '{"api_key": "SECRET"}'`,
		"K=SECRET; aiperf profile -m m --streaming -H \"x-api-key: $K\" --url http://192.0.2.1",
		"guidellm run --backend kind=openai_http,target=http://192.0.2.1,api_key=SECRET --data kind=synthetic_text",
		"wrk -H 'Authorization: Bearer SECRET' http://user:SECRET@192.0.2.1/a?api_key=SECRET",
		"cat > c.yaml <<END\napi-key: SECRET\nEND\nvllm serve m --config c.yaml & vllm bench serve",
	} {
		a := adoptScript(t, strings.ReplaceAll(script, "SECRET", key))[0]
		all := fmt.Sprintf("%s %v", a.files, a.LeftOut)
		if a.Refused() || a.Exact && !strings.Contains(all, "sensitive ") || strings.Contains(all, key) ||
			strings.Contains(all, `"http://192.0.2.1`) {
			t.Errorf("%s\n%v", script, a.LeftOut)
		}
	}
}

func TestASourcesTextIsNeverCode(t *testing.T) {
	const word = `"}${file("x")}%{if} $(id)` + "\nvariable"
	p := adoptedPlan(t, "vllm serve m --chat-template '"+word+"' & other '"+word+"'; vllm bench serve")
	if got := p.Provisions[0].Process.Command[4].Reveal(); got != word ||
		!strings.Contains(p.LeftOut[0].Text, `${file("x")}`) {
		t.Errorf("%q, %v", got, p.LeftOut)
	}
}

func TestEachModelHasAFolderAndNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	const script = "for m in org/a ../b; do llama-server -m $m & vllm bench serve --port 8080; done"
	if err := WriteAdopted(adoptScript(t, script), dir); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a", "b"} {
		own := filepath.Join(dir, name)
		_, err := Load(own, Options{VarFiles: []string{filepath.Join(own, "small.vars.hcl")}})
		if changed, _ := Format(own, false); err != nil || changed != nil {
			t.Error(err, changed)
		}
	}
	if err := os.RemoveAll(filepath.Join(dir, "a")); err != nil {
		t.Fatal(err)
	}
	err := WriteAdopted(adoptScript(t, script), dir)
	if left, _ := filepath.Glob(filepath.Join(dir, "*", "*")); err == nil || len(left) != 2 {
		t.Error(err, left)
	}
}

func TestAServerUnderDockerIsAContainer(t *testing.T) {
	const load = "\nvllm bench serve --port 81"
	for script, want := range map[string]string{
		`docker run --rm -it --gpus all -v $HOME/.cache:/c -e HF_TOKEN -e A=b -p 81:8000 --ipc=host \
			--ulimit memlock=-1 \
			vllm/vllm-openai:v0.11.0 --model m`: `image = "vllm/vllm-openai:v0.11.0" command = ["--model", ` +
			`var.model, ADDRESS] ` +
			`env = { A = "b", HF_TOKEN = var.hf_token } mounts = ["~/.cache:/c"] ipc = "host" options = ` +
			`["--ulimit=memlock=-1"]`,
		`podman run --entrypoint bash img -c "echo a: 1 > c.yaml; sglang serve --port 81 --config c.yaml"`: `` +
			`image = "img" ` +
			`entrypoint = "" command = [ "sglang", "serve", "--config", "${self.dir}/c.yaml", ADDRESS, ] ` +
			`files = { "c.yaml" = "a: 1\n" }`,
	} {
		a := adoptScript(t, script+load)[0]
		got := strings.Join(strings.Fields(string(a.files["main.hcl"])), " ")
		want = strings.ReplaceAll(want, "ADDRESS", `"--host", self.address, "--port", self.port`)
		if !a.Exact || !strings.Contains(got, want) {
			t.Errorf("%v\n%s", a.LeftOut, a.files["main.hcl"])
		}
	}
}

func TestASettingWithTheNameOfAKeyIsKept(t *testing.T) {
	p := adoptedPlan(t, "MAX_DISPATCH_TOKEN=512 vllm serve m --fusion-pass true & vllm bench serve")
	server := p.Provisions[0].Process
	if server.Env["MAX_DISPATCH_TOKEN"].Reveal() != "512" || server.Command[4].Reveal() != "true" {
		t.Error(server.Env, server.Command)
	}
}

func TestTheModelCanBeChosenWhereTheSourceNamesNone(t *testing.T) {
	const script = "vllm bench serve --random-output-len 5 --random-range-ratio 0.9"
	if o := adoptedPlan(t, script, "model=mine").Cells[0].Request.OpenAI; o.Model != "mine" || o.OutputTokens.Min != 1 {
		t.Errorf("%+v", o)
	}
}

func TestAPastedCommandIsReadAsItWasTyped(t *testing.T) {
	spell := func(script string) string {
		cell := adoptedPlan(t, script).Cells[0]
		return spellCell(cell) + cell.Request.OpenAI.Model + cell.Request.Body.Reveal()
	}
	const body = ` --extra-body '{"a": "“b” –c"}'`
	want := spell("vllm bench serve --model m --num-prompts 4" + body)
	for _, pasted := range []string{
		"vllm bench serve \\ \n --model m \\\t# the model\n --num-prompts 4",
		"vllm\u00a0bench serve --model m \\\u00a0\n\u00a0 \u00a0--num-prompts 4",
		"vllm bench serve --model “m” –num-prompts ‘4’",
		"$ N=4\n$ vllm bench serve --model m \\\n> --num-prompts $N",
		"```console\n$ vllm bench serve \\ \n --model m \\\n> --num-prompts 4",
	} {
		if got := spell(pasted + body); got != want || !strings.Contains(got, "“b” –c") {
			t.Errorf("%s\n got %s\nwant %s", pasted, got, want)
		}
	}
}

func TestAServerGetsWhatIsExportedAndNoFurtherKey(t *testing.T) {
	const script = "set -ea; A=1; B=2; set +a; C=3; export -n B; vllm serve m --api-key one two & vllm bench serve"
	server := adoptedPlan(t, script).Provisions[0].Process
	if len(server.Env) != 1 || server.Env["A"].Reveal() != "1" || server.Command[3].Reveal() != "--host" {
		t.Error(server.Env, server.Command)
	}
}

func TestALuaScriptKeepsItsArguments(t *testing.T) {
	got := string(adoptScript(t, "wrk -s a.lua http://localhost/a -- 16")[0].files["main.hcl"])
	if !strings.Contains(got, `"${target.url}/a"`) || !strings.Contains(got, `"--", "16"`) {
		t.Error(got)
	}
}

func TestJSONMayEscapeACharacterAsAPair(t *testing.T) {
	p := adoptedPlan(t, `[{"test_name": "a", "qps_list": [1], "client_parameters": {"model": "m", "num_prompts": 1},
		"server_parameters": {"model": "m", "x": "'\ud83d\ude00\\ud83d'"}}]`)
	if got := p.Provisions[0].Process.Command[4].Reveal(); got != `😀\ud83d` {
		t.Error(got)
	}
}
