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
		user, password, ok := strings.Cut(string(decoded), ":")
		if err == nil && ok && !Plausible(password) && !Random(user) {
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

var flag = regexp.MustCompile(`^--?[A-Za-z][\w.-]*$`)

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

// Inherited is InEnviron without the short values. Nobody has said that those are secrets, and they may be any word.
func Inherited(environ []string) []string {
	const shortest = 8
	return slices.DeleteFunc(InEnviron(environ), func(value string) bool { return len(value) < shortest })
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
