// Package machine describes the computer that this process runs on.
package machine

import (
	"bufio"
	"cmp"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"assay/internal/record"
)

// Describe gives the system, processor and memory of the whole host. It leaves the name, the roles and
// the GPUs to the caller, and holds nothing that identifies the machine, since runs are published.
func Describe() record.Machine { return describe(os.DirFS("/")) }

// Loopback is equal for processes to which 127.0.0.1 means the same. It identifies the machine, and must not be stored.
func Loopback() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/net")
	return string(boot) + namespace
}

func describe(root fs.FS) record.Machine {
	release := readPairs(root, "etc/os-release", "=")
	if len(release) == 0 {
		release = readPairs(root, "usr/lib/os-release", "=")
	}
	kernel, _ := fs.ReadFile(root, "proc/sys/kernel/osrelease")
	cpus := readPairs(root, "proc/cpuinfo", ":")
	memory := first(readPairs(root, "proc/meminfo", ":")["MemTotal"])
	memoryKiB, _ := strconv.ParseInt(strings.TrimSuffix(memory, " kB"), 10, 64)
	return record.Machine{
		OS:          cmp.Or(strings.Trim(first(release["PRETTY_NAME"]), `"'`), runtime.GOOS),
		Kernel:      strings.TrimSpace(string(kernel)),
		Arch:        runtime.GOARCH,
		CPU:         cpuModel(cpus),
		Cores:       cmp.Or(len(cpus["processor"]), runtime.NumCPU()),
		MemoryBytes: memoryKiB << 10,
	}
}

// armCores names the cores that GPU servers have, by implementer and part. An arm64 kernel prints only the numbers.
var armCores = map[string]string{
	"0x41 0xd0c": "Arm Neoverse N1",
	"0x41 0xd40": "Arm Neoverse V1",
	"0x41 0xd49": "Arm Neoverse N2",
	"0x41 0xd4f": "Arm Neoverse V2",
	"0x41 0xd85": "Arm Cortex-X925",
	"0x41 0xd87": "Arm Cortex-A725",
}

// cpuModel names each kind of core once.
func cpuModel(cpus map[string][]string) string {
	var models []string
	if makers, parts := cpus["CPU implementer"], cpus["CPU part"]; len(parts) > 0 && len(makers) == len(parts) {
		for i, part := range parts {
			models = append(models, cmp.Or(armCores[makers[i]+" "+part], "implementer "+makers[i]+" part "+part))
		}
	} else {
		for _, name := range cpus["model name"] {
			models = append(models, strings.Join(strings.Fields(name), " "))
		}
	}
	slices.Sort(models)
	return cmp.Or(strings.Join(slices.Compact(models), " + "), "unknown")
}

// readPairs gives every value of each key in a file of "key separator value" lines,
// and nothing if there is no such file.
func readPairs(root fs.FS, name, separator string) map[string][]string {
	file, err := root.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	pairs := map[string][]string{}
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if key, value, ok := strings.Cut(lines.Text(), separator); ok {
			key = strings.TrimSpace(key)
			pairs[key] = append(pairs[key], strings.TrimSpace(value))
		}
	}
	return pairs
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}
