// Package jinja renders chat templates as transformers does. A template is a stranger's program: it can reach no file,
// and is stopped if it takes too much time, memory or stack.
package jinja

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/ardanlabs/jinja"
	"github.com/tidwall/gjson"
)

const (
	maxSourceBytes = 128 << 10 // the parser recurses, so this bounds its stack
	maxOutputBytes = 64 << 20
	maxHeapGrowth  = 1 << 30
	maxStackFrames = 2000
	maxRange       = 100_000 // as in Jinja's sandbox
)

// Template is safe for concurrent use.
type Template struct{ compiled *jinja.Template }

// Compile parses a template.
func Compile(source string) (_ *Template, err error) {
	defer explain(&err)
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("it is longer than %d KiB", maxSourceBytes>>10)
	}
	if found := unsupported.FindString(source); found != "" {
		return nil, fmt.Errorf("%q is not supported", found)
	}
	compiled, err := jinja.Compile(rewrite(source))
	return &Template{compiled}, err
}

// Render runs the template with the members of a JSON object as its variables.
func (t *Template) Render(variables []byte, timeout time.Duration) (output string, err error) {
	defer explain(&err)
	values := fromJSON(gjson.ParseBytes(variables)).AsDict().Data
	for name, function := range functions {
		values[name] = jinja.NewCallable(name, function)
	}
	values["_check_limits"] = jinja.NewCallable("_check_limits", limits(timeout))
	output, err = t.compiled.RenderValues(values)
	if len(output) > maxOutputBytes {
		return "", fmt.Errorf("it wrote more than %d MiB", maxOutputBytes>>20)
	}
	return output, err
}

// explain, deferred, names the template as the cause of an error or a panic.
func explain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if *err != nil {
		*err = fmt.Errorf("the model's chat template failed: %w", *err)
	}
}

// limits makes the check that begins every pass of a loop and every call of a macro.
// It panics, since the library drops some errors.
func limits(timeout time.Duration) function {
	deadline, maxHeap := time.Now().Add(timeout), heapBytes()+maxHeapGrowth
	return func([]jinja.Value, map[string]jinja.Value) (jinja.Value, error) {
		switch {
		case !time.Now().Before(deadline):
			panic(fmt.Errorf("it ran for longer than %v", timeout))
		case heapBytes() > maxHeap:
			panic(fmt.Errorf("it took more than %d MiB of memory", maxHeapGrowth>>20))
		case runtime.Callers(maxStackFrames, make([]uintptr, 1)) > 0:
			panic(errors.New("its macros are nested too deeply"))
		}
		return jinja.Undefined(), nil
	}
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
