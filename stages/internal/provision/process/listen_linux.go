package process

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// Listens reports whether the tree listens on a TCP port, and no other process could take a
// connection made to that port over loopback. The error says that this cannot be told, as when
// a process of the tree has become another user.
func (t *Tree) Listens(port int) (bool, error) {
	others, err := listeningOn(port)
	if len(others) == 0 {
		return false, err
	}
	owned := false
	var hidden error
	for _, pid := range t.PIDs() {
		files, err := openFiles(pid)
		if errors.Is(err, fs.ErrPermission) {
			hidden = fmt.Errorf("cannot tell who listens on port %d: %w", port, err)
		}
		for _, file := range files {
			if _, ok := others[file]; ok {
				owned = true
				delete(others, file)
			}
		}
	}
	for _, takesLoopback := range others {
		owned = owned && !takesLoopback
	}
	if owned {
		return true, nil
	}
	return false, hidden
}

// listeningOn gives the sockets that listen on a port, as readListeners does.
func listeningOn(port int) (map[string]bool, error) { return listeningIn("/proc/net", port) }

// listeningIn does so for the network namespace whose tables are in dir.
func listeningIn(dir string, port int) (map[string]bool, error) {
	sockets := map[string]bool{}
	for _, table := range []string{"/tcp", "/tcp6"} {
		err := readListeners(dir+table, port, sockets)
		if err != nil && (table == "/tcp" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
	}
	return sockets, nil
}

// loopbackOrAny has ::1, 127.0.0.1 in both families, and the wildcards, as a little-endian kernel prints them.
var loopbackOrAny = map[string]bool{
	"00000000":                         true,
	"0100007F":                         true,
	"00000000000000000000000000000000": true,
	"00000000000000000000000001000000": true,
	"0000000000000000FFFF00000100007F": true,
}

// readListeners adds the sockets that listen on port, named as in /proc/PID/fd, with whether each
// takes loopback. It streams, because a load test leaves the table very long.
func readListeners(table string, port int, sockets map[string]bool) error {
	file, err := os.Open(table)
	if err != nil {
		return err
	}
	defer file.Close()
	const local, state, inode, listening = 1, 3, 9, "0A"
	suffix := fmt.Sprintf(":%04X", port)
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) <= inode || fields[state] != listening {
			continue
		}
		if address, ok := strings.CutSuffix(fields[local], suffix); ok {
			sockets["socket:["+fields[inode]+"]"] = loopbackOrAny[address]
		}
	}
	return lines.Err()
}

func openFiles(pid int) (files []string, err error) {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		file, linkErr := os.Readlink(dir + entry.Name())
		if errors.Is(linkErr, fs.ErrPermission) {
			return nil, linkErr
		}
		files = append(files, file)
	}
	return files, err
}
