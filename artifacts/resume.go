package artifacts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"assay/artifacts/internal/durable"
	"assay/artifacts/internal/judge"
	"assay/artifacts/internal/table"
	"assay/internal/fault"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

// ErrFinished is what Resume gives for a run that lacks nothing.
var ErrFinished = errors.New("the run is already finished")

// Resume reopens a run for writing, if current describes the same campaign on the same machine.
// An attempt that was cut short, or whose tables are damaged, is kept as set aside.
func Resume(dir string, current *record.Lock) (_ *Writer, err error) {
	w, err := hold(dir)
	if err != nil {
		return nil, err
	}
	defer w.closeOn(&err)
	run, err := Open(dir)
	if err != nil {
		return nil, err
	}
	// With no trial yet, a server that would not start may be mended.
	repin := !slices.ContainsFunc(run.Results.Attempts, func(a record.Attempt) bool { return !record.IsSetAside(&a) })
	for i := 0; repin && i < min(len(run.Lock.Machines), len(current.Machines)); i++ {
		run.Lock.Machines[i].Conditions = current.Machines[i].Conditions
	}
	if changes := changesSince(run.Lock, current); len(changes) > 0 {
		return nil, fault.BadInputf("cannot resume %s, because its trials would not be comparable with new ones: %s",
			dir, strings.Join(changes, "; "))
	}
	for _, key := range current.Labels.Keys() {
		if was, has := run.Lock.Labels[key]; !has || was != current.Labels[key] {
			return nil, fault.BadInputf("%s was begun with the labels %q, and a resumed run keeps its labels",
				dir, run.Lock.Labels.Pairs())
		}
	}
	w.lock = run.Lock
	w.lock.Plan = current.Plan // the same plan, with the contents of its files
	w.commits, err = w.folder.readCommits(w.lock)
	if err != nil {
		return nil, err
	}
	damaged, err := w.findDamaged()
	if err != nil {
		return nil, err
	}
	resumable := run.Results.Status == record.StatusIncomplete || judge.Gather(w.lock, w.Attempts()).Resumable()
	if !resumable && len(damaged) == 0 {
		return nil, ErrFinished
	}
	if err := w.unseal(run); err != nil {
		return nil, err
	}
	if repin {
		if err := durable.WriteJSON(w.folder.path(lockFile), w.lock); err != nil {
			return nil, err
		}
	}
	if err := w.writePipeline(); err != nil {
		return nil, err
	}
	if err := w.salvagePartials(); err != nil {
		return nil, err
	}
	return w, w.setAside(damaged)
}

// unseal removes the manifest, once the commits are known to be those that it sealed.
func (w *Writer) unseal(run *Run) error {
	if run.ID == "" {
		return nil
	}
	for _, attempt := range run.Results.Attempts {
		if _, err := w.folder.readJSON(commitFile(attempt.ID), run.files, &commit{}); err != nil {
			return err
		}
	}
	for _, name := range []string{manifestFile, figuresFile} {
		if err := os.Remove(w.folder.path(name)); err != nil {
			return err
		}
		if err := durable.Sync(w.folder.dir); err != nil {
			return err
		}
	}
	return nil
}

// findDamaged lists, by the index of their commits, the tables that fail their hashes.
func (w *Writer) findDamaged() (map[int][]string, error) {
	damaged := map[int][]string{}
	for i, c := range w.commits {
		for _, name := range slices.Sorted(maps.Keys(c.Files)) {
			sum, err := w.folder.hash(name)
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				return nil, w.folder.damaged(name, err)
			}
			if sum != c.Files[name] {
				damaged[i] = append(damaged[i], name)
			}
		}
	}
	return damaged, nil
}

// setAside moves damaged tables out of the way of readers, so that their trials are measured again.
func (w *Writer) setAside(damaged map[int][]string) error {
	for i, lost := range damaged {
		c := &w.commits[i]
		for _, name := range lost {
			if err := w.replaceWithEmpty(name, c); err != nil {
				return err
			}
		}
		attempt := &c.Attempt
		attempt.Valid, attempt.Final, attempt.Interrupted, attempt.Gates = false, false, true, nil
		attempt.Abandoned = ""
		attempt.Reasons = append(attempt.Reasons, "damaged after it was stored: "+strings.Join(lost, ", "))
		w.markUnmeasured(attempt, "its rows were damaged")
		if err := w.writeCommit(c); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) replaceWithEmpty(name string, c *commit) error {
	tables := observedTables(w.lock.Plan)
	i := slices.IndexFunc(tables, func(t observed) bool { return name == tableFile(t.name, c.Attempt.ID) })
	if i < 0 && name != tableFile(table.Attempts.Name, c.Attempt.ID) {
		return w.folder.damaged(commitFile(c.Attempt.ID), fmt.Errorf("%q is not one of its tables", name))
	}
	if err := durable.MakeDir(w.folder.path(damagedDir)); err != nil {
		return err
	}
	kept := path.Join(damagedDir, strings.ReplaceAll(name, "/", "-"))
	if !w.folder.has(kept) {
		if err := os.Rename(w.folder.path(name), w.folder.path(kept)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	if i < 0 {
		return nil // the commit writes the attempt's own row again
	}
	return tables[i].store(w.folder, &c.Attempt, false, c.Files)
}

// changesSince lists how the conditions of a run differ from those that its lock pinned.
func changesSince(pinned, current *record.Lock) []string {
	var changes []string
	note := func(changed bool, what string) {
		if changed {
			changes = append(changes, what)
		}
	}
	if digest, err := current.Plan.Digest(); err != nil || digest != pinned.PlanSHA256 {
		changes = append(changes, "the plan has changed"+planChange(pinned.Plan, current.Plan))
	}
	note(pinned.Tool != current.Tool || pinned.MetricsVersion != metric.Version, "this is another build of assay")
	note(!sameJSON(pinned.Programs, current.Programs), "a server's program, version or hashed files have changed")
	note(!slices.EqualFunc(pinned.Machines, current.Machines, sameHardware),
		"the CPU, the GPUs or their driver have changed")
	for i := range min(len(pinned.Machines), len(current.Machines)) {
		was, is := pinned.Machines[i], current.Machines[i]
		note(!was.Allocated() && (was.OS != is.OS || was.Kernel != is.Kernel), "the system has changed")
		changes = append(changes, changedConditions(was.Conditions, is.Conditions)...)
	}
	return plan.Distinct(changes)
}

// changedConditions passes over a subject that only one side could see, such as a server that is not up yet.
func changedConditions(pinned, current record.Conditions) (changes []string) {
	for _, subject := range slices.Sorted(maps.Keys(pinned)) {
		was := pinned[subject]
		is, seen := current[subject]
		names := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if seen && was[name] != is[name] {
				changes = append(changes, fmt.Sprintf("%s has changed for %s", name, subject))
			}
		}
	}
	return changes
}

// sameHardware lets a new Slurm job have other cards of the same kind, since nobody can ask for the old ones.
func sameHardware(a, b record.Machine) bool {
	return a.CPU == b.CPU && a.Cores == b.Cores && a.Driver == b.Driver &&
		slices.EqualFunc(a.GPUs, b.GPUs, func(x, y record.Card) bool {
			if a.Allocated() {
				y.UUID = x.UUID
			}
			return sameJSON([]record.Card{x}, []record.Card{y})
		})
}

func planChange(pinned, current *plan.Plan) string {
	for _, variable := range current.Variables {
		i := slices.IndexFunc(pinned.Variables, func(v plan.Variable) bool { return v.Name == variable.Name })
		if i >= 0 && pinned.Variables[i].Argument != variable.Argument {
			return fmt.Sprintf(" (variable %s was %s, and is %s)", variable.Name, pinned.Variables[i].Argument,
				variable.Argument)
		}
	}
	for _, file := range current.Files {
		if !slices.ContainsFunc(pinned.Files,
			func(f plan.File) bool { return f.Path == file.Path && f.SHA256 == file.SHA256 }) {
			return fmt.Sprintf(" (%s differs)", file.Path)
		}
	}
	if !slices.Equal(pinned.Only, current.Only) {
		return " (--only differs)"
	}
	return ""
}

func sameJSON[T any](a, b []T) bool {
	return slices.EqualFunc(a, b, func(x, y T) bool {
		first, err := json.Marshal(x)
		second, _ := json.Marshal(y)
		return err == nil && bytes.Equal(first, second)
	})
}
