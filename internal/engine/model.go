package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ModelSource says where a model comes from. Exactly one of Folder, Repository and Synthetic is set.
type ModelSource struct {
	Folder string
	// Repository is OWNER/NAME on Hugging Face, at Revision: a branch, a tag or a commit.
	Repository, Revision string
	Synthetic            string
}

var hubModel = regexp.MustCompile(`^hf:(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w./-]*))?$`)

// ParseModel reads the value of a Model setting.
func (s Setting) ParseModel(value string) (ModelSource, error) {
	if shape, ok := strings.CutPrefix(value, "synthetic:"); ok {
		if !slices.Contains(s.Choices, shape) {
			return ModelSource{}, fmt.Errorf("%s has no synthetic shape %q; there are: %s", s.Name, shape,
				strings.Join(s.Choices, ", "))
		}
		return ModelSource{Synthetic: shape}, nil
	}
	if value != "" && !strings.HasPrefix(value, "hf:") {
		return ModelSource{Folder: value}, nil
	}
	parts := hubModel.FindStringSubmatch(value)
	if parts == nil || strings.Contains(value, "..") {
		return ModelSource{}, fmt.Errorf("%s must be a folder, hf:OWNER/NAME[@REVISION] or synthetic:SHAPE, not %q",
			s.Name, value)
	}
	return ModelSource{Repository: parts[1], Revision: cmp.Or(parts[2], "main")}, nil
}

func model(shapes ...string) Setting {
	return Setting{
		Name: "model", Type: Model, Default: "synthetic:tiny", Choices: shapes,
		Doc: "a folder, hf:OWNER/NAME[@REVISION], or synthetic:SHAPE for seeded random weights",
	}
}

var cpuThreads = Setting{
	Name: "threads", Type: Int, Default: "0", Min: 0, Max: 1024, Doc: "threads of the CPU back end; 0 is one a CPU",
}
