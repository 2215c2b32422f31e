package telemetry

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestCoresAreReadWithoutCountingGuestsTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		text := "cpu  1 2 3 4 5 6 7 8 9 10\n"
		var want []core
		for id := 0; id < 300; id += 1 + random.IntN(100) { // some are offline
			var c [10]uint64
			for i := range c {
				c[i] = random.Uint64N(1 << 40)
			}
			text += fmt.Sprintf("cpu%d %s\n", id, strings.Trim(fmt.Sprint(c), "[]"))
			want = append(want,
				core{
					fmt.Sprint("cpu", id), c[0] + c[1] + c[2] + c[5] + c[6] + c[7], c[3] + c[4],
					c[0] + c[1] + c[2], c[7],
				})
		}
		text += "intr" + strings.Repeat(" 0", 10_000) + "\n"
		if got, err := parseCores(bufio.NewReader(strings.NewReader(text))); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestCoresThatAreNotCountedAreNotIdle(t *testing.T) {
	for _, text := range []string{"", "cpu0 0 0 0 0 0 0 0 0 0 0\n", "cpu0 1 2 3\n", "cpu0 1 2 3 4 5 6 7 x\n"} {
		if got, err := parseCores(bufio.NewReader(strings.NewReader(text))); err == nil {
			t.Errorf("%q gave %v", text, got)
		}
	}
}

func TestTheTightestQuotaCounts(t *testing.T) {
	for name, c := range map[string]struct {
		groups string
		files  map[string]string
		want   float64
	}{
		"none": {"0::/\n", map[string]string{"cpu.max": "max 100000\n"}, math.Inf(1)},
		"a parent's": {"0::/a/b\n",
			map[string]string{"a/cpu.max": "50000 100000\n", "a/b/cpu.max": "200000 100000\n"}, 0.5},
		"outside": {"0::/../x\n", map[string]string{"cpu.max": "300000 100000\n"}, 3},
		"version 1": {"3:cpuset:/\n2:cpu,cpuacct:/docker/1\n",
			map[string]string{"cpu/cpu.cfs_quota_us": "150000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1.5},
		"1, no limit": {"2:cpu:/\n",
			map[string]string{"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, math.Inf(1)},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups)}}
		for file, text := range c.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := cpuQuota(root); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
