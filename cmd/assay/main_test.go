package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The tests run assay as users do: as a program in PATH, which is this test binary under another name.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"assay": main, "mock": mockMain})
}

// isolated keeps a test's runs away from the machine's own GPUs and reservations.
func isolated(dir string) []string {
	return []string{
		"CUDA_VISIBLE_DEVICES=", "ASSAY_STATE_DIR=" + filepath.Join(dir, ".state"), "GORACE=atexit_sleep_ms=0",
	}
}

// skipIfShort spares the race detector a slow test whose goroutines other tests start too.
func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and runs nothing at once that other tests do not")
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireUniqueNames: true, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, isolated(env.WorkDir)...)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE PROGRAM ARGUMENT...
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := exitCode(ts.Exec(args[1], args[2:]...)); fmt.Sprint(got) != args[0] {
					ts.Fatalf("exit code %d, want %s", got, args[0])
				}
			},
		},
	})
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func TestAnInterruptedCheckIsNotAFailedOne(t *testing.T) {
	t.Parallel()
	if code := exitCodeFor(
		failure{errors.Join(errors.New("a kernel was not checked"), errInterrupted)}); code != exitInterrupted {
		t.Errorf("exit code %d", code)
	}
}
