package compile

import (
	"fmt"
	"strconv"

	"assay/internal/engine"
	"assay/internal/plan"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

func engineKinds() (kinds []provisionKind) {
	for _, kind := range engine.Kinds() {
		kinds = append(kinds, provisionKind{spec: engineSpec(kind), compile: compileEngine})
	}
	return kinds
}

func engineSpec(kind engine.Kind) *schema.Spec {
	var settings []schema.Setting
	for _, s := range kind.Settings {
		setting := schema.Setting{Name: s.Name, Type: str, Default: s.Default, Doc: s.Doc}
		switch s.Type {
		case engine.Int:
			setting.Type = whole(float64(s.Min), float64(s.Max))
			setting.Default, _ = strconv.ParseInt(s.Default, 10, 64) // the engine package tests its defaults
		case engine.Choice:
			setting.Type = choice(s.Choices...)
		case engine.ChoiceOrFile:
			setting.Type.Phrase = choice(s.Choices...).Manual() + ", or a path"
		case engine.Bool:
			setting.Type, setting.Default = boolean, s.Default == "true"
		case engine.Duration:
			setting.Type, setting.Default = duration(0),
				plan.Duration(engine.Values{s.Name: s.Default}.Duration(s.Name))
		case engine.Share:
			setting.Type, setting.Default = number(0, 1), engine.Values{s.Name: s.Default}.Share(s.Name)
		case engine.Model:
			setting.Doc += "; the shapes are " + choice(s.Choices...).Manual()
		case engine.Address:
			setting.Type, setting.Default, setting.Required = text(schema.AnyProvisionURL), nil, true
		case engine.Secret:
			setting.Type, setting.Default = text(), nil
		case engine.Name:
		}
		settings = append(settings, setting)
	}
	return serverSpec(kind.Name, engine.HealthPath, 120, append(settings, replicasSetting)...)
}

func compileEngine(s settings, p *plan.Provision) {
	kind, _ := engine.Lookup(s.block.Spec.Kind) // the schema has its kinds from there
	p.Engine = map[string]string{}
	for _, setting := range kind.Settings {
		switch {
		case s.values[setting.Name] == nil:
		case setting.Type == engine.Secret:
			if p.Secrets == nil {
				p.Secrets = map[string]plan.Text{}
			}
			p.Secrets[setting.Name] = get[plan.Text](s, setting.Name)
		default:
			p.Engine[setting.Name] = engineSetting(s, kind.Name, setting)
		}
	}
}

func engineSetting(s settings, kind string, setting engine.Setting) string {
	value := fmt.Sprint(s.values[setting.Name])
	if text, ok := s.values[setting.Name].(plan.Text); ok && text.Sensitive() != nil {
		s.fail(setting.Name, "would put the sensitive variable %q on a command line", text.Sensitive()[0])
	} else if err := setting.Check(value); err != nil {
		s.fail(setting.Name, "is not valid: %v", err)
	} else if setting.NamesFile(value) {
		return engineFile(s, kind, setting, value)
	}
	return value
}

func engineFile(s settings, kind string, setting engine.Setting, name string) string {
	in, err := s.c.readInput(name)
	if err != nil {
		s.fail(setting.Name, "is none of the built-in ones, and the file %v.%s", err,
			diag.Suggest(name, setting.Choices))
		return name
	}
	if check := s.c.CheckEngineFile; check != nil {
		if err := in.check(kind+" "+setting.Name,
			func(content []byte) error { return check(kind, setting.Name, content) }); err != nil {
			s.fail(setting.Name, "names the file %q, which has a mistake: %v", name, err)
		}
	}
	if !setting.NamesFile(in.spelled) {
		s.c.locate("./" + in.spelled)
		return "./" + in.spelled
	}
	return in.spelled
}
