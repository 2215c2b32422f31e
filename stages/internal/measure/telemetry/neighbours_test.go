package telemetry

import (
	"fmt"
	"testing"
	"testing/fstest"
)

func TestWaitsAreReadFromEitherVersionOfControlGroups(t *testing.T) {
	const pressure = "some avg10=1.00 avg60=0.50 avg300=0.10 total=2500000\nfull avg10=0.00 total=7\n"
	for want, files := range map[string]map[string]string{
		"2.5 3": {
			"proc/pressure/cpu": pressure, "proc/self/cgroup": "0::/ci/job\n",
			"sys/fs/cgroup/ci/job/cpu.max": "max 100000", "sys/fs/cgroup/ci/job/cpu.stat": "throttled_usec 0\n",
			"sys/fs/cgroup/ci/cpu.max":  "50000 100000",
			"sys/fs/cgroup/ci/cpu.stat": "nr_throttled 9\nthrottled_usec 3000000\n",
		},
		"null 4": {
			"proc/self/cgroup": "1:cpu,cpuacct:/\n", "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000",
			"sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
			"sys/fs/cgroup/cpu/cpu.stat":          "throttled_time 4000000000\n",
		},
		"2.5 0":     {"proc/pressure/cpu": pressure, "proc/self/cgroup": "0::/\n"},
		"null null": {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "50000 100000"},
	} {
		root := fstest.MapFS{}
		for name, content := range files {
			root[name] = &fstest.MapFile{Data: []byte(content)}
		}
		var got []any
		for _, sample := range sampleWaits(0, root) {
			got = append(got, map[bool]any{true: sample.Value, false: "null"}[sample.Missing == ""])
		}
		if text := fmt.Sprintf("%v %v", got...); text != want {
			t.Errorf("got %s, want %s", text, want)
		}
	}
}
