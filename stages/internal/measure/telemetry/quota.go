package telemetry

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// cpuQuota is the number of cores' worth of time that this process's control groups allow, or infinity.
func cpuQuota(root fs.FS) float64 {
	quota, _ := tightestGroup(root)
	return quota
}

func wordsOf(root fs.FS, name ...string) []string {
	text, _ := fs.ReadFile(root, path.Join(name...))
	return strings.Fields(string(text))
}

// tightestGroup gives cpuQuota, and the folder of the group that sets it.
//
// It tries the group and each above it. That also finds a container's own group, which is mounted
// as the top of the hierarchy whatever path the kernel gives for it.
func tightestGroup(root fs.FS) (quota float64, folder string) {
	quota = math.Inf(1)
	try := func(dir string, files ...string) {
		var words []string
		for _, file := range files {
			words = append(words, wordsOf(root, dir, file)...)
		}
		if own := share(words); own < quota {
			quota, folder = own, dir
		}
	}
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) < 3 {
			continue
		}
		controllers := parts[1]
		for group := path.Clean("/" + parts[2]); ; group = path.Dir(group) {
			if controllers == "" {
				try(path.Join("sys/fs/cgroup", group), "cpu.max")
			} else if slices.Contains(strings.Split(controllers, ","), "cpu") {
				try(path.Join("sys/fs/cgroup/cpu", group), "cpu.cfs_quota_us", "cpu.cfs_period_us")
			}
			if group == "/" {
				break
			}
		}
	}
	return quota, folder
}

// share divides a quota by its period. No limit is spelled "max" or -1.
func share(words []string) float64 {
	if len(words) == 2 {
		quota, _ := strconv.ParseInt(words[0], 10, 64)
		period, _ := strconv.ParseInt(words[1], 10, 64)
		if quota > 0 && period > 0 {
			return float64(quota) / float64(period)
		}
	}
	return math.Inf(1)
}
