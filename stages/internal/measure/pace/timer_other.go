//go:build !linux

package pace

import (
	"context"
	"errors"

	"assay/stages/internal/measure/clock"
)

func newKernelTimer(context.Context, clock.Clock) (Timer, error) { return nil, errors.ErrUnsupported }
