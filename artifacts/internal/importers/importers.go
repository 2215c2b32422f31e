// Package importers reads the result files of other benchmark tools, which it recognises by content.
//
// A reader takes only the fields that it names, and no error quotes a file's text, because such
// files carry API keys, headers and addresses with passwords.
package importers

import (
	"cmp"
	"errors"
	"fmt"
)

// The limits of what is read.
const (
	MaxBytes   = 256 << 20
	MaxResults = 2000
	MaxSamples = 2_000_000
)

// The tools, as plan.Tools spells them.
const (
	VLLM       = "vllm"
	SGLang     = "sglang"
	AIPerf     = "aiperf"
	GuideLLM   = "guidellm"
	LlamaBench = "llama-bench"
	Wrk        = "wrk"
	Wrk2       = "wrk2"
	NvidiaSMI  = "nvidia-smi"
)

// Options tell what a log of nvidia-smi or a table may not.
type Options struct {
	// Columns are those of a log with no header, as --query-gpu spells them.
	Columns []string
	// GPUs is how many cards take turns in a log that does not name them.
	GPUs int
	// Tool is the client whose figures a table holds, if that is known.
	Tool string
}

// ErrTooLarge is the error for content beyond MaxBytes.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB", MaxBytes>>20)

var errTooMany = fmt.Errorf("it holds more than %d results", MaxResults)

// Read gives the results in a file's content: at least one, or an error, which may be a Crash.
func Read(content []byte, options Options) ([]*Result, error) {
	if len(content) > MaxBytes {
		return nil, ErrTooLarge
	}
	text, err := decode(content)
	if err != nil {
		return nil, err
	}
	// Each reader gives nothing and no error for a text that is not its own.
	for _, read := range []func(string) ([]*Result, error){
		readWrk, readLlamaTables, readLlamaCSV,
		func(text string) ([]*Result, error) { return readSMI(text, options) },
		readJSONOrSummaries,
		func(text string) ([]*Result, error) { return readTables(text, options) },
	} {
		results, err := read(text)
		if crash, is := errors.AsType[*Crash](err); is {
			return nil, cmp.Or(firstFault(crash.Finished), err)
		}
		if err != nil {
			return nil, err
		}
		if err := firstFault(results); err != nil {
			return nil, err
		}
		if len(results) > 0 {
			return results, nil
		}
	}
	return nil, asCrash(otherText(text), text)
}

func firstFault(results []*Result) error {
	if len(results) > MaxResults {
		return errTooMany
	}
	for _, result := range results {
		if result.err != nil {
			return atLine(result.Line, result.err)
		}
	}
	return nil
}

type lineError struct {
	line int
	error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.error) }
func (e lineError) Unwrap() error { return e.error }

// atLine places an error that has no place yet.
func atLine(line int, err error) error {
	if errors.As(err, new(lineError)) {
		return err
	}
	return lineError{line, err}
}

func errorAt(line int, format string, args ...any) error {
	return lineError{line, fmt.Errorf(format, args...)}
}
