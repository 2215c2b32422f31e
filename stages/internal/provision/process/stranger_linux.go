package process

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// Serving finds the processes that listen on a TCP port, and gives them again with all their descendants.
// It finds none where it may not look, as with another user's.
func Serving(port int) (listeners, all []int) {
	sockets, _ := listeningOn(port)
	if len(sockets) == 0 {
		return nil, nil
	}
	isListening := func(file string) bool {
		_, found := sockets[file]
		return found
	}
	children, _ := survey(0)
	var found []member
	for _, siblings := range children {
		for _, m := range siblings {
			// systemd may hold the socket for a service, and every other service descends from it too.
			if files, _ := openFiles(m.pid); slices.ContainsFunc(files, isListening) && !isSystemd(m.pid) {
				found = append(found, m)
				listeners = append(listeners, m.pid)
			}
		}
	}
	for _, m := range descendants(children, found) {
		all = append(all, m.pid)
	}
	return listeners, all
}

// CPUTimeOf sums the processor time of those of the processes that are alive, and of the children that they reaped.
func CPUTimeOf(pids []int) (total time.Duration) {
	for _, pid := range pids {
		if m, ok := readMember(pid); ok {
			total += m.own + m.reaped
		}
	}
	return total
}

func isSystemd(pid int) bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return string(name) == "systemd\n"
}

// Environment gives the variables that a process was started with. It gives none if they cannot be read, or if the
// process is in another container, where paths and devices have other meanings.
func Environment(pid int) map[string]string {
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	if theirs, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid)); theirs != ours {
		return nil
	}
	entries, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	env := map[string]string{}
	for entry := range strings.SplitSeq(string(entries), "\x00") {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}
