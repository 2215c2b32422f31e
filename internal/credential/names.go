// Package credential tells keys, tokens and passwords from other text: by the place that holds them, such as
// an Authorization header, and by the shapes that their issuers give them.
package credential

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"
)

// role is what a name says of its value.
type role int

const (
	ordinary role = iota
	doubtful      // such as "key", which only a random value makes a credential
	certain
)

var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// wordsOf splits a name in any style, and drops its digits.
func wordsOf(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(word.FindAllString(name, -1), " ")))
}

func among(words string) func(string) bool {
	list := strings.Fields(words)
	return func(word string) bool { return slices.Contains(list, word) }
}

var (
	alwaysSecret = regexp.MustCompile(
		`(passw(or)?ds?|passphrase|sshpass|secrets?|credentials?|authorization|cookie|bearer|` +
			`(api|access|secret)keys?|(api|auth|access)token)$`)
	perhapsSecret = among("auth pass pwd pat creds sig signature")
	grantsAccess  = among("api access secret private auth master admin subscription license account bearer")
	// These tokens are a model's, and these keys look something up.
	modelToken = among(`eos bos pad unk sep cls mask stop start end first last next per special image video audio
		max min think new input output prompt draft bonus page continuation`)
	lookupKey = among(`cache idempotency routing partition shard sort sweep primary hash group row column object
		public pub host ssh socket session affinity dataset`)
)

// roleOf goes by a name's last word, since that says what the value is: token_file is a file.
func roleOf(name string) role {
	words := append([]string{"", ""}, wordsOf(name)...)
	before, last := words[len(words)-2], words[len(words)-1]
	isKey := last == "key" || last == "keys"
	switch {
	case alwaysSecret.MatchString(last), last == "token" && !modelToken(before):
		return certain
	case (isKey || last == "tokens") && grantsAccess(before):
		return certain
	case isKey && !lookupKey(before), perhapsSecret(last):
		return doubtful
	}
	return ordinary
}

// Named reports whether a name may be that of a credential.
func Named(name string) bool { return roleOf(name) != ordinary }

// shortest is the length below which a value guards nothing, and would be found all over a log.
const shortest = 6

var (
	// fillerWord has the words of what manuals tell their readers to send to a server that checks no key.
	fillerWord = among(`empty none null nil true false yes no not on off auto default unset unused disabled enabled
		required needed optional dummy fake mock test testing example sample demo placeholder redacted sensitive
		changeme change me your my the a an any anything some here insert replace public local localhost dev user
		tenant client
		sk hf api apikey key token secret password bearer basic access auth abc foo bar ollama lm studio lmstudio vllm
		sglang llama cpp openai include omit same origin string str`)
	notLiteral = regexp.MustCompile(`\$[{(]|^\$\w+$|^[<{\[(%@]|^-+[a-z]|\{\w*\}|\*\*\*|\.\.\.|` +
		`(?i:xxxx)|[^!-~]|://|^os\.environ/`)
	filePath = regexp.MustCompile(`^(~|\.\.?)/|^/([a-z_.-]+|Users|Volumes)(/|$)|(^|/)id_[a-z0-9_]+$|` +
		`\.(pem|key|crt|pub|json|ya?ml|txt|env|py|sh)$`)
	letterDigit = regexp.MustCompile(`[A-Za-z][0-9]|[0-9][A-Za-z]`)
	longNumber  = regexp.MustCompile(`[0-9]{7}`)
)

// placeholder reports whether a value is made of common words alone, as EMPTY and sk-no-key-required are.
func placeholder(value string) bool {
	words := wordsOf(value)
	unusual := func(word string) bool { return !fillerWord(word) }
	return len(words) > 0 && !slices.ContainsFunc(words, unusual) && !longNumber.MatchString(value)
}

// Common reports whether a value would be found all over a log, even if it was declared a secret.
func Common(value string) bool { return len(value) < 4 || fillerWord(strings.ToLower(value)) }

// Plausible reports whether a value could be a credential: it is no placeholder, path or reference, and not very short.
func Plausible(value string) bool {
	return len(value) >= shortest && !notLiteral.MatchString(value) && !filePath.MatchString(value) &&
		!placeholder(value) && (len(wordsOf(value)) > 0 || longNumber.MatchString(value))
}

// Random reports whether a value looks drawn by a machine, and not like a name.
func Random(value string) bool {
	const long, short = 12, 8
	if len(value) < long {
		return false
	}
	for run := range strings.FieldsFuncSeq(value, func(r rune) bool { return !isAlphanumeric(r) }) {
		digits := count(run, unicode.IsDigit)
		bothCases := 3*count(run, unicode.IsUpper) >= len(run) && 4*count(run, unicode.IsLower) >= len(run)
		if len(run) >= long && (bothCases || 0 < digits && digits < len(run)) {
			return true
		}
		if len(run) >= short && len(letterDigit.FindAllString(value, 3)) == 3 {
			return true
		}
	}
	return false
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func count(text string, is func(rune) bool) int {
	return lo.CountBy([]rune(text), is)
}
