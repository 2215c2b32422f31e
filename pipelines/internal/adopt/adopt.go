// Package adopt turns someone else's published campaign into pipelines. It executes nothing and fetches nothing.
//
// A kind of source gives campaigns, most simply by way of a campaign.Script:
//
//	shell.Shell   text -> the commands that it would run
//	tools.Read    a command -> a server or a client's load
//	Campaigns     commands -> campaigns, each load paired with its server
//	write.Files   a campaign -> main.hcl and small.vars.hcl
package adopt

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/credential"
	"assay/internal/fault"
	"assay/internal/textfile"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/document"
	"assay/pipelines/internal/adopt/shell"
	"assay/pipelines/internal/adopt/srtslurm"
	"assay/pipelines/internal/adopt/write"
	"assay/pipelines/internal/source"
)

// MaxSourceBytes bounds a source.
const MaxSourceBytes = source.MaxFileBytes

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Source is a text that states campaigns.
type Source struct {
	Path   string // as the user gave it
	Text   string // with LF line endings
	SHA256 string // of its bytes
}

// kind is a kind of source.
type kind struct {
	// recognises may go by the path or by the text.
	recognises func(Source) bool
	// campaigns gives an error only for a source of which nothing can be said.
	campaigns func(Source) ([]*campaign.Campaign, error)
}

// kinds are asked in order. What no other recognises is a script.
var kinds = []kind{
	{isPost, postCampaigns},
	{isManifest, manifestCampaigns},
	recipes(isVLLMTests, vllmTests),
	recipes(isInferenceX, inferenceXConfigs),
	recipes(srtslurm.Recognises, func(s Source, root *document.Node) ([]*campaign.Campaign, error) {
		return srtslurm.Campaigns(s.Stem(), root)
	}),
	{isNamedAsData, unknownData},
	{func(Source) bool { return true }, scriptCampaigns},
}

func scriptCampaigns(s Source) ([]*campaign.Campaign, error) {
	script := shell.New()
	if err := script.Follow(s.Text, 1); err != nil {
		return nil, err
	}
	return Campaigns(s.Stem(), script.Script()), nil
}

// Read reads a file, or else standard input.
func Read(path string, stdin io.Reader) (Source, error) {
	var content, text []byte
	var err error
	if path == Stdin {
		content, err = io.ReadAll(io.LimitReader(stdin, MaxSourceBytes+1))
	} else {
		content, err = textfile.ReadBytes(path, MaxSourceBytes)
	}
	if err == nil {
		text, err = source.Code(content)
	}
	s := Source{Path: path, Text: string(text), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
	if err != nil {
		return s, fault.BadInputf("%s: %w", s.Name(), err)
	}
	return s, nil
}

// Name is what pipelines and messages call it.
func (s Source) Name() string {
	if s.Path == Stdin {
		return "standard input"
	}
	return filepath.Base(s.Path)
}

// Stem is its name without the ending, which suits a campaign that has no name of its own.
func (s Source) Stem() string {
	if s.Path == Stdin {
		return "adopted"
	}
	return strings.TrimSuffix(s.Name(), filepath.Ext(s.Path))
}

// Campaigns gives all that the source states, each with a name of its own that suits a folder.
func (s Source) Campaigns() ([]*campaign.Campaign, error) {
	i := slices.IndexFunc(kinds, func(k kind) bool { return k.recognises(s) })
	campaigns, err := kinds[i].campaigns(s)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name(), err)
	}
	if len(campaigns) == 0 {
		return nil, fault.BadInputf("%s: it runs no benchmark that assay knows. Those are vllm bench serve, "+
			"SGLang's and InferenceX's clients, aiperf profile, guidellm and wrk", s.Name())
	}
	keys, names := keysOf(credential.InText(s.Text)), write.Names{}
	for _, c := range campaigns {
		c.Keys = append(c.Keys, keys...)
		c.Name = names.New(write.Name(c.Mask(c.Name)))
	}
	return campaigns, nil
}

func keysOf(found []credential.Found) (keys []string) {
	for _, f := range found {
		keys = append(keys, f.Value)
	}
	return keys
}

// Files gives a campaign's pipeline, by file name.
func (s Source) Files(c *campaign.Campaign) map[string][]byte {
	return write.Files(c, fmt.Sprintf("%s, SHA-256 %s", s.Name(), s.SHA256)+c.AlsoFrom)
}
