package process

import "time"

// The helper's pipes. It reads a launch and then any stops from ordersFD, and writes a started
// and then an ended to reportsFD. They are in gob, which keeps strings that are not UTF-8.
const (
	ordersFD = 3 + iota
	reportsFD
	outputFD
)

// launch travels by pipe because other users can read a command line.
type launch struct {
	Command, Env []string
	Dir          string
	OneShot      bool // the tree ends with the command, even if that succeeds
}

type stop struct{ Grace time.Duration }

type started struct {
	Failure string // why the command could not be executed
}

type ended struct {
	Failure  string // how the command ended, unless with status 0
	Leftover string // what could not be ended or removed
	CPU      time.Duration
}
