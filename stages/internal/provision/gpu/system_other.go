//go:build !linux

package gpu

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// No driver opens here, so no card is ever claimed.

const noFollow = 0

func hasOneName(fs.FileInfo) bool      { return false }
func isRegular(int) bool               { return false }
func lockFile(*os.File) error          { return errors.ErrUnsupported }
func unlockFile(*os.File)              {}
func ownSession() *syscall.SysProcAttr { return nil }
