package importers

import (
	"fmt"
	"strings"
	"testing"

	"assay/internal/record"
)

// readings spells a field's samples as DEVICE@MILLISECONDS=VALUE.
func readings(r *Result, field string) string {
	var words []string
	for _, s := range r.Samples {
		if value := any(s.Value); s.Field == field {
			if s.Missing != "" {
				value = "(" + s.Missing + ")"
			}
			words = append(words, fmt.Sprintf("%s@%d=%v", s.Device, s.Time/1e6, value))
		}
	}
	return strings.Join(words, " ")
}

func TestLogsOfNvidiaSMI(t *testing.T) {
	const (
		at     = "2026/03/01 10:15:0"
		uuid   = "GPU-11111111-2222-3333-4444-555555555555"
		bursts = at + "0.000, 60\n" + at + "0.003, 70\n" + at + "1.000, 61\n" + at + "1.004, 71\n"
		named  = "clocks_event_reasons.sw_thermal_slowdown, clocks_event_reasons.hw_thermal_slowdown, " +
			"clocks_event_reasons.sw_power_cap\n"
	)
	temperature := Options{Columns: []string{"timestamp", "temperature.gpu"}}
	for name, c := range map[string]struct {
		text        string
		options     Options
		field, want string
	}{
		"by UUID, with no units": {"uuid, index, clocks.sm [MHz]\n" + uuid + ", 3, 900\n", Options{}, record.FieldSMMHz,
			uuid + "@0=900"},
		"markers": {"power.draw [W]\n[N/A]\n[Not Supported]\n9223372036854775794 W\n0.00 W\n1.5 W\n", Options{},
			record.FieldPowerW,
			"GPU 0@0=(nvidia-smi gave N/A) GPU 0@0=(nvidia-smi gave not supported) GPU 0@0=(nvidia-smi gave a number " +
				"that no card reads) GPU 0@0=(nvidia-smi gave a number that no card reads) GPU 0@0=1.5"},
		"an absent column": {"temperature.gpu\n50\n", Options{}, record.FieldSMMHz,
			"GPU 0@0=(the log has no column clocks.sm)"},
		"named reasons": {named + "Active, Not Active, Active\nNot Active, Not Active, Not Active\n", Options{},
			record.FieldClockEvents, "GPU 0@0=36 GPU 0@0=0"},
		"one thermal reason": {"clocks_event_reasons.sw_thermal_slowdown\nNot Active\n", Options{},
			record.FieldClockEvents, "GPU 0@0=(the log lacks sw_thermal_slowdown or hw_thermal_slowdown)"},
		"a header on each row": {
			"timestamp, temperature.gpu\n" + at + "0.000, 50\ntimestamp, temperature.gpu\n" + at + "1.500, 51\n",
			Options{}, record.FieldTempC, "GPU 0@0=50 GPU 0@1500=51",
		},
		"a spreadsheet's": {"Run 1;\n\npower.draw [W];memory.used [MiB];\n11,64;2;\n;;\n", Options{},
			record.FieldPowerW, "GPU 0@0=11.64"},
		"cut in a number": {"timestamp, temperature.gpu\n" + at + "0.000, 50\n" + at + "1.000, 5", Options{},
			record.FieldTempC, "GPU 0@0=50"},
		"cut in a unit": {"index, memory.used [MiB]\n0, 50 MiB\n0, 51 M", Options{}, record.FieldMemoryMiB,
			"GPU 0@0=50"},
		"cut in the time": {"timestamp, temperature.gpu\n" + at + "0.000, 50\n2026/0", Options{},
			record.FieldTempC, "GPU 0@0=50"},
		"no last line end": {"index, memory.used [MiB]\n0, 500 MiB\n0, 2 MiB", Options{}, record.FieldMemoryMiB,
			"GPU 0@0=500 GPU 0@0=2"},
		"named columns": {at + "0.000, 50\n" + at + "2.000, 52\n", temperature, record.FieldTempC,
			"GPU 0@0=50 GPU 0@2000=52"},
		"cards in turn": {bursts, Options{Columns: temperature.Columns, GPUs: 2}, record.FieldTempC,
			"GPU 0@0=60 GPU 1@3=70 GPU 0@1000=61 GPU 1@1004=71"},

		"no header": {at + "0.000, 50, 7 W\n", Options{}, "", "line 1: this looks like a log of nvidia-smi " +
			"with no header, so the meaning of its 3 columns is not recorded; name them in order with --columns"},
		"too few names": {at + "0.000, 50, 7 W\n", temperature, "", "the row has 3 cells, and --columns names 2"},
		"misnamed": {at + "0.000, 7 W\n", temperature, "",
			"line 1: column 2, temperature.gpu, has the unit of something else"},
		"unknown names": {"1, 2\n", Options{Columns: []string{"a", "b"}}, "", "names none"},
		"unnamed cards": {bursts, temperature, "", "--gpus"},
		"only a header": {"timestamp, temperature.gpu\n", Options{}, "", "no readings"},
		"a short row":   {"index, temperature.gpu\n0, 50\n0\n0, 51\n", Options{}, "", "line 3: the row has 1 cells"},
		"an unclear date": {"timestamp, temperature.gpu\n01/03/2026 10:15, 50\n", Options{}, "",
			"line 2: timestamp is not a time"},
	} {
		results, err := Read([]byte(c.text), c.options)
		switch {
		case c.field == "":
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		case err != nil:
			t.Errorf("%s: %v", name, err)
		case readings(results[0], c.field) != c.want:
			t.Errorf("%s: got %s, want %s", name, readings(results[0], c.field), c.want)
		}
	}
}
