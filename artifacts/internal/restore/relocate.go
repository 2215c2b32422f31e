package restore

import (
	"strings"

	"github.com/samber/lo"

	"assay/internal/plan"
)

// relocate puts one path for another in all that a plan hands to programs, and reports whether there was any.
func relocate(p *plan.Plan, from, to string) (changed bool) {
	from = strings.TrimRight(from, "/")
	replace := func(text string) string {
		replaced := replacePath(text, from, to)
		changed = changed || replaced != text
		return replaced
	}
	rewrite(p, replace, replace)
	return changed
}

// rewrite maps the programs of a plan's commands, and all else that it hands to them.
// Requests stay as they are, so that their bytes do.
func rewrite(p *plan.Plan, program, replace func(string) string) {
	text := func(t plan.Text) plan.Text { return plan.NewText(replace(t.Reveal()), t.Sensitive()...) }
	command := func(words []plan.Text) []plan.Text {
		mapped := mapItems(words, text)
		if len(words) > 0 {
			mapped[0] = plan.NewText(program(words[0].Reveal()), words[0].Sensitive()...)
		}
		return mapped
	}
	// A mount's target follows the command, which may name it.
	mount := func(spelled string) string {
		source, target, _ := strings.Cut(spelled, ":")
		return program(source) + ":" + replace(target)
	}
	for i := range p.Provisions {
		provision := &p.Provisions[i]
		provision.Engine = mapValues(provision.Engine, replace)
		if provision.Process != nil {
			process := *provision.Process
			process.Command, process.VersionCommand = command(process.Command), command(process.VersionCommand)
			process.Env, process.Files, process.HashFiles = mapValues(process.Env, text), mapValues(process.Files,
				text), mapItems(process.HashFiles, replace)
			provision.Process = &process
		}
		if provision.Container != nil {
			container := *provision.Container
			container.Image, container.Mounts = program(container.Image), mapItems(container.Mounts, mount)
			provision.Container = &container
		}
	}
	action := func(a *plan.Action) *plan.Action {
		if a == nil {
			return nil
		}
		return &plan.Action{Command: command(a.Command), HTTPCall: a.HTTPCall, Timeout: a.Timeout}
	}
	// Cells may share their parts, so each gets copies: no path is to be replaced twice.
	for i := range p.Cells {
		cell := &p.Cells[i]
		if cell.Request.Command != nil {
			tool := *cell.Request.Command
			tool.Command, tool.VersionCommand = command(tool.Command), command(tool.VersionCommand)
			tool.Env = mapValues(tool.Env, text)
			cell.Request.Command = &tool
		}
		if cell.Warmup != nil {
			warmup := *cell.Warmup
			warmup.Before, warmup.Reset = action(warmup.Before), action(warmup.Reset)
			cell.Warmup = &warmup
		}
	}
}

// replacePath replaces a path or an address where it stands whole, or begins a path below it.
func replacePath(text, from, to string) string {
	var out strings.Builder
	for at := 0; at < len(text); at++ {
		end := at + len(from)
		begins := !inName(text, at-1) && (at == 0 || text[at-1] != '/' || strings.HasSuffix(text[:at], "://"))
		if from != "" && strings.HasPrefix(text[at:], from) && begins && !inName(text, end) {
			out.WriteString(to)
			at = end - 1
		} else {
			out.WriteByte(text[at])
		}
	}
	return out.String()
}

func inName(text string, at int) bool {
	return at >= 0 && at < len(text) && !strings.ContainsRune("/=:,;'\"()[]{}<>|&@ \t\r\n", rune(text[at]))
}

func mapItems[T any](items []T, to func(T) T) (mapped []T) {
	for _, item := range items {
		mapped = append(mapped, to(item))
	}
	return mapped
}

func mapValues[T any](values map[string]T, to func(T) T) map[string]T {
	if values == nil {
		return nil
	}
	return lo.MapValues(values, func(value T, _ string) T { return to(value) })
}
