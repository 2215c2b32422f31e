package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/engines/internal/decoder/runner"
	"assay/engines/internal/decoder/schedule"
	"assay/engines/internal/decoder/text"
)

// envelope is a whole reply, or one event of a stream.
type envelope struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index    int      `json:"index"`
	Text     *string  `json:"text,omitempty"`
	Message  *message `json:"message,omitempty"`
	Delta    *message `json:"delta,omitempty"`
	TokenIDs []int32  `json:"token_ids,omitempty"`
	Finish   *string  `json:"finish_reason"`
}

type message struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	Details    struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// completion is a reply in the making.
type completion struct {
	*request
	chat     bool
	language *text.Language
	job      *runner.Job
	text     text.Stream
	envelope envelope
	usage    usage
	// finish is empty until the last token.
	finish string
}

func (s *Service) complete(w http.ResponseWriter, from *http.Request, chat bool) error {
	r, err := s.read(w, from)
	if err != nil {
		return err
	}
	c := &completion{request: r, chat: chat, language: s.Language}
	c.text.Stops, err = r.stops()
	if err != nil {
		return err
	}
	work, err := s.work(r, chat)
	if err != nil {
		return err
	}
	c.job, err = s.Runner.Submit(work)
	if err != nil {
		return err
	}
	defer c.job.Cancel()

	c.usage.Prompt = len(work.Prompt)
	c.envelope = envelope{
		ID: "cmpl-" + rand.Text(), Object: "text_completion", Created: time.Now().Unix(), Model: s.Model,
	}
	if chat {
		c.envelope.ID, c.envelope.Object = "chat"+c.envelope.ID, "chat.completion"
	}
	if r.Stream {
		c.stream(from.Context(), w)
		return nil
	}
	return c.whole(from.Context(), w)
}

// next waits for a token, and gives the text that may be sent with it.
func (c *completion) next(ctx context.Context) (id int32, words string, err error) {
	token, err := c.job.Next(ctx)
	if err != nil {
		return 0, "", err
	}
	c.usage.Completion++
	c.usage.Total, c.usage.Details.Cached = c.usage.Prompt+c.usage.Completion, c.job.Cached()
	var piece string
	if hidden := *cmp.Or(c.SkipSpecialTokens, new(true)) && c.language.Special(int(token.ID)); !hidden &&
		token.Finish != schedule.ByEnd {
		piece = c.language.Piece(int(token.ID))
	}
	words, stopped := c.text.Add(piece, c.usage.Completion > c.MinTokens)
	switch {
	case stopped:
		c.job.Finish()
		c.finish = "stop"
	case token.Finish == schedule.ByEnd:
		words, c.finish = words+c.text.Rest(), "stop"
	case token.Finish == schedule.ByLength:
		words, c.finish = words+c.text.Rest(), "length"
	}
	return token.ID, words, nil
}

func (c *completion) choose(words string, ids []int32) []choice {
	only := choice{Finish: lo.EmptyableToPtr(c.finish)}
	switch {
	case !c.chat:
		only.Text = &words
	case !c.Stream:
		only.Message = &message{text.Assistant, words}
	case c.usage.Completion == 1:
		only.Delta = &message{text.Assistant, words}
	default:
		only.Delta = &message{Content: words}
	}
	if c.ReturnTokenIDs {
		only.TokenIDs = ids
	}
	return []choice{only}
}

func (c *completion) whole(ctx context.Context, w http.ResponseWriter) error {
	var all strings.Builder
	var ids []int32
	for c.finish == "" {
		id, words, err := c.next(ctx)
		if err != nil {
			return err
		}
		all.WriteString(words)
		ids = append(ids, id)
	}
	c.envelope.Choices, c.envelope.Usage = c.choose(all.String(), ids), &c.usage
	send(w, http.StatusOK, c.envelope)
	return nil
}

// stream sends an event for each token, even one that shows no text, and none before the first. Writes are not
// checked: one fails only when the client has gone, which ends ctx.
func (c *completion) stream(ctx context.Context, w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	control, encoder := http.NewResponseController(w), json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	emit := func(event any) {
		_, _ = io.WriteString(w, "data: ")
		_ = encoder.Encode(event)
		_, _ = io.WriteString(w, "\n")
	}
	defer func() { _, _ = io.WriteString(w, "data: [DONE]\n\n") }()
	if c.chat {
		c.envelope.Object += ".chunk"
	}
	if c.StreamOptions.Continuous {
		c.envelope.Usage = &c.usage
	}
	for c.finish == "" {
		if !c.job.Ready() {
			_ = control.Flush()
		}
		id, words, err := c.next(ctx)
		if err != nil {
			_, body := describe(err)
			emit(body)
			return
		}
		c.envelope.Choices = c.choose(words, []int32{id})
		emit(&c.envelope)
		if c.usage.Completion == 1 {
			_ = control.Flush()
		}
	}
	if c.StreamOptions.IncludeUsage {
		c.envelope.Choices, c.envelope.Usage = []choice{}, &c.usage
		emit(&c.envelope)
	}
}
