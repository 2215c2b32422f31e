package post

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/markdown"
	"assay/internal/plan"
	"assay/internal/printout"
)

// ofOneArm are the facts that a sentence may state of only the arm that it names.
var ofOneArm = []string{"best_of_trials", "n", "origin"}

// addConditions gives the rows what the words around them state, unless they state it themselves.
func (p *Post) addConditions(s *sheet) {
	armKey := s.armKey()
	// A column such as Batch or Scenario may stand for the load.
	variesLoad := slices.ContainsFunc(s.rows[0].Settings, func(setting printout.Setting) bool {
		_, isMethod := plan.MethodKeyNamed(setting.Name)
		return !isMethod && setting.Name != armKey && len(s.valuesOf(setting.Name)) > 1
	})
	for _, key := range plan.MethodKeys {
		f, found := p.find(s, key.Name)
		isOfLoad := slices.Contains(paceKeys, key.Name) || key.Name == "duration"
		if !found || isOfLoad && (variesLoad || s.block.Kind == markdown.Code) {
			continue
		}
		rows := lo.Filter(s.rows, func(r *row, _ int) bool { return mentions(f.text, r.text(armKey)) })
		if len(rows) == 0 && key.Name != "origin" || !slices.Contains(ofOneArm, key.Name) {
			rows = s.rows
		}
		for _, r := range rows {
			s.take(r, key.Name, f)
		}
	}
	nearby := s.nearbyVersion()
	for _, r := range s.rows {
		s.take(r, "version", p.versionOf(r.text(armKey), nearby))
		r.assume("tool", s.tool)
		// Older releases of vLLM's client sent a request ahead, so only a stated one is known not to.
		known := s.tool != "vllm" || p.script.Versions["vllm"] != ""
		if r.cell != nil && r.cell.Load.Request != nil && known {
			r.assume("warmup", "none")
		}
	}
}

func (s *sheet) take(r *row, name string, f fact) {
	if f.value == nil || r.Get(name) != nil || r.Get(name+printout.AsPrinted) != nil {
		return
	}
	r.Set(name, f.value)
	if f.line > 0 {
		s.cite(name, place(f.line))
	}
}

// readVersions keeps, for each program, the one version that the post gives it or installs.
func (p *Post) readVersions() {
	p.versions = map[string]fact{}
	for _, b := range p.blocks {
		b.namesRelease = b.Kind != markdown.Code && !b.holdsFigures &&
			releaseTag.MatchString(fmt.Sprint(b.Text, b.Rows))
		for _, f := range b.facts() {
			name, isVersion := strings.CutPrefix(f.name, versionOf)
			if earlier, has := p.versions[name]; isVersion && !has {
				p.versions[name] = f
			} else if isVersion && earlier.value != f.value {
				earlier.value = asStated(earlier.line)
				p.versions[name] = earlier
			}
		}
	}
	for name, installed := range p.script.Versions {
		p.versions[name] = fact{value: installed}
	}
}

// asStated stands for a condition that the post states in words which are no one value.
func asStated(line int) string { return "as " + place(line) + " says" }

var aside = regexp.MustCompile(`\s*\(.*?\)|\s+v?\d+(\.\d+)+\S*`)

// versionOf takes the version in an arm's name, or that of the program which it names. Arms with other names, such as
// BF16 and FP8, are set-ups of the server that the post is about.
func (p *Post) versionOf(arm string, nearby fact) fact {
	if own := versionNumber.FindString(arm); own != "" {
		return fact{value: strings.TrimPrefix(own, "v")}
	}
	firstWord, _, _ := strings.Cut(strings.ToLower(arm), " ")
	server := serverNamed(arm)
	if f, has := p.versions[cmp.Or(server, firstWord)]; has || server != "" {
		return f
	}
	if servers := lo.PickByKeys(p.versions, lo.Keys(serverNames)); len(servers) == 1 {
		return lo.Values(servers)[0]
	}
	return nearby
}

var releaseTag = regexp.MustCompile(`\bv\d+\.\d+\.\d+|\bcommit:? [0-9a-f]{7}`)

// nearbyVersion finds a version above a sheet that names no program, which may well be the one that was measured.
func (s *sheet) nearbyVersion() fact {
	for _, b := range cmp.Or(s.block.section.parent, s.block.section).all() {
		if b.Line < s.line && b.namesRelease {
			return fact{value: asStated(b.Line)}
		}
	}
	return fact{}
}
