//go:build !linux

package telemetry

import (
	"errors"
	"runtime"
	"time"
)

func allowedCores([]int) int { return runtime.NumCPU() }

func ownCPUTime() (time.Duration, error) { return 0, errors.ErrUnsupported }
