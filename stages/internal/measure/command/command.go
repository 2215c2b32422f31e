// Package command runs another benchmark tool as a cell's load, and reads what it reports.
package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision"
)

// Run runs the cell's command against the target's URL to its end, with its output to the named log,
// and gives its figures.
func Run(
	ctx context.Context, pool *provision.Pool, cell *plan.Cell, targetURL string, seed int, logName string,
) (figures []record.Reported, err error) {
	scratch, err := os.MkdirTemp("", "assay-result-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	// The tool runs in another folder than this process.
	output, err := filepath.Abs(filepath.Join(scratch, "result.json"))
	if err != nil {
		return nil, err
	}

	writesFile := false
	expand := func(text string) string {
		writesFile = writesFile || strings.Contains(text, plan.OutputFile)
		return strings.NewReplacer(plan.OutputFile, output, plan.TargetURL, targetURL, plan.SelfSeed,
			strconv.Itoa(seed)).Replace(pool.Expand(text))
	}
	arguments, env := provision.RevealAll(cell.Request.Command.Command,
		expand), provision.Reveal(cell.Request.Command.Env, expand)
	sendVersionOnce(cell.Request.Tool, arguments)

	log, err := pool.OpenLog(logName)
	if err != nil {
		return nil, err
	}
	// The launcher bounds what it writes.
	var printed bytes.Buffer
	both := struct {
		io.Writer
		io.Closer
	}{io.MultiWriter(log, &printed), log}
	err = pool.RunTool(ctx, cell, arguments, env, both, func() (err error) {
		if writesFile {
			figures, err = readWritten(scratch)
		} else {
			figures, err = artifacts.ReadResult(printed.Bytes())
			if err != nil {
				err = fmt.Errorf("cannot read a result in what it printed: %w", err)
			}
		}
		if err == nil && cell.Request.Tool != "" && figures[0].Tool != cell.Request.Tool {
			err = fmt.Errorf("its result is that of %s, and the request's tool is %s", figures[0].Tool,
				cell.Request.Tool)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return figures, nil
}

// readWritten finds the one result in the folder of the output file. Some tools make that path a folder of many files.
func readWritten(scratch string) (figures []record.Reported, err error) {
	// AIPerf repeats each phase's part of its result in a folder below it, so the result is the one nearest the top.
	source, depth := "", 0
	var rival error
	whyNone := errors.New("it wrote nothing to self.output")
	err = filepath.WalkDir(scratch, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasPrefix(filepath.Ext(path), ".json") {
			return err
		}
		found, err := readFile(path)
		level := strings.Count(path, string(filepath.Separator))
		switch {
		case figures != nil && level > depth:
		case err != nil:
			whyNone = fmt.Errorf("cannot read a result in the %s that it wrote: %w", entry.Name(), err)
		case figures != nil && level == depth:
			rival = fmt.Errorf("it wrote results to both %s and %s, and a trial takes one", source, entry.Name())
		default:
			figures, source, depth, rival = found, entry.Name(), level, nil
		}
		return nil
	})
	if err == nil && figures == nil {
		err = whyNone
	}
	return figures, cmp.Or(err, rival)
}

func readFile(path string) ([]record.Reported, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, artifacts.ResultLimit+1))
	if err != nil {
		return nil, err
	}
	return artifacts.ReadResult(content)
}

// sendVersionOnce takes a final /v1 off the base URL of a client that would add its own.
func sendVersionOnce(tool string, arguments []string) {
	base := slices.Index(arguments, "--base-url") + 1
	if tool != "vllm" && tool != "sglang" || base == 0 || base == len(arguments) {
		return
	}
	path := plan.APIPaths[plan.APICompletions]
	for i, argument := range arguments {
		if given, joined := strings.CutPrefix(argument, "--endpoint="); joined {
			path = given
		} else if i > 0 && arguments[i-1] == "--endpoint" {
			path = argument
		}
	}
	arguments[base] = plan.Base(arguments[base], path)
}
