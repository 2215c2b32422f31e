package machine

import (
	"runtime"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"assay/internal/record"
)

func TestMachinesAreDescribedFromTheirFiles(t *testing.T) {
	const xeon = "processor\t: 0\nmodel\t\t: 85\nmodel name\t: Intel(R) Xeon(R)   CPU @ 2.20GHz\n\n"
	arm := func(part string) string {
		return "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: " + part + "\n\n"
	}
	for _, c := range []struct {
		files map[string]string
		want  record.Machine
	}{
		{map[string]string{
			"etc/os-release":            "NAME=Debian\nPRETTY_NAME=\"Debian GNU/Linux 12 (bookworm)\"\n",
			"proc/sys/kernel/osrelease": "6.1.0\n",
			"proc/meminfo":              "MemTotal:        2048 kB\nMemFree: 1 kB\n",
			"proc/cpuinfo":              xeon + xeon,
		}, record.Machine{
			OS: "Debian GNU/Linux 12 (bookworm)", Kernel: "6.1.0", CPU: "Intel(R) Xeon(R) CPU @ 2.20GHz", Cores: 2,
			MemoryBytes: 2 << 20,
		}},
		{map[string]string{
			"usr/lib/os-release": "PRETTY_NAME='Ubuntu'\n",
			"proc/cpuinfo":       arm("0xd85") + arm("0xd87") + arm("0xd85") + arm("0xfff"),
		}, record.Machine{
			OS: "Ubuntu", CPU: "Arm Cortex-A725 + Arm Cortex-X925 + implementer 0x41 part 0xfff", Cores: 4,
		}},
		{nil, record.Machine{OS: runtime.GOOS, CPU: "unknown", Cores: runtime.NumCPU()}},
	} {
		root := fstest.MapFS{}
		for name, text := range c.files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		c.want.Arch = runtime.GOARCH
		if diff := cmp.Diff(c.want, describe(root)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestThisMachineHasCoresAndMemoryAndNoName(t *testing.T) {
	if m := Describe(); m.Cores < runtime.NumCPU() || m.Name != "" ||
		runtime.GOOS == "linux" && (m.MemoryBytes == 0 || m.Kernel == "") {
		t.Errorf("got %+v", m)
	}
}
