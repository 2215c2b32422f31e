package plan

// The kinds of scrape.
const (
	// ScrapeJSON reads every number of a JSON document, named by its dotted path.
	ScrapeJSON = "json"
	// ScrapePrometheus reads the text exposition format. A bare name is the sum over its labels.
	ScrapePrometheus = "prometheus"
	// ScrapeTriton reads Triton's statistics extension.
	ScrapeTriton = "triton"
)

// Scrape reads a server's own figures before, during and after the window.
type Scrape struct {
	Kind     string   `json:"kind"`
	Name     string   `json:"name"`
	From     string   `json:"from"` // the name of one of the cell's provisions
	Path     string   `json:"path"`
	Interval Duration `json:"interval"`
	// Settle is how long the server must be left idle before the scrapes at the window's edges,
	// for counters that it publishes late.
	Settle Duration `json:"settle,omitempty"`
	Triton *Triton  `json:"triton,omitempty"` // set for that kind
}

// Triton holds the settings of a scrape of Triton's statistics.
type Triton struct {
	Model string `json:"model,omitempty"` // empty for the only one that was used
	// InferencesFrom names the extract that says how many inferences a request caused.
	InferencesFrom string `json:"inferences_from,omitempty"`
	// AllowForeign gives the figures, with a caveat, even if others used the model.
	AllowForeign bool `json:"allow_foreign,omitempty"`
}

// TritonScrape gives the scrape that the cell's built-in Triton metrics come from, or nil.
func (c *Cell) TritonScrape() *Scrape {
	for i := range c.Scrapes {
		if c.Scrapes[i].Triton != nil {
			return &c.Scrapes[i]
		}
	}
	return nil
}
