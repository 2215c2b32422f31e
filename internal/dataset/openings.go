package dataset

import (
	"fmt"
	"strings"
)

// Opening is the first two messages of a conversation, whoever says them.
type Opening struct {
	Row           int64
	Prompt, Reply string
}

// Openings is what the clients of vLLM and SGLang take from ShareGPT.
type Openings struct {
	Counts
	Rows []Opening
}

// ReadOpenings reads a file of conversations.
func ReadOpenings(path string) (*Openings, error) {
	all, kept := &Openings{Counts: Counts{Format: "sharegpt"}}, 0
	table, err := all.scan(path, func(row Row) error {
		var texts []string
		for _, name := range conversationColumns {
			for _, message := range row.structure(name).ForEach {
				if len(texts) < 2 {
					texts = append(texts, strings.Clone(member(message, "value", "content").Str))
				}
			}
		}
		if len(texts) < 2 || texts[0] == "" {
			return unusable("fewer than two messages")
		}
		kept += len(texts[0]) + len(texts[1]) + itemOverhead
		if kept > maxSetBytes {
			return fmt.Errorf("its first turns are past the limit of %d MiB", maxSetBytes>>20)
		}
		all.Rows = append(all.Rows, Opening{row.Index, texts[0], texts[1]})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, all.close(path, table, len(all.Rows))
}
