package alias

import "testing"

func checkPairs(t *testing.T, same func(a, b string) bool, pairs map[[2]string]bool) {
	t.Helper()
	for pair, want := range pairs {
		if same(pair[0], pair[1]) != want || same(pair[1], pair[0]) != want {
			t.Errorf("%q and %q: want %v", pair[0], pair[1], want)
		}
	}
}

func TestProcessorsAreToldFromCards(t *testing.T) {
	for device, want := range map[string]bool{
		"CPU": true, "AMD EPYC": true, "Intel(R) Xeon(R) CPU E5-2690 v4": true, "Intel(R) Core(TM) i7-9700K": true,
		"Graviton3":  true,
		"Cortex-A76": true, "AMD Ryzen 7 7840U w/ Radeon 780M Graphics": true, "NVIDIA Grace CPU": true,
		"": false, "H100": false, "AMD Instinct MI300X": false, "8xH100 + EPYC 9654": false,
		"Intel Data Center GPU Max": false, "Xeon with an RTX 4090": false,
	} {
		if IsCPU(device) != want {
			t.Errorf("%q: want %v", device, want)
		}
	}
}

func TestAShortenedDeviceIsTheSame(t *testing.T) {
	checkPairs(t, SameDevice, map[[2]string]bool{
		{"H100", "NVIDIA H100"}: true, {"cpu", "AMD EPYC 7B13"}: true,
		{"Intel Xeon 8481C", "Intel(R) Xeon(R) Platinum 8481C CPU @ 2.70GHz"}: true,
		{"H100", "A100"}: false, {"EPYC 9B13", "AMD EPYC 7B13"}: false, {"AMD EPYC", "Intel Xeon"}: false,
		{"cpu", "GPU"}: false,
	})
}

func TestAModelIsRelatedToItsFiles(t *testing.T) {
	checkPairs(t, RelatedModels, map[[2]string]bool{
		{"meta-llama/Llama-3-8B", "models/llama3-8b-q8_0.gguf"}: true, {"7b", "70b"}: false, {"7b", "27b"}: false,
		{"Llama-3-8B", "Llama-3.1-8B"}: false,
	})
}

func TestAPrecisionHasOneSpelling(t *testing.T) {
	checkPairs(t, func(a, b string) bool { return Precision(a) == Precision(b) }, map[[2]string]bool{
		{"FP16", "f16"}: true, {"torch.float16", "half"}: true, {"bfloat16", "BF16"}: true, {"bf16", "f16"}: false,
		{"fp8", "int8"}: false,
	})
}
