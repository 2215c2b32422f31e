package adopt

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/document"
)

// The limits on all the campaigns of a file together.
const (
	maxRecipes     = 1_000
	maxRecipeJobs  = 5_000
	maxRecipeSteps = 2_000_000
)

// recipes is a kind of source in YAML or JSON, which is told by its shape.
func recipes(has func(*document.Node) bool, read func(Source, *document.Node) ([]*campaign.Campaign, error)) kind {
	return kind{
		recognises: func(s Source) bool {
			root, err := document.Parse(s.Text)
			return err == nil && has(root)
		},
		campaigns: func(s Source) ([]*campaign.Campaign, error) {
			root, err := document.Parse(s.Text)
			if err != nil {
				return nil, err
			}
			campaigns, err := read(s, root)
			if len(campaigns) > maxRecipes {
				return nil, fault.BadInputf("it is past the limit of %d campaigns", maxRecipes)
			}
			keys := root.Keys()
			for _, c := range campaigns {
				c.Keys = append(c.Keys, keys...)
			}
			return campaigns, err
		},
	}
}

func isNamedAsData(s Source) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(s.Path)))
}

// unknownData says why a file of YAML or JSON is none of the recipes.
func unknownData(s Source) ([]*campaign.Campaign, error) {
	if _, err := document.Parse(s.Text); err != nil {
		return nil, err
	}
	return nil, fault.BadInputf("it is no recipe that assay knows. Those are vLLM's serving tests, " +
		"srt-slurm's recipes and InferenceX's configurations")
}

// A manifest is told by its lines, since many are templates that are not yet YAML.
var (
	manifestVersion = regexp.MustCompile(`(?m)^apiVersion: `)
	manifestStart   = regexp.MustCompile(`^(\s*(#.*|---)\n)*\s*(apiVersion|kind): `)
)

func isManifest(s Source) bool {
	return manifestVersion.MatchString(s.Text) &&
		(isNamedAsData(s) || s.Path == Stdin && manifestStart.MatchString(s.Text))
}

func manifestCampaigns(s Source) ([]*campaign.Campaign, error) {
	start := manifestVersion.FindStringIndex(s.Text)[0]
	text, _, _ := strings.Cut(s.Text[start:], "\n")
	return []*campaign.Campaign{campaign.Refuse(s.Stem(), campaign.LeftOut{
		Where: document.Line(strings.Count(s.Text[:start], "\n") + 1), Text: text,
		Why: "it is a manifest, whose servers run on Kubernetes",
	})}, nil
}
