package pipelines_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"assay/internal/expr"
	"assay/internal/fault"
	"assay/internal/plan"
	"assay/pipelines"
)

var (
	word      = regexp.MustCompile(`"[^"\n]*"|[\w.]+|\s+|.`)
	oneLiner  = regexp.MustCompile(`(?m)= [^{(\[<\n].*[^{(\[\n]$|= [{\[].*[}\]]$`)
	oddValues = []string{
		`null`, `true`, `0`, `-1`, `1.5`, `1e30`, `""`, `"x"`, `"1s"`, `[]`, `[null]`, `[[]]`, `[{}]`, `["a", 1]`, `{}`,
		`{ a = null }`, `{ a = [] }`,
		`{ " block" = "provision", name = "engine" }`, `tostring(null)`, `var.token`, `[var.token]`,
		`{ a = var.token }`, `{ (var.token) = 1 }`,
		`split("-", var.token)`, `var.nope`, `[var.nope]`, `sweep`, `sweep.workers`, `sweep[0]`, `target`,
		`target.vars`, `target.url`, `self`, `self.port`, `input.id`,
		`provision`, `provision.card`, `provision.proxy`, `[provision.engine, provision.remote]`, `provision.proxy.url`,
		`measure.direct`, `warmup.cooled`,
		`trial`, `trial[*]`, `trial.error_rate`, `cell.error_rate`, `ratio`, `reply.json.a[0]`, `range(3)`,
		`[for k, v in sweep : v]`, `file("nginx.conf.tpl")`,
		`row`, `row.id`, `jsonencode(row)`, `request`, `self.output`, `published.theirs`, `"expected"`, `"trace.csv"`,
		`[1, 2]`, `[[null, {}]]`, `{ min = 1 }`,
	}
)

func pick[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

// mutate changes a value, which mostly keeps the syntax, or a word or a line, which often does not.
func mutate(r *rand.Rand, source string) string {
	if values := oneLiner.FindAllStringIndex(source, -1); len(values) > 0 && r.IntN(3) > 0 {
		at := pick(r, values)
		return source[:at[0]] + "= " + pick(r, oddValues) + source[at[1]:]
	}
	parts := word.FindAllString(source, -1)
	if r.IntN(2) == 0 {
		parts = strings.SplitAfter(source, "\n")
	}
	parts[r.IntN(len(parts))] = pick(r, []string{"", pick(r, parts), pick(r, parts) + pick(r, parts)})
	return strings.Join(parts, "")
}

func TestAMutatedPipelineGivesASoundPlanOrBadInput(t *testing.T) {
	dir := t.TempDir()
	for _, from := range []string{full, serving} {
		_ = os.Remove(filepath.Join(dir, "main.hcl")) // each has one, and the rounds write their own
		if err := os.CopyFS(dir, os.DirFS(from)); err != nil {
			t.Fatal(err)
		}
	}
	rounds, accepted := 400, 0
	if more, err := strconv.Atoi(os.Getenv("ASSAY_TEST_ROUNDS")); err == nil {
		rounds = more
	}
	sources := []string{
		read(full+"/main.hcl") + read(full+"/servers.hcl"), read("testdata/valid/spellings.hcl") + tokenBlock,
		read(serving+"/main.hcl") + tokenBlock,
	}
	write(t, filepath.Join(dir, "servers.hcl"), "")
	for seed := range rounds {
		r := rand.New(rand.NewPCG(uint64(seed), 1))
		source := pick(r, sources)
		for range 1 + r.IntN(3) {
			source = mutate(r, source)
		}
		write(t, filepath.Join(dir, "main.hcl"), source)
		func() {
			defer func() {
				if problem := recover(); problem != nil || t.Failed() {
					t.Fatalf("seed %d: %v\n%s", seed, problem, source)
				}
			}()
			p, err := pipelines.Load(dir, withToken)
			if p == nil && (!fault.IsBadInput(err) || strings.Contains(err.Error(), "goroutine")) {
				t.Errorf("not a user's error: %v", err)
			}
			if p == nil || len(p.Secrets) > 0 {
				assertHidden(t, "the result", p, err)
			}
			if p != nil {
				accepted++
				assertSound(t, p)
			}
		}()
	}
	if accepted < rounds/50 {
		t.Errorf("only %d of %d were valid, which tests little", accepted, rounds)
	}
}

// assertSound checks what the runner relies on.
func assertSound(t *testing.T, p *plan.Plan) {
	t.Helper()
	if len(p.Schedule())+len(p.Published) == 0 || p.TelemetryInterval <= 0 || digest(t, p) == "" {
		t.Error("the plan is empty")
	}
	for id, cell := range p.Cells {
		load := cell.Load
		own, bounded := load.Kind != plan.LoadExternal, load.Requests > 0 || load.Duration > 0 ||
			load.Kind == plan.LoadTrace
		if cell.ID != id || cell.Params == nil || p.Target(&cell).Name != cell.Target ||
			load.Requests > 0 && load.Duration > 0 || cell.Request.Timeout <= 0 ||
			own && (!bounded || load.Connections() < 1 && load.Kind != plan.LoadColdStart ||
				!strings.HasPrefix(cell.Request.Path.Reveal(), "/")) ||
			load.Search != nil &&
				(load.Search.Min <= 0 || load.Search.Max <= load.Search.Min || load.Search.Condition.Source == "") {
			t.Errorf("unsound cell: %+v", cell)
		}
		for i, index := range cell.Provisions {
			for _, need := range p.Provisions[index].Needs {
				if !slices.Contains(cell.Provisions[:i], need) {
					t.Errorf("cell %d starts %d before %d", id, index, need)
				}
			}
		}
	}
	for _, gate := range p.Gates {
		if _, err := expr.Compile(gate.Condition); err != nil || len(gate.Cells) == 0 || !slices.IsSorted(gate.Cells) {
			t.Errorf("unsound gate: %+v, %v", gate, err)
		}
	}
}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(6); {
	case kind == 0 && depth > 0:
		return []any{randomValue(r, depth-1), randomValue(r, depth-1)}
	case kind == 1 && depth > 0:
		return map[string]any{pick(r, []string{"for", "a b", "1"}): randomValue(r, depth-1)}
	case kind == 2:
		return pick(r, []any{nil, true, 0.1, -3.0, 1e-7, 1e21, r.NormFloat64()})
	}
	return pick(r, []string{"", "null", `"`, "1", "true", "[", " ", "é", "\n", `\`, "=", "{", "$"}) +
		pick(r, []string{"", "", `"`, `null"`, "{a}", "0"})
}

func TestAVariablesArgumentGivesItsValueAgain(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	source, values := smallest, ""
	for i := range 400 {
		value := randomValue(r, 2)
		kind := "any"
		if _, text := value.(string); (text || value == nil) && i%2 == 0 {
			kind = "string"
		}
		encoded, _ := json.Marshal(value)
		source += fmt.Sprintf("variable \"v%d\" { type = %s }\n", i, kind)
		values += fmt.Sprintf("v%d = %s\n", i, strings.ReplaceAll(string(encoded), "${", "$${"))
	}
	dir := folder(t, "main.hcl", source, "a.vars.hcl", values)
	first := load(t, dir, pipelines.Options{VarFiles: []string{filepath.Join(dir, "a.vars.hcl")}})
	again := load(t, dir, pipelines.Options{
		Vars: each(first.Variables, func(v plan.Variable) string { return v.Name + "=" + v.Argument }),
	})
	equal(t, "variables", again.Variables, first.Variables)
}

func TestACallWithNullsNeverLeavesASettingAtItsDefault(t *testing.T) {
	dir := t.TempDir()
	for name, f := range expr.Functions() {
		for _, last := range []string{"null", "[null]"} {
			for _, other := range []string{"[1]", `"%v"`} {
				call := name + "(" + strings.Repeat(other+", ", max(0, len(f.Params())-1)) + last + ")"
				write(t, filepath.Join(dir, "main.hcl"),
					smallest+"pipeline { seed = jsonencode("+call+`) == "" ? 2 : 2 }`)
				if p, err := pipelines.Load(dir, pipelines.Options{}); err == nil && p.Seed != 2 {
					t.Errorf("%s left the seed at %d", call, p.Seed)
				}
			}
		}
	}
}
