package importers

import (
	"errors"
	"regexp"
)

// Crash is the error for the log of a tool that did not finish, which is no mistake of whoever imports it.
type Crash struct {
	error
	// Finished are the whole results in the same log.
	Finished []*Result
}

// cutShortAt is the error for a result whose end is missing.
func cutShortAt(line int, message string, finished []*Result) error {
	return &Crash{errorAt(line, "%s", message), finished}
}

var (
	errEmpty    = &Crash{error: errors.New("it is empty")}
	errNoResult = &Crash{error: errors.New("it is the log of a run that failed, and holds no whole result")}

	// failureSign matches what shells, Python, llama.cpp and wrk print as a run fails.
	// A line of JSON may only quote it.
	failureSign = regexp.MustCompile(`(?im)^[^{\["\n]*(traceback \(most recent|error:|exception:|segmentation fault` +
		`|core dumped|\bkilled\b|\baborted\b|out of memory|failed to |unable to (connect|resolve)|ggml_assert)`)
	// startSign matches what llama-bench and the Python clients print first, which is all that a killed one leaves.
	startSign = regexp.MustCompile(
		`(?m)^(ggml_\w+: |load_backend: |\| *model .*t/s *\|$|(benchmark_args=)?Namespace\()`)
)

// asCrash recognises a failed run by the signs in its log, if the log's fault is only that it holds no result.
func asCrash(err error, text string) error {
	if errors.Is(err, errUnknown) && (failureSign.MatchString(text) || startSign.MatchString(text)) {
		return errNoResult
	}
	return err
}
