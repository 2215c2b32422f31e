package llmtest

import (
	"hash/fnv"
	"math/rand/v2"
	"strings"
)

// Tokenize makes a token of each word, between white space.
func Tokenize(text string) []int {
	ids := []int{}
	for word := range strings.FieldsSeq(text) {
		ids = append(ids, int(hash(word)%(1<<30)))
	}
	return ids
}

// Template gives the prompt of a chat: a token for each message's role, and one that opens the reply.
func Template(messages []Message) string {
	var prompt strings.Builder
	for _, message := range messages {
		prompt.WriteString("<" + message.Role + "> " + message.Content + "\n")
	}
	return prompt.String() + "<assistant>"
}

// Each of these, after a space, is one token for common tokenizers too.
var vocabulary = strings.Fields(
	"time year people way day man thing woman life child world school state family student group " +
		"country problem hand part place case week company system program question work government number night point")

// Text gives the tokens of the reply to a prompt, each a space and a word. A longer reply begins with the shorter.
func Text(prompt string, tokens int) []string {
	random := rand.New(rand.NewPCG(hash(prompt), 0))
	text := make([]string, tokens)
	for i := range text {
		text[i] = " " + vocabulary[random.IntN(len(vocabulary))]
	}
	return text
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

// remember gives how many of a prompt's first tokens were cached, and caches them all. As in real
// servers, the last token is always computed. The caller holds the mutex.
func (s *Server) remember(salt string, ids []int) (cached int) {
	prefix := hash(salt)
	for i, id := range ids {
		prefix = (prefix ^ uint64(id+1)) * 0x9e3779b97f4a7c15
		prefix ^= prefix >> 29
		if s.cache[prefix] && i < len(ids)-1 {
			cached = i + 1
		}
		s.cache[prefix] = true
	}
	return cached
}
