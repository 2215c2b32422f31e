package credential

import (
	"encoding/base64"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Found is a credential.
type Found struct {
	Value string
	// Place is the name that it stood under, or the kind of key that it looks like. It is safe to print.
	Place string
}

var scheme = regexp.MustCompile(`^(?i:bearer|basic|token|api-?key|key) +`)

// held gives the credentials that a value is under a name.
func held(name, value string) []Found {
	role := roleOf(name)
	value = strings.TrimSpace(value)
	prefix := scheme.FindString(value)
	value = value[len(prefix):]
	if role == ordinary {
		return nil
	}
	if strings.HasSuffix(strings.ToLower(name), "cookie") {
		return inCookies(name, value)
	}
	if !Plausible(value) || role == doubtful && !Random(value) {
		return nil
	}
	if strings.EqualFold(prefix, "basic ") {
		decoded, err := base64.StdEncoding.DecodeString(value)
		if user, password, ok := strings.Cut(string(decoded), ":"); err == nil && ok && !Plausible(password) && !Random(user) {
			return nil
		}
	}
	return []Found{{value, name}}
}

func inCookies(header, cookies string) (found []Found) {
	for cookie := range strings.SplitSeq(cookies, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(cookie), "=")
		if Plausible(value) && (Random(value) || roleOf(name) != ordinary || strings.Contains(name, "sess")) {
			found = append(found, Found{value, header})
		}
	}
	return found
}

// A place is a pattern whose groups are a name and a value.
const (
	name   = `([A-Za-z][\w.-]*)`
	quote  = `\\*["']`
	bare   = `((?i:(?:bearer|basic|token) )?[^\s"'\\&;,<>()\[\]` + "`" + `]+)`
	phrase = `((?i:(?:bearer|basic|token) )?[^\s"'\\]+)`
)

var (
	// After these stands a literal value.
	literalPlaces = []*regexp.Regexp{
		regexp.MustCompile(name + `(?:` + quote + `\]?)?[ \t]*[:=][ \t]*(?:[\[(]\s*)?` + quote + phrase + quote),
		regexp.MustCompile(`--?` + name + quote + `,\s*` + quote + phrase + quote),
		regexp.MustCompile(`(?:[?&]|&amp;|--)` + name + `=` + bare),
		regexp.MustCompile(`\b([A-Z][A-Z0-9_]*)=` + bare),
		regexp.MustCompile(`(?i)\b((?:proxy-)?authorization|x-[\w-]+|api-key): *` + bare),
	}
	// After these may stand a name in a program, or the next word of a sentence.
	loosePlaces = []*regexp.Regexp{
		regexp.MustCompile(name + `(?:` + quote + `)?[ \t]*[:=][ \t]*` + bare),
		regexp.MustCompile(`\b(Bearer) ` + bare),
	}
	flagPlace = regexp.MustCompile(`--` + name + `[ \t]+(?:\\\n\s*)?(?:` + quote + `)?(\w[^\s"'\\&;,<>()\x60]*)`)
	userInfo  = regexp.MustCompile(`\b[a-z][a-z0-9+]*://([^\s/:@"']*)(?::([^\s/@"']*))?@`)
	cookies   = regexp.MustCompile(`(?i)\b(cookie): *([^\n"']+)`)
	flag      = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)
	plainWord = regexp.MustCompile(`^[A-Za-z][a-z]*[.:]?$|^[A-Z_]+$`)
	hint      = regexp.MustCompile(`key|token|secret|pass|pwd|pat\b|auth|cred|cookie|bearer|sig|@`)
)

// inPlaces finds what stands in a text's places for credentials. If it is not loose, a bare word must look random.
func inPlaces(text string, loose bool) (found []Found) {
	if !hint.MatchString(strings.ToLower(text)) {
		return nil
	}
	look := func(place *regexp.Regexp, accept func(value string) bool) {
		for rest := text; ; {
			at := place.FindStringSubmatchIndex(rest)
			if at == nil {
				return
			}
			for _, f := range held(rest[at[2]:at[3]], rest[at[4]:at[5]]) {
				if loose || accept(f.Value) {
					found = append(found, f)
				}
			}
			// A value may hold a place of its own, as in --env=HF_TOKEN=VALUE.
			rest = rest[max(at[3], at[5]-longestName):]
		}
	}
	for _, place := range append(slices.Clip(literalPlaces), cookies) {
		look(place, Plausible)
	}
	for _, place := range loosePlaces {
		look(place, Random)
	}
	look(flagPlace, func(value string) bool { return !plainWord.MatchString(value) })
	for _, match := range userInfo.FindAllStringSubmatch(text, -1) {
		if user := match[1]; Plausible(user) && Random(user) {
			found = append(found, Found{user, "url_user"})
		}
		found = append(found, held("url_password", match[2])...)
	}
	return found
}

// longestName bounds how much of a value is searched again, which keeps the search linear.
const longestName = 256

// InText finds the credentials in a script, a command line, a URL or a body.
func InText(text string) []Found { return append(inPlaces(text, false), Keys(text)...) }

// InConfig finds those in a configuration file, where a value needs no quotes.
func InConfig(text string) []Found { return append(inPlaces(text, true), Keys(text)...) }

// InValue finds those in a value as encoding/json decodes it, which stands under a name. In a list, a flag names the
// words after it. Each string is also searched with inText.
func InValue(name string, value any, inText func(string) []Found) (found []Found) {
	switch value := value.(type) {
	case string:
		return append(held(name, value), inText(value)...)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, InValue(key, value[key], inText)...)
		}
	case []any:
		under, first := name, true
		for _, element := range value {
			text, _ := element.(string)
			if flag.MatchString(text) {
				under, first = text, true
				continue
			}
			// A flag may take several keys, or be followed by a positional argument.
			if !first && (!Random(text) || strings.ContainsAny(text, "/.")) {
				under = name
			}
			first = false
			if (under == "-u" || under == "--user") && strings.Contains(text, ":") {
				_, password, _ := strings.Cut(text, ":")
				found = append(found, held("password", password)...)
			}
			found = append(found, InValue(under, element, inText)...)
		}
	}
	return found
}

// InEnviron gives the credentials among entries of the form NAME=VALUE.
func InEnviron(environ []string) (values []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		for _, found := range InValue(name, value, InText) {
			values = append(values, found.Value)
		}
	}
	return values
}

// Once gives an InText that passes over a text that it has seen. The cells of a plan share most of theirs.
func Once() func(string) []Found {
	seen := map[string]bool{}
	return func(text string) []Found {
		if seen[text] {
			return nil
		}
		seen[text] = true
		return InText(text)
	}
}
