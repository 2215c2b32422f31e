package credential

import (
	"regexp"
	"slices"
	"strings"
)

// place is a way in which text gives a name its value.
type place struct {
	before []string       // what may precede the name; anything, if there are none
	name   *regexp.Regexp // nil for any
	value  *regexp.Regexp // matches what follows the name
	// accept tells a credential from what else may stand there, such as a name in a program or a sentence's next word.
	accept func(value string) bool
}

const (
	quote      = `\\*["']`
	withScheme = `(?i:(?:bearer|basic|token) )?`
	bare       = `(` + withScheme + `[^\s"'\\&;,<>()\[\]\x60]+)`
	quoted     = quote + `(` + withScheme + `[^\s"'\\]+)` + quote
)

func follows(pattern string) *regexp.Regexp { return regexp.MustCompile(`^` + pattern) }

var (
	plainWord = regexp.MustCompile(`^[A-Za-z][a-z]*[.:]?$|^[A-Z_]+$`)
	assigned  = follows(`=` + bare)
	login     = follows(`[= ](?:` + quote + `)?[^\s:"']*:` + bare)
	userInfo  = follows(`([^\s/:@"']*)(?::([^\s/@"']*))?@`)
)

var places = []place{
	{value: follows(`(?:` + quote + `\]?)?[ \t]*[:=][ \t]*(?:[\[(]\s*)?` + quoted), accept: Plausible},
	{value: follows(`(?:` + quote + `)?[ \t]*[:=][ \t]*` + bare), accept: Random},
	{before: []string{"-"}, value: follows(quote + `,\s*` + quoted), accept: Plausible},
	{before: []string{"?", "&", "&amp;", "--"}, value: assigned, accept: Plausible},
	{name: regexp.MustCompile(`^[A-Z0-9_]+$`), value: assigned, accept: Plausible},
	{name: regexp.MustCompile(`(?i)authorization$|^x-|^api-key$`), value: follows(`: *` + bare), accept: Plausible},
	{name: regexp.MustCompile(`(?i)cookie$`), value: follows(`: *([^\n"']+)`), accept: Plausible},
	{name: regexp.MustCompile(`^Bearer$`), value: follows(` ` + bare), accept: Random},
	{
		before: []string{"--"}, value: follows(`[ \t]+(?:\\\n\s*)?(?:` + quote + `)?(\w[^\s"'\\&;,<>()\x60]*)`),
		accept: func(value string) bool { return !plainWord.MatchString(value) },
	},
}

// longestValue bounds the search after each name.
const longestValue = 8 << 10

// inPlaces finds what stands in a text's places for credentials. If it is loose, any plausible value is accepted.
func inPlaces(text string, loose bool) (found []Found) {
	for start := 0; start < len(text); start++ {
		if !isAlphanumeric(rune(text[start])) {
			continue
		}
		end := start
		for end < len(text) && (isAlphanumeric(rune(text[end])) || strings.IndexByte("_.-", text[end]) >= 0) {
			end++
		}
		name, rest := text[start:end], text[end:min(len(text), end+longestValue)]
		if address, ok := strings.CutPrefix(rest, "://"); ok {
			found = append(found, inAddress(address)...)
		} else if (name == "u" || name == "user") && strings.HasSuffix(text[:start], "-") {
			found = append(found, inLogin(rest)...)
		} else if mayBeNamed(name) {
			found = append(found, afterName(text[:start], name, rest, loose)...)
		}
		start = end
	}
	return found
}

var hints = strings.Fields("key token secret pass pwd pat auth cred cookie bearer sig")

// mayBeNamed spares most words the cost of roleOf.
func mayBeNamed(name string) bool {
	lower := strings.ToLower(name)
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) }) && Named(name)
}

func afterName(before, name, rest string, loose bool) (found []Found) {
	precedes := func(text string) bool { return strings.HasSuffix(before, text) }
	for _, p := range places {
		if p.before != nil && !slices.ContainsFunc(p.before, precedes) || p.name != nil && !p.name.MatchString(name) {
			continue
		}
		if match := p.value.FindStringSubmatch(rest); match != nil {
			doubted := func(f Found) bool { return !loose && !p.accept(f.Value) }
			found = append(found, slices.DeleteFunc(held(name, match[1]), doubted)...)
		}
	}
	return found
}

// inLogin looks at what follows curl's -u or --user. Docker's takes a user and a group, so only a random value counts.
func inLogin(rest string) []Found {
	match := login.FindStringSubmatch(rest)
	if match == nil || !Random(match[1]) {
		return nil
	}
	return held("password", match[1])
}

// inAddress looks at what follows a URL's scheme.
func inAddress(address string) (found []Found) {
	match := userInfo.FindStringSubmatch(address)
	if match == nil {
		return nil
	}
	if user := match[1]; Plausible(user) && Random(user) {
		found = append(found, Found{user, "url_user"})
	}
	return append(found, held("url_password", match[2])...)
}
