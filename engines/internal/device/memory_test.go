package device

import (
	"testing"
	"testing/fstest"
)

func TestHostMemoryIsTheLowestLimitAboveTheProcess(t *testing.T) {
	const machine = "MemTotal:    8 kB\nMemFree: 1 kB\n"
	for want, files := range map[int64]map[string]string{
		0:    {},
		8192: {"proc/meminfo": machine},
		5000: {
			"proc/meminfo": machine, "proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/b/memory.max": "max\n",
			"sys/fs/cgroup/a/memory.max": "5000\n",
		},
		4000: {
			"proc/meminfo": machine, "proc/self/cgroup": "5:cpu:/x\n4:memory:/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "4000\n",
		},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := hostMemory(root); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
