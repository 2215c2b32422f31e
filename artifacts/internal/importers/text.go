package importers

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"assay/internal/textfile"
)

var (
	terminalCode = regexp.MustCompile(`\x1b(\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|\([AB0])`)
	plainer      = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "", "\u00a0", " ", "\u202f",
		" ", "\u200b", "", "\x1a", "")
)

// decode undoes what editors, shells and terminals do to a text.
func decode(content []byte) (string, error) {
	content, err := textfile.DecodeUnchecked(content, MaxBytes)
	if err != nil {
		return "", err
	}
	// A machine that loses power leaves zeros at the end of a log.
	content = bytes.TrimRight(content, "\x00")
	if bytes.IndexByte(content, 0) >= 0 {
		return "", textfile.ErrNotText
	}
	// Figures are ASCII, so a byte of another encoding in a log or a name is no reason to refuse them.
	text := plainer.Replace(showStrayBytes(content))
	if strings.Contains(text, "\x1b") {
		text = terminalCode.ReplaceAllString(text, "")
	}
	if strings.TrimSpace(text) == "" {
		return "", errEmpty
	}
	return text, nil
}

// A password may hold any character, so all up to the last @ counts as the user.
var (
	addressUser  = regexp.MustCompile(`(?s)://.*@`)
	addressQuery = regexp.MustCompile(`(?s)[?#;].*`)
)

func withoutUser(value string) string { return addressUser.ReplaceAllString(value, "://") }

const longestSetting = 200

// harmless makes a setting fit to store and print: one short line, and no user or query if it is an address.
func harmless(value string) string {
	if scheme, rest, isAddress := strings.Cut(value, "://"); isAddress {
		if query := strings.IndexAny(rest, "?#;"); query >= 0 && query < strings.LastIndex(rest, "@") {
			// Either the password holds a ? or the query an @, and no part is safe in both cases.
			rest = "..."
		}
		value = addressQuery.ReplaceAllString(withoutUser(scheme+"://"+rest), "")
	}
	words := strings.FieldsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	if letters := []rune(strings.Join(words, " ")); len(letters) > longestSetting {
		return string(letters[:longestSetting]) + "..."
	}
	return strings.Join(words, " ")
}

// besideFigures are the signs that stand in and beside numbers. Windows' code pages give each its Unicode number.
const besideFigures = "\u00a0°±"

// showStrayBytes writes other bytes that are not UTF-8 in hexadecimal, so that names which differ there stay apart.
func showStrayBytes(content []byte) string {
	if utf8.Valid(content) {
		return string(content)
	}
	var text strings.Builder
	for len(content) > 0 {
		r, size := utf8.DecodeRune(content)
		switch {
		case r != utf8.RuneError || size > 1:
			text.WriteRune(r)
		case strings.ContainsRune(besideFigures, rune(content[0])):
			text.WriteRune(rune(content[0]))
		default:
			fmt.Fprintf(&text, "%%%02X", content[0])
		}
		content = content[size:]
	}
	return text.String()
}
