package doc

// Rewrite passes the text of the page's blocks through a function. It leaves the pictures alone.
func (p *Page) Rewrite(with func(string) string) {
	text := func(lines ...Text) {
		for _, line := range lines {
			for i := range line {
				line[i].Text = with(line[i].Text)
			}
		}
	}
	for i, block := range p.Blocks {
		switch b := block.(type) {
		case Paragraph:
			text(b.Text)
		case Lead:
			text(b.Text)
		case Caption:
			text(b.Text)
		case Banner:
			text(b.Items...)
		case Facts:
			for _, fact := range b {
				text(fact.Lines...)
			}
		case Table:
			for j := range b.Columns {
				b.Columns[j].Definition = with(b.Columns[j].Definition)
			}
			for _, row := range b.Rows {
				for _, cell := range row {
					text(cell.Main, cell.Detail)
				}
			}
		case Notes:
			for j := range b {
				b[j].Text = with(b[j].Text)
			}
		case Command:
			p.Blocks[i] = Command(with(string(b)))
		}
	}
}
