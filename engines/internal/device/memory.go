package device

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
)

var memTotal = regexp.MustCompile(`MemTotal:\s*(\d+) kB`)

// HostMemory is the bytes of the machine, or of the process's control group if that has fewer.
// It is 0 where it is not known.
func HostMemory() int64 { return hostMemory(os.DirFS("/")) }

func hostMemory(root fs.FS) int64 {
	read := func(name string) string {
		text, _ := fs.ReadFile(root, name)
		return strings.TrimSpace(string(text))
	}
	total := memTotal.FindStringSubmatch(read("proc/meminfo"))
	if total == nil {
		return 0
	}
	bytes, _ := strconv.ParseInt(total[1], 10, 64)
	bytes *= 1024
	for line := range strings.SplitSeq(read("proc/self/cgroup"), "\n") {
		_, rest, _ := strings.Cut(line, ":")
		controller, group, _ := strings.Cut(rest, ":")
		file := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for group, above := path.Clean("/"+group), ""; file != "" &&
			group != above; group, above = path.Dir(group), group {
			if limit, err := strconv.ParseInt(read(path.Join("sys/fs/cgroup", controller, group, file)), 10,
				64); err == nil {
				bytes = min(bytes, limit)
			}
		}
	}
	return bytes
}
