package post

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"assay/internal/markdown"
	"assay/internal/plan"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/shell"
	"assay/pipelines/internal/adopt/tools"
)

var (
	shellLanguages = []string{"bash", "sh", "shell", "zsh", "console", "shell-session", "shellsession", "shellscript"}
	plainLanguages = []string{"", "text", "txt", "plain", "plaintext"}
	// knownProgram tells commands from output in a block that names no language.
	knownProgram = regexp.MustCompile(
		`(?m)^\s*(\$ )?(\w+=\S* )*(\S*/)?(vllm (serve|bench)|python[\d.]* |sglang serve|` +
			`aiperf profile|guidellm |wrk2? -|llama-server |trtllm-serve |(docker|podman) run|pip3? install)`)
	continued = regexp.MustCompile(`\\[\s\pZ]*(#.*)?$`)
	prompt    = regexp.MustCompile(`^\s*\$ `)
)

// followCode follows the code blocks as if they were typed at one prompt.
func (p *Post) followCode() error {
	follower := shell.New()
	for _, b := range p.blocks {
		if b.Kind != markdown.Code {
			continue
		}
		firstLine, _, _ := strings.Cut(strings.TrimSpace(b.Text), "\n")
		isShell, isPlain := slices.Contains(shellLanguages, b.Language), slices.Contains(plainLanguages, b.Language)
		switch hasCommands := knownProgram.MatchString(b.Text); {
		case b.holdsFigures && !hasCommands:
		case isShell || isPlain && hasCommands:
			err := follower.Follow(commandsIn(b), b.Line)
			if fault, is := errors.AsType[*shell.SyntaxError](err); is {
				p.omit(b.Line, firstLine, "this block is not read, since "+fault.Error())
			} else if err != nil {
				return err
			}
		case isPlain:
			p.omit(b.Line, firstLine, "this block is no command or summary that assay knows")
		default:
			p.omit(b.Line, firstLine, "only shell code is read, and this block is "+b.Language)
		}
	}
	p.script = follower.Script()
	return nil
}

// commandsIn blanks the output that a block has among its commands, so that their lines keep their numbers.
func commandsIn(b *block) string {
	lines := strings.Split(b.Text, "\n")
	starts := prompt
	switch {
	case slices.ContainsFunc(lines, prompt.MatchString):
	case b.holdsFigures:
		starts = knownProgram
	default:
		return b.Text
	}
	goesOn := false
	for i, line := range lines {
		if !goesOn && !starts.MatchString(line) && (starts != prompt || !strings.HasPrefix(line, "> ")) {
			lines[i] = ""
		}
		goesOn = continued.MatchString(lines[i])
	}
	return strings.Join(lines, "\n")
}

// assemble reads servers of several models that stand together as alternatives: a load after them that names no
// model is for each. In a script, they would fight over the port.
func (p *Post) assemble(assemble Assemble) (all []*campaign.Campaign) {
	var models, latest []string
	// forModels has, for each command, the models that it bears on, or nil for all.
	forModels, afterLoad, shared := make([][]string, len(p.script.Commands)), true, false
	for i, command := range p.script.Commands {
		switch read := tools.Read(command); {
		case read.Server != nil:
			if afterLoad {
				latest, afterLoad = nil, false
			}
			forModels[i] = []string{read.Server.Model.Text}
			models, latest = plan.Merge(models, forModels[i]...), plan.Merge(latest, forModels[i]...)
		case read.Client != nil:
			afterLoad, forModels[i] = true, append([]string{}, latest...)
			if load, _ := read.Client.Split()[0].Load(p.script.Versions); load.Model.Text != "" {
				forModels[i] = []string{load.Model.Text}
			}
			shared = shared || len(forModels[i]) > 1
		}
	}
	const mostModels = 20
	ofNoServer := func(named []string) bool {
		return named != nil && (len(named) == 0 || !slices.Contains(models, named[0]))
	}
	if !shared || len(models) > mostModels || slices.ContainsFunc(forModels, ofNoServer) {
		return assemble(p.name, p.script)
	}
	for _, model := range models {
		own := campaign.Script{LeftOut: slices.Clone(p.script.LeftOut), Versions: p.script.Versions}
		for i, command := range p.script.Commands {
			if forModels[i] == nil || slices.Contains(forModels[i], model) {
				own.Commands = append(own.Commands, command)
			}
			if len(forModels[i]) > 1 && slices.Contains(forModels[i], model) {
				own.LeftOut = append(own.LeftOut,
					command.Omit("it names no model, and is taken to be for each one above"))
			}
		}
		made := assemble(path.Base(model), own)
		if len(made) == 0 {
			p.omit(0, model, "no load is aimed at the servers of this model")
		}
		all = append(all, made...)
	}
	return all
}
