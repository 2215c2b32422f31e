// Package engine describes the built-in engines' settings. The pipeline language, the runner and
// the serve command all read this one description, so they cannot disagree.
package engine

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
)

// Type says how a setting's text is read.
type Type int

// The types of setting.
const (
	// Int is a whole number from Min to Max.
	Int Type = iota
	// Choice is one of Choices.
	Choice
	// ChoiceOrFile is one of Choices, or else the path of a file.
	ChoiceOrFile
	// Bool is "true" or "false".
	Bool
	// Duration is as Go spells it, and not negative.
	Duration
	// Share is a number from 0 to 1.
	Share
	// Name is a word that fits in a route.
	Name
	// Model is a folder, hf:OWNER/NAME[@REVISION], or synthetic:SHAPE with one of Choices.
	Model
	// Address is a server's URL. In a plan it may hold the placeholder of a provision's.
	Address
	// Secret has no flag and no place in a plan's settings: it reaches the engine as the variable that Env names.
	Secret
)

// Setting is one attribute of an engine's provision block and one flag of its serve command.
type Setting struct {
	Name     string
	Type     Type
	Default  string
	Choices  []string
	Min, Max int
	Doc      string
}

// Flag is the setting's name on the command line, without the leading dashes.
func (s Setting) Flag() string { return strings.ReplaceAll(s.Name, "_", "-") }

// Env is the environment variable that carries a Secret.
func (s Setting) Env() string { return "ASSAY_SERVE_" + strings.ToUpper(s.Name) }

// NamesFile reports whether value is a path rather than one of the choices.
func (s Setting) NamesFile(value string) bool {
	return s.Type == ChoiceOrFile && !slices.Contains(s.Choices, value)
}

// Check says what is wrong with value, if anything. It opens no file.
func (s Setting) Check(value string) error {
	switch s.Type {
	case Int:
		if n, err := strconv.Atoi(value); err != nil || n < s.Min || n > s.Max {
			return fmt.Errorf("%s must be a whole number from %d to %d, not %q", s.Name, s.Min, s.Max, value)
		}
	case Choice:
		if !slices.Contains(s.Choices, value) {
			return fmt.Errorf("%s must be one of %s, not %q", s.Name, strings.Join(s.Choices, ", "), value)
		}
	case ChoiceOrFile:
		if value == "" {
			return fmt.Errorf("%s must be one of %s, or a file", s.Name, strings.Join(s.Choices, ", "))
		}
	case Bool:
		if value != "true" && value != "false" {
			return fmt.Errorf("%s must be true or false, not %q", s.Name, value)
		}
	case Duration:
		if d, err := time.ParseDuration(value); err != nil || d < 0 {
			return fmt.Errorf("%s must be a duration such as 5ms, not %q", s.Name, value)
		}
	case Share:
		if x, err := strconv.ParseFloat(value, 64); err != nil || !(x >= 0 && x <= 1) {
			return fmt.Errorf("%s must be a number from 0 to 1, not %q", s.Name, value)
		}
	case Name:
		if !word.MatchString(value) {
			return fmt.Errorf("%s must be made of letters, digits, '_', '-' and '.', not %q", s.Name, value)
		}
	case Model:
		if _, err := s.ParseModel(value); err != nil {
			return err
		}
	case Address:
		return s.checkAddress(value)
	case Secret:
	}
	return nil
}

var word = regexp.MustCompile(`^\w[\w.-]*$`)

func (s Setting) checkAddress(value string) error {
	if strings.HasPrefix(value, "${") {
		return nil
	}
	if value == "" {
		return fmt.Errorf("%s must be set to an address such as http://127.0.0.1:8000", s.Name)
	}
	address, err := url.Parse(value)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" ||
		address.User != nil {
		return fmt.Errorf("%s must be an http or https address with no user name, such as http://127.0.0.1:8000",
			s.Name)
	}
	return nil
}

// Kind is a built-in engine.
type Kind struct {
	Name     string
	Summary  string
	Settings []Setting
}

// Setting finds a setting by name.
func (k Kind) Setting(name string) (Setting, bool) {
	return lo.Find(k.Settings, func(setting Setting) bool { return setting.Name == name })
}

// Kinds lists the built-in engines.
func Kinds() []Kind { return []Kind{persistent, decoder, encoder, gateway} }

// Lookup finds a built-in engine by name.
func Lookup(name string) (Kind, bool) {
	return lo.Find(Kinds(), func(kind Kind) bool { return kind.Name == name })
}

// Values holds settings as text, by name.
type Values map[string]string

// Int reads a setting of type Int from values that Resolve returned.
func (v Values) Int(name string) int {
	n, _ := strconv.Atoi(v[name]) // Resolve has checked it
	return n
}

// Bool reads a setting of that type.
func (v Values) Bool(name string) bool { return v[name] == "true" }

// Duration reads a setting of that type.
func (v Values) Duration(name string) time.Duration {
	d, _ := time.ParseDuration(v[name]) // Resolve has checked it
	return d
}

// Share reads a setting of that type.
func (v Values) Share(name string) float64 {
	x, _ := strconv.ParseFloat(v[name], 64) // Resolve has checked it
	return x
}

// Resolve checks the given settings and fills in the defaults of the rest.
func (k Kind) Resolve(given Values) (Values, error) {
	resolved := Values{}
	for _, setting := range k.Settings {
		value, ok := given[setting.Name]
		if !ok {
			value = setting.Default
		}
		if err := setting.Check(value); err != nil {
			return nil, err
		}
		resolved[setting.Name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, ok := k.Setting(name); !ok {
			return nil, fmt.Errorf("the %s engine has no setting %q", k.Name, name)
		}
	}
	return resolved, nil
}

// Flags spells values as flags of the serve command, in a fixed order.
func (k Kind) Flags(values Values) []string {
	var flags []string
	for _, setting := range k.Settings {
		if value, ok := values[setting.Name]; ok && setting.Type != Secret {
			flags = append(flags, "--"+setting.Flag()+"="+value)
		}
	}
	return flags
}

// The back ends that an engine may report.
const (
	BackendCUDA = "cuda"
	BackendCPU  = "cpu"
)

var backend = Setting{
	Name: "backend", Type: Choice, Default: "auto", Choices: []string{"auto", BackendCUDA, BackendCPU},
	Doc: "where to compute; cuda never falls back, auto uses the CPU only on a machine with no GPU",
}

// The routes that every engine serves.
const (
	// HealthPath answers 200 only once the engine is ready.
	HealthPath = "/health"
	// AboutPath answers with a flat JSON object of strings: what the engine resolved at start-up,
	// with at least "backend". The runner stores it beside the figures.
	AboutPath = "/about"
)

// Keys of the about route that others read.
const (
	// AboutSynthetic is "true" if the weights are random.
	AboutSynthetic = "synthetic"
	// AboutCaveat, if there is one, is a sentence that belongs beside the engine's figures.
	AboutCaveat = "caveat"
	// The card's measured ceilings:
	// bytes read and written a second by a copy, and operations a second of an f16 matrix product.
	AboutCopyRate   = "copy_bytes_per_s"
	AboutMatrixRate = "matrix_flops_per_s"
	// AboutCeilingsAt is when doctor measured them, in RFC 3339. AboutNoCeilings is the reason that a card has none.
	AboutCeilingsAt = "ceilings_measured_at"
	AboutNoCeilings = "ceilings_missing"
	// What the model needs at least: bytes of weights read for a decode step, and operations for a prompt's token.
	AboutStepBytes  = "weight_bytes_per_step"
	AboutTokenFLOPs = "flops_per_prompt_token"
)
