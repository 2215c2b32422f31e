//go:build linux && cgo

package sensors

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/engines/internal/ctest"
)

const cardVariable = "SENSORS_TEST_CARD"

// A process can hold only one NVML, so each case runs in a child, which prints a sample.
func TestMain(m *testing.M) {
	uuid := os.Getenv(cardVariable)
	if uuid == "" {
		m.Run()
		return
	}
	card := Open(uuid)
	sample := card.Read()
	card.Close()
	if card.Read().PowerW.Missing == "" || json.NewEncoder(os.Stdout).Encode(sample) != nil {
		os.Exit(1)
	}
}

func TestAReadingIsAValueOrAReason(t *testing.T) {
	double := func(flags ...string) string {
		return ctest.Library(t, "libnvidia-ml.so.1", "testdata/nvml.c", flags...)
	}
	full, broken := double(), filepath.Join(t.TempDir(), "libnvidia-ml.so.1")
	if err := os.WriteFile(broken, []byte("not a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		library, uuid string
		want          Sample
	}{
		"a good card": {full, "GPU-good", Sample{Reading{Value: 71.5}, Reading{Value: 2040}, Reading{Value: 66}}},
		"a poor card": {full, "GPU-poor", Sample{
			Reading{Missing: "nvmlDeviceGetPowerUsage: Not Supported"},
			Reading{Missing: "nvmlDeviceGetClockInfo gave 4294967295, which cannot be a reading"},
			Reading{Value: 40},
		}},
		"an unknown card": {full, "GPU-other", allMissing("nvmlDeviceGetHandleByUUID: Not Found")},
		"missing symbols": {double("-DSPARSE"), "GPU-good", Sample{
			Reading{Value: 71.5}, Reading{Missing: "the driver lacks nvmlDeviceGetClockInfo"}, Reading{Value: 66},
		}},
		"no driver":  {double("-DNO_DRIVER"), "GPU-good", allMissing("nvmlInit: Driver Not Loaded")},
		"no library": {broken, "GPU-good", allMissing("the NVML library, libnvidia-ml.so.1, cannot be loaded")},
	} {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), cardVariable+"="+c.uuid, "LD_LIBRARY_PATH="+filepath.Dir(c.library),
			"GORACE=atexit_sleep_ms=0")
		child.Stderr = t.Output()
		output, err := child.Output()
		var got Sample
		if err == nil {
			err = json.Unmarshal(output, &got)
		}
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}
