package adopt

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/credential"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/post"
	"assay/pipelines/internal/adopt/write"
)

// IsPostPath reports whether a path has an ending of Markdown.
func IsPostPath(path string) bool {
	return slices.Contains([]string{".md", ".mdx", ".markdown"}, strings.ToLower(filepath.Ext(path)))
}

func isPost(s Source) bool {
	return IsPostPath(s.Path) ||
		slices.Contains([]string{"", ".txt", ".log"}, filepath.Ext(s.Path)) && post.LooksLikeOne(s.Text)
}

func (s Source) post() (*post.Post, error) {
	return post.Read(s.Stem(), s.Name(), s.Text, keysOf(credential.InText(s.Text)), Campaigns)
}

func postCampaigns(s Source) ([]*campaign.Campaign, error) {
	p, err := s.post()
	if err != nil {
		return nil, err
	}
	campaigns := p.Campaigns()
	if len(campaigns) == 0 {
		return nil, p.WhyEmpty()
	}
	return campaigns, nil
}

// Tables gives all the figures that a source prints, as a campaign with nothing to run. It is nil if there are none.
func (s Source) Tables() (*campaign.Campaign, error) {
	if !isPost(s) {
		return nil, nil
	}
	p, err := s.post()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name(), err)
	}
	c := p.Tables()
	if c != nil {
		c.Name = write.Name(c.Mask(c.Name))
	}
	return c, nil
}
