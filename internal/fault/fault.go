// Package fault marks the errors that the user's input caused,
// so that the command line can give them their own exit code.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
)

type badInput struct{ error }

func (b badInput) Unwrap() error { return b.error }

// BadInputf formats an error, as fmt.Errorf does, that only a change to the input can mend.
func BadInputf(format string, args ...any) error {
	return badInput{fmt.Errorf(format, args...)}
}

// IsBadInput reports whether err, or an error that it wraps, came from BadInputf.
func IsBadInput(err error) bool {
	return errors.As(err, new(badInput))
}

// WithoutPath drops the path from a file's error, for a message that names the file itself.
func WithoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
