package pipelines

import "assay/pipelines/internal/adopt/write"

var (
	SpellCell   = spellCell
	AdoptScript = adoptScript
)

func (a *Adopted) Main() string { return string(a.files[write.Main]) }
