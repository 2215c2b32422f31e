//go:build !linux || !cgo

package gpu

import "errors"

func loadLibrary() (library, error) {
	return nil, errors.New("this build cannot read GPUs: that needs Linux and cgo")
}
