// Package post reads a benchmark post in Markdown: its commands, its tables and printed summaries with the
// conditions stated around them, and the claims that it draws from those.
package post

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/markdown"
	"assay/pipelines/internal/adopt/campaign"
)

// Assemble pairs the loads of a script with its servers.
type Assemble func(name string, script campaign.Script) []*campaign.Campaign

// Post is what was read of one.
type Post struct {
	name, source string
	// masked holds the post's keys, and gathers what is left out of its prose and tables.
	masked campaign.Campaign

	blocks   []*block
	pictures int
	script   campaign.Script
	sheets   []*sheet
	versions map[string]fact // by program

	campaigns []*campaign.Campaign
}

type block struct {
	markdown.Block
	section *section
	// holdsFigures is set for a table of results, and for code with a printed summary.
	holdsFigures bool
	namesRelease bool
	// stated are its facts, once they have been read.
	stated    []fact
	factsRead bool
}

// section is a heading with all up to the next one. The first has no heading, and holds the others.
type section struct {
	heading  *block
	parent   *section
	children []*section
	blocks   []*block
}

var signs = regexp.MustCompile("(?m)^ *(```|~~~|\\|? *:?-+:? *\\|)")

// LooksLikeOne reports whether a text has a fenced block or a table, and is no script.
func LooksLikeOne(text string) bool { return !strings.HasPrefix(text, "#!") && signs.MatchString(text) }

// Read names its campaigns after name, and credits its tables to source. None of the keys is written anywhere.
func Read(name, source, text string, keys []string, assemble Assemble) (*Post, error) {
	p := &Post{name: name, source: source, masked: campaign.Campaign{Name: name, Keys: keys}}
	p.arrange(markdown.Parse(text))
	p.findSummaries()
	if err := p.followCode(); err != nil {
		return nil, err
	}
	p.campaigns = p.assemble(assemble)
	p.readVersions()
	p.readFigures()
	p.readClaims()
	for _, s := range p.sheets {
		s.followPipeline()
	}
	return p, nil
}

func (p *Post) arrange(blocks []markdown.Block) {
	current := &section{}
	firstPicture := 0
	for _, parsed := range blocks {
		b := &block{Block: parsed}
		if b.Kind != markdown.Code {
			b.Text = p.masked.Mask(b.Text)
			for _, row := range b.Rows {
				for i := range row {
					row[i] = p.masked.Mask(row[i])
				}
			}
		}
		switch b.Kind {
		case markdown.Heading:
			for current.heading != nil && current.heading.Level >= b.Level {
				current = current.parent
			}
			own := &section{heading: b, parent: current}
			current.children, current = append(current.children, own), own
		case markdown.Picture:
			p.pictures++
			if firstPicture == 0 {
				firstPicture = b.Line
			}
		case markdown.HTMLTable:
			p.omit(b.Line, b.Text, "a table in HTML is not read")
		}
		b.section = current
		current.blocks, p.blocks = append(current.blocks, b), append(p.blocks, b)
	}
	if p.pictures > 0 {
		p.omit(firstPicture, fmt.Sprint("pictures: ", p.pictures), "figures in pictures are not read")
	}
}

func place(line int) string { return fmt.Sprint("line ", line) }

// lineOf is the reverse of place.
func lineOf(where string) (line int) {
	_, _ = fmt.Sscanf(where, "line %d", &line) // 0 for another kind of place
	return line
}

func (p *Post) omit(line int, text, why string) {
	p.masked.LeftOut = append(p.masked.LeftOut, leftOut(line, text, why))
}

func leftOut(line int, text, why string) campaign.LeftOut {
	return campaign.LeftOut{Where: place(line), Text: strings.Join(strings.Fields(text), " "), Why: why}
}

// Campaigns gives one for each model that the post's commands measure, with the tables of that model.
// The other tables join the only campaign, or else make one of their own.
func (p *Post) Campaigns() []*campaign.Campaign {
	all := slices.Clone(p.campaigns)
	runnable := slices.DeleteFunc(slices.Clone(all), func(c *campaign.Campaign) bool { return c.Refused != nil })
	var rest []*sheet
	for _, s := range p.sheets {
		if s.campaign == nil && len(runnable) == 1 {
			s.campaign = runnable[0]
		} else if s.campaign == nil {
			rest = append(rest, s)
		}
	}
	for _, c := range runnable {
		p.noteWarmup(c)
		p.addSheets(c, slices.DeleteFunc(slices.Clone(p.sheets), func(s *sheet) bool { return s.campaign != c }))
	}
	if rest != nil {
		tables := p.tablesAlone(rest)
		if len(all) > 0 {
			tables.Name += "-tables"
		}
		all = append(all, tables)
	}
	return all
}

// noteWarmup lists a warm-up that the post tells of, where the commands have none.
func (p *Post) noteWarmup(c *campaign.Campaign) {
	warms := func(run campaign.Run) bool {
		return run.Load.Warmup.Requests.IsSet() || run.Load.Warmup.Seconds.IsSet()
	}
	for _, b := range p.blocks {
		for _, f := range b.facts() {
			if f.name == "warmup" && f.value != "none" && !slices.ContainsFunc(c.Runs, warms) {
				c.Omit(leftOut(f.line, f.text, "the commands show no such warm-up, so the pipeline has none"))
				return
			}
		}
	}
}

// WhyEmpty is the error for a post that gives no campaign.
func (p *Post) WhyEmpty() error {
	const most = 5
	why := "it has no table of times or rates, no printed summary, and no command of a client that assay knows"
	items := p.masked.Departures()
	for _, item := range items[:min(len(items), most)] {
		why += fmt.Sprintf("\n  %s: %s", item.Where, item.Why)
	}
	return fault.BadInputf("%s", why)
}

// Tables gives a campaign of all the post's tables and none of its commands, or nil if it has no figures.
func (p *Post) Tables() *campaign.Campaign {
	if len(p.sheets) == 0 {
		return nil
	}
	return p.tablesAlone(p.sheets)
}

func (p *Post) tablesAlone(sheets []*sheet) *campaign.Campaign {
	c := &campaign.Campaign{Name: p.name, Question: "What do the tables of " + p.name + " establish?"}
	if len(p.campaigns) == 0 {
		c.Omit(p.script.LeftOut...)
		for _, command := range p.script.Commands {
			c.Omit(command.Omit("the post sends no load that assay knows, so this is not run"))
		}
	}
	p.addSheets(c, sheets)
	return c
}

func (p *Post) addSheets(c *campaign.Campaign, sheets []*sheet) {
	c.Keys = append(c.Keys, p.masked.Keys...)
	for _, other := range p.campaigns {
		c.Keys = append(c.Keys, other.Keys...)
	}
	c.Omit(p.masked.LeftOut...)
	for _, s := range sheets {
		c.Omit(s.leftOut...)
	}
	c.Blocks = spell(c, p.source, sheets)
	slices.SortStableFunc(c.LeftOut, func(a, b campaign.LeftOut) int { return lineOf(a.Where) - lineOf(b.Where) })
}
