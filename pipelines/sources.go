package pipelines

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/pipelines/internal/adopt"
)

var blockOfPipeline = regexp.MustCompile(`(?m)^\s*(pipeline|provision|measure|published|variable) +"`)

// IsSource reports whether a path is one that Adopt reads, and no pipeline.
func IsSource(path string) bool {
	if path == adopt.Stdin {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || filepath.Ext(path) == ".hcl" {
		return false
	}
	s, err := adopt.Read(path, nil)
	return adopt.IsPostPath(path) || err != nil || !blockOfPipeline.MatchString(s.Text)
}

// Reading is a source as plans, which are for reading and not for running.
type Reading struct {
	Name    string
	Plans   []*plan.Plan
	LeftOut []plan.LeftOut
}

// ReadToAudit gives the figures that a source prints or, if it prints none, the campaigns that it would run.
func ReadToAudit(path string, stdin io.Reader, options Options) (*Reading, error) {
	s, err := adopt.Read(path, stdin)
	if err != nil {
		return nil, err
	}
	all, err := tablesOf(s)
	if err == nil && all == nil {
		all, err = adoptAll(s)
	}
	if err != nil {
		return nil, err
	}
	r := &Reading{Name: s.Name()}
	var first error
	for _, a := range all {
		p, err := a.Plan(options)
		if err == nil {
			r.Plans, r.LeftOut = append(r.Plans, p), plan.Merge(r.LeftOut, a.LeftOut...)
			continue
		}
		why := "it needs variables that the source does not give"
		if a.Refused() {
			why = a.LeftOut[0].Why
		}
		first = cmp.Or(first, err)
		r.LeftOut = append(r.LeftOut, plan.LeftOut{Where: s.Name(), Text: a.Name, Why: "it is not audited: " + why})
	}
	if r.Plans == nil {
		return nil, first
	}
	return r, nil
}

func tablesOf(s adopt.Source) ([]*Adopted, error) {
	c, err := s.Tables()
	if c == nil {
		return nil, err
	}
	return []*Adopted{adopted(s, c)}, nil
}

// ReadToCompare gives the figures of the source's campaign that a run is named after, or else all that it prints.
func ReadToCompare(path string, stdin io.Reader, run string, options Options) (*plan.Plan, error) {
	s, err := adopt.Read(path, stdin)
	if err != nil {
		return nil, err
	}
	tables, err := tablesOf(s)
	if err != nil {
		return nil, err
	} else if tables == nil {
		return nil, fault.BadInputf("%s prints no figures to compare with; adopt it and give a run of it", s.Name())
	}
	all, err := adoptAll(s)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(a *Adopted) bool { return a.Name == run }); i >= 0 {
		// One that needs variables from the user cannot be compiled, and its tables need none.
		if p, err := all[i].Plan(options); err == nil && len(p.Published) > 0 {
			return p, nil
		}
	}
	return tables[0].Plan(options)
}

func adoptAll(s adopt.Source) (all []*Adopted, err error) {
	campaigns, err := s.Campaigns()
	for _, c := range campaigns {
		all = append(all, adopted(s, c))
	}
	return all, err
}
