package dataset

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// structureIn reads a list or an object from a cell: as JSON, or as Python prints it, which is how
// pandas writes one to CSV. For any other text, the result does not exist.
func structureIn(text string) gjson.Result {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return gjson.Result{}
	}
	if !isJSON(text) {
		text = fromPython(text)
		if !isJSON(text) {
			return gjson.Result{}
		}
	}
	return gjson.Parse(text)
}

// isJSON checks the nesting first, since a CSV cell has had no check and gjson.Valid recurses.
func isJSON(text string) bool {
	var state nesting
	length, _ := state.scan([]byte(text))
	return length == len(text) && state.depth == 0 && gjson.Valid(text)
}

// structure gives a column's value if the file has a list or an object there. A JSON string is
// text whatever it looks like. A CSV cell has no type, so it is taken for what it looks like.
func (r Row) structure(name string) gjson.Result {
	column := r.table.find(name)
	text, ok := r.at(column)
	if ok && (r.table.Syntax == SyntaxCSV || r.kinds != nil && r.kinds[column] == nested) {
		return structureIn(text)
	}
	return gjson.Result{}
}

var (
	pythonToken = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|array\(|,\s*dtype=[^)]*\)|[\w.+-]+|\S`)
	pythonWords = map[string]string{"True": "true", "False": "false", "None": "null", "nan": "null"}
)

// fromPython respells Python's lists and dictionaries, and NumPy's arrays, as JSON.
// Other text comes out as invalid JSON.
func fromPython(text string) string {
	var out strings.Builder
	afterValue, arrays := false, 0
	for _, token := range pythonToken.FindAllString(text, -1) {
		if token == "array(" {
			arrays++
			continue
		}
		if arrays > 0 && strings.HasSuffix(token, ")") {
			arrays--
			continue
		}
		if afterValue && !isOneOf(token, ",:]}") {
			out.WriteByte(',') // NumPy leaves it out
		}
		afterValue = !isOneOf(token, ",:[{")
		if word, ok := pythonWords[token]; ok {
			token = word
		} else if len(token) > 1 && (token[0] == '\'' || token[0] == '"') {
			token = fromPythonString(token)
		}
		out.WriteString(token)
	}
	return out.String()
}

func fromPythonString(quoted string) string {
	var text strings.Builder
	for rest := quoted[1 : len(quoted)-1]; rest != ""; {
		char, _, tail, err := strconv.UnquoteChar(rest, quoted[0])
		if err != nil {
			return "?"
		}
		text.WriteRune(char) // in Python, \xe9 is a character and not a byte
		rest = tail
	}
	return string(encode(text.String()))
}

// encode spells strings, valid JSON and collections of them, which cannot fail.
func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

// isOneOf reports whether a token is one of some punctuation marks.
func isOneOf(token, marks string) bool { return len(token) == 1 && strings.Contains(marks, token) }
