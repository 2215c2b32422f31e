package importers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"assay/internal/metric"
	"assay/internal/printout"
)

// llamaSettings are those that are stored. The first name is the JSON's, and the second the Markdown table's.
var llamaSettings = [][2]string{
	{"backends", "backend"}, {"n_gpu_layers", "ngl"}, {"n_cpu_moe", "ncmoe"}, {"n_threads", "threads"}, {"n_batch"},
	{"n_ubatch"},
	{"type_k"}, {"type_v"}, {"flash_attn", "fa"}, {"split_mode", "sm"}, {"main_gpu"}, {"no_kv_offload", "nkvo"},
	{"tensor_split", "ts"}, {"devices", "dev"}, {"use_mmap", "mmap"}, {"driver"},
}

var (
	llamaOutcome   = regexp.MustCompile(`^(test_time|test|t/s|(avg|stddev)_(ns|ts))$`)
	llamaPrecision = regexp.MustCompile(`\b((?:I|T)?Q\d\w*|B?F16|F32|MXFP4|NVFP4)(?: - (S|M|L)[a-z]+)?`)
)

// llamaResult reads one test, given its fields under the JSON's names or the table's.
func llamaResult(line int, fields map[string]string) *Result {
	r := newResult(LlamaBench, line)
	number := func(name string) float64 {
		value, err := parseDecimal(fields[name])
		if err != nil {
			r.fail("%s %v", name, err)
		}
		return value
	}
	prompt, generated := number("n_prompt"), number("n_gen")
	name := metric.LlamaBoth
	if generated == 0 {
		name = metric.LlamaPrompt
	} else if prompt == 0 {
		name = metric.LlamaGeneration
	}
	r.add(name, "avg_ts", number("avg_ts"))
	if deviation := number("stddev_ts"); deviation == 0 {
		r.lack(metric.Deviation(name), "stddev_ts", "llama-bench gave 0, as it does for a single repetition")
	} else {
		r.add(metric.Deviation(name), "stddev_ts", deviation)
	}

	r.Setup["timed_at"] = "server"
	r.Setup["input_tokens"], r.Setup["output_tokens"] = prompt, generated
	if depth, err := parseDecimal(fields["n_depth"]); err == nil || fields["n_depth"] == "" {
		r.Setup["n_depth"] = depth
	}
	model := cmp.Or(fields["model_type"], fields["model"])
	r.stateText("model", model)
	if model == "" {
		r.fail("the test names no model")
	}
	if match := llamaPrecision.FindStringSubmatch(model); match != nil {
		r.stateText("precision", strings.ToLower(strings.TrimSuffix(match[1]+"_"+match[2], "_")))
	}
	r.stateText("version", fields["build_commit"])
	// A build for GPUs names the cards that it finds, even if it puts no layer on them.
	if backend := cmp.Or(fields["backends"], fields["backend"]); backend == "CPU" || backend == "BLAS" {
		r.Setup["device"] = "cpu"
	} else if fields["n_gpu_layers"] != "0" {
		r.stateText("device", fields["gpu_info"])
	}
	for _, names := range llamaSettings {
		r.stateSetting(names[0], plainSetting(cmp.Or(fields[names[0]], fields[names[1]])))
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if value := plainSetting(fields[name]); !llamaOutcome.MatchString(name) && value != "" {
			r.keepPrivate(name, value)
		}
	}
	return r
}

// plainSetting spells a value alike whichever format it came in.
func plainSetting(value string) string {
	if number, err := parseDecimal(value); err == nil {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return cmp.Or(map[string]string{"true": "1", "false": "0"}[value], value)
}

func namedCells(header, cells []string) map[string]string {
	fields := map[string]string{}
	for i, name := range header {
		if name != "" {
			fields[name] = cells[i]
		}
	}
	return fields
}

func readLlamaCSV(text string) (results []*Result, err error) {
	var header []string
	var comma byte
	for number, line := range printout.Lines(text) {
		if titles := strings.ToLower(line); strings.Contains(titles, "avg_ts") {
			if cells := splitRow(titles, separator(line)); slices.Contains(cells, "avg_ts") &&
				slices.Contains(cells, "n_gen") {
				header, comma = cells, separator(line)
				continue
			}
		}
		if header == nil || isBlankRow(line) {
			continue
		}
		cells, fits := fitRow(splitRow(line, comma), len(header))
		switch {
		case fits && strings.Count(line, `"`)%2 == 1:
			return nil, cutShortAt(number, "the row is cut short", results)
		case fits && len(results) == MaxResults:
			return nil, errTooMany
		case fits:
			results = append(results, llamaResult(number, namedCells(header, cells)))
		case strings.HasPrefix(line, `"`) || len(cells) > len(header)/2: // any other line is its standard error
			return nil, errorAt(number, "the row has %d cells, and the header %d", len(cells), len(header))
		}
	}
	if header != nil && len(results) == 0 {
		return nil, &Crash{error: errors.New("it has llama-bench's header and no test")}
	}
	return results, nil
}

var (
	llamaTest = regexp.MustCompile(`^(?:pp ?(\d+))?\+?(?:tg ?(\d+))?(?: @ d(\d+))?$`)
	// The second form of ± is what a Windows console makes of it. %F1 is its byte in DOS.
	llamaSpeed = regexp.MustCompile(`^([0-9.,]+) *(?:±|┬▒|%F1|Â±|\+/?-|\?+|\x{FFFD}+) *([0-9.,]+)$`)
	llamaBuild = regexp.MustCompile(`^build: ([0-9a-f]+) \(\d+\)$`)
	// Each back end announces its cards in its own way.
	// The groups are a card's number and name, and perhaps its driver.
	llamaCards = []*regexp.Regexp{
		regexp.MustCompile(`^Device (\d+): ([^,]+), (?:compute capability|gfx)`), // CUDA and ROCm
		regexp.MustCompile(`^(?:ggml_vulkan: |Vulkan)(\d+)(?: =|:) (.+?)(?: \(([^()]+)\))? \| uma:`),
		regexp.MustCompile(`\| *(\d+)\| *\[(?:level_zero|opencl):gpu:\d+\]\| *([A-Za-z][^|]*)\|`), // SYCL
		regexp.MustCompile(`^ggml_metal_\w*init: GPU name:() +(.+)$`),
	}
)

// llamaDevices gathers the cards that are announced for a table: above its header or, by older builds, below.
type llamaDevices struct {
	ids, names, drivers []string
	used                bool // by a row, so that any further card is of the next table
}

func (d *llamaDevices) take(line string) {
	for backend, pattern := range llamaCards {
		card := pattern.FindStringSubmatch(line)
		if card == nil {
			continue
		}
		id := fmt.Sprint(backend, "/", card[1])
		if d.used || slices.Contains(d.ids, id) {
			*d = llamaDevices{}
		}
		d.ids = append(d.ids, id)
		d.names = append(d.names, card[2])
		if len(card) > 3 && card[3] != "" {
			d.drivers = append(d.drivers, card[3])
		}
	}
}

// readLlamaTables reads the Markdown that llama-bench prints by default,
// with the cards named before it and the build after.
func readLlamaTables(text string) (results []*Result, err error) {
	if !strings.Contains(text, "t/s") {
		return nil, nil
	}
	var header []string
	var devices llamaDevices
	unversioned := 0
	for number, line := range printout.Lines(text) {
		if build := llamaBuild.FindStringSubmatch(line); build != nil {
			for _, result := range results[unversioned:] {
				result.stateText("version", build[1])
			}
			header, unversioned = nil, len(results)
		}
		devices.take(line)
		if !strings.HasPrefix(line, "|") || strings.Trim(line, "|-: ") == "" {
			continue
		}
		cells := splitRow(strings.Trim(line, "|"), '|')
		switch {
		case slices.Contains(cells, "t/s") && slices.Contains(cells, "test") && slices.Contains(cells, "model"):
			header, unversioned = cells, len(results)
			if devices.used {
				devices = llamaDevices{}
			}
		case header == nil:
		case len(results) == MaxResults:
			return nil, errTooMany
		case len(cells) == len(header) && !strings.HasSuffix(line, "|"):
			return nil, cutShortAt(number, "the row is cut short", results)
		case len(cells) == len(header):
			results = append(results, llamaRow(number, namedCells(header, cells), devices))
			devices.used = true
		case slices.ContainsFunc(cells, llamaSpeed.MatchString):
			return nil, errorAt(number, "the row has %d cells, and the header %d", len(cells), len(header))
		default:
			header = nil // a table of something else
		}
	}
	return results, nil
}

func llamaRow(line int, fields map[string]string, devices llamaDevices) *Result {
	test, speed := llamaTest.FindStringSubmatch(fields["test"]), llamaSpeed.FindStringSubmatch(fields["t/s"])
	if test == nil || test[1]+test[2] == "" || speed == nil {
		r := newResult(LlamaBench, line)
		r.fail("the row needs a test such as pp512 or tg128, and a speed such as 131.42 ± 0.59")
		return r
	}
	maps.Copy(fields, map[string]string{
		"n_prompt": cmp.Or(test[1], "0"), "n_gen": cmp.Or(test[2], "0"), "n_depth": cmp.Or(test[3], "0"),
		"avg_ts": speed[1], "stddev_ts": speed[2], "n_gpu_layers": fields["ngl"],
		"gpu_info": strings.Join(devices.names, ", "), "driver": strings.Join(devices.drivers, ", "),
	})
	return llamaResult(line, fields)
}
