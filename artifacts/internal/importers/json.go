package importers

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

var documentStart = regexp.MustCompile(`^(\{\s*["}]|\[\s*[{\]])`)

// readJSON reads one document, or several in a row. If the text does not start with one, it is
// what a tool printed, and lines of other kinds are passed over.
func readJSON(text string) (results []*Result, err error) {
	var stranger error
	onlyJSON := documentStart.MatchString(strings.TrimSpace(text))
	for line := 1; ; {
		rest := strings.TrimLeft(text, " \t\n")
		line, text = line+strings.Count(text[:len(text)-len(rest)], "\n"), rest
		if text == "" {
			break
		}
		if !documentStart.MatchString(text) {
			if onlyJSON && failureSign.MatchString(text) {
				return nil, cutShortAt(line, "a run failed after the results above", results)
			}
			if onlyJSON {
				return nil, errorAt(line, "text that is not a JSON object follows the results")
			}
			_, text, _ = strings.Cut(text, "\n")
			line++
			continue
		}
		document, length := cutDocument(text)
		if length == 0 {
			return nil, errorAt(line, "the JSON that starts here is nested more than %d deep", deepest)
		}
		if err := checkSyntax(document, line, results); err != nil {
			return nil, err
		}
		found, err := readDocument(document, line)
		if errors.As(err, new(otherKind)) && !onlyJSON {
			stranger = err
		} else if err != nil {
			return nil, err
		}
		results = append(results, found...)
		if len(results) > MaxResults {
			return nil, errTooMany
		}
		line, text = line+strings.Count(document, "\n"), text[length:]
	}
	if len(results) == 0 && errors.Is(stranger, errUnknown) {
		return nil, nil
	} else if len(results) == 0 {
		return nil, stranger
	}
	return results, nil
}

const deepest = 200

// cutDocument gives the object or array that opens the text, with quotes around the bare
// Infinity and NaN that Python writes, and its length in the text: 0 if it is nested too deep.
func cutDocument(text string) (document string, length int) {
	var mended strings.Builder
	copied, depth := 0, 0
	for length < len(text) {
		switch text[length] {
		case '"':
			for length++; length < len(text) && text[length] != '"'; length++ {
				if text[length] == '\\' {
					length++
				}
			}
		case '{', '[':
			depth++
			if depth > deepest {
				return "", 0
			}
		case '}', ']':
			depth--
		case 'I', 'N', '-':
			for _, word := range []string{"Infinity", "-Infinity", "NaN"} {
				if strings.HasPrefix(text[length:], word) {
					mended.WriteString(text[copied:length] + `"` + word + `"`)
					copied = length + len(word)
					length = copied - 1
					break
				}
			}
		}
		length = min(length+1, len(text))
		if depth == 0 {
			break
		}
	}
	if copied == 0 {
		return text[:length], length
	}
	mended.WriteString(text[copied:length])
	return mended.String(), length
}

// checkSyntax is given the results before the document, which a crash leaves standing.
func checkSyntax(document string, line int, finished []*Result) error {
	if gjson.Valid(document) {
		return nil
	}
	// The standard decoder takes a copy, but says where the fault is.
	err := json.NewDecoder(strings.NewReader(document)).Decode(new(struct{}))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && !failureSign.MatchString(document) {
		before := document[:max(0, min(int(syntax.Offset)-1, len(document)))]
		return errorAt(line+strings.Count(before, "\n"), "the JSON is broken: %v", syntax)
	}
	return cutShortAt(line, "the JSON that starts here is cut short", finished)
}

func readDocument(document string, line int) ([]*Result, error) {
	parsed := gjson.Parse(document)
	if parsed.IsObject() {
		return readObject(parsed, line)
	}
	results, err := readEach(parsed, line, readObject)
	if err == nil && len(results) == 0 {
		err = errorAt(line, "the list holds no result")
	}
	return results, err
}

// readEach reads the members of an array that starts at the given line.
func readEach(
	array gjson.Result, line int, read func(gjson.Result, int) ([]*Result, error),
) (results []*Result, err error) {
	rest := array.Raw
	array.ForEach(func(_, member gjson.Result) bool {
		before, after, _ := strings.Cut(rest, member.Raw)
		line += strings.Count(before, "\n")
		var found []*Result
		found, err = read(member, line)
		results = append(results, found...)
		if len(results) > MaxResults {
			err = errTooMany
		}
		line, rest = line+strings.Count(member.Raw, "\n"), after
		return err == nil
	})
	return results, err
}

func readObject(parsed gjson.Result, line int) ([]*Result, error) {
	o, err := newObject(parsed, line)
	if err != nil {
		return nil, err
	}
	var read func(object)
	switch {
	case o.has("benchmarks.0.metrics"):
		before, _, _ := strings.Cut(parsed.Raw, o.get("benchmarks").Raw)
		return readGuideLLM(o, line+strings.Count(before, "\n"))
	case o.has("avg_ts") && o.has("n_gen"):
		return []*Result{llamaResult(line, o.scalars())}, nil
	case o.has("completed") && o.has("total_output_tokens_retokenized", "mean_e2e_latency_ms", "sharegpt_output_len"):
		o.Result, read = newResult(SGLang, line), readSGLang
	case o.has("completed") && o.has("model_id", "num_prompts", "total_input_tokens"):
		o.Result, read = newResult(VLLM, line), readVLLM
	case isAIPerf(o):
		o.Result, read = newResult(AIPerf, line), readAIPerf
	default:
		return nil, otherJSON(o, line)
	}
	read(o)
	return []*Result{o.Result}, nil
}

// object is a JSON object, and the result that is being made from it.
type object struct {
	*Result
	// members is split once, since a file with every reply in it is too long to search for each field.
	members map[string]gjson.Result
}

const mostMembers = 10_000

func newObject(parsed gjson.Result, line int) (o object, err error) {
	o.members = map[string]gjson.Result{}
	if !parsed.IsObject() {
		return o, nil
	}
	parsed.ForEach(func(key, value gjson.Result) bool {
		if earlier, twice := o.members[key.Str]; twice && earlier.Raw != value.Raw {
			err = errorAt(line, "an object has two values under one name")
		} else if len(o.members) == mostMembers {
			err = errUnknown
		}
		o.members[key.Str] = value
		return err == nil
	})
	return o, err
}

// find gives the first of the dotted paths that has a value, which null is not.
func (o object) find(paths ...string) (string, gjson.Result) {
	for _, path := range paths {
		name, rest, nested := strings.Cut(path, ".")
		value := o.members[name]
		if nested {
			value = value.Get(rest)
		}
		if value.Type != gjson.Null {
			return path, value
		}
	}
	return paths[0], gjson.Result{}
}

func (o object) get(paths ...string) gjson.Result {
	_, value := o.find(paths...)
	return value
}

func (o object) has(paths ...string) bool { return o.get(paths...).Exists() }

func (o object) text(paths ...string) string {
	if value := o.get(paths...); value.Type != gjson.JSON {
		return value.String()
	}
	return ""
}

// setting gives a number of the setup, or 0 if there is none.
func (o object) setting(paths ...string) float64 {
	number, _ := strconv.ParseFloat(o.text(paths...), 64)
	return number
}

// figure gives a measured number. Anything else in its place is a fault.
func (o object) figure(path string) (number float64, found bool) {
	if !o.has(path) {
		return 0, false
	}
	number, err := strconv.ParseFloat(o.text(path), 64)
	if err != nil {
		o.fail("%s is not a number", path)
	}
	return number, err == nil
}

func (o object) count(path string) float64 {
	number, found := o.figure(path)
	if !found {
		o.fail("the result of %s has no %s", o.Tool, path)
	} else if number != math.Trunc(number) || math.IsInf(number, 0) {
		o.fail("%s is not a whole number", path)
	}
	return number
}

// take adds the figure at the first of the paths that has one.
func (o object) take(name string, paths ...string) {
	path, _ := o.find(paths...)
	if number, found := o.figure(path); found {
		o.add(name, path, number)
	}
}

func (o object) takeTime(name, path string, msPerUnit float64) {
	if number, found := o.figure(path); found {
		o.addTime(name, path, number*msPerUnit)
	}
}

func (o object) takeWindow(path string, secondsPerUnit float64) {
	if number, found := o.figure(path); found {
		o.addWindow(path, number*secondsPerUnit)
	}
}

func (o object) scalars() map[string]string {
	texts := map[string]string{}
	for name := range o.members {
		if value := o.members[name]; value.Type != gjson.JSON {
			texts[name] = value.String()
		}
	}
	return texts
}

// incidental matches the names of settings that change from one repeat to the next.
var incidental = regexp.MustCompile(
	`(?i)(^|_)(seed|ports?|pid|id_?|date|time|timestamp|trial|dir|directory|artifacts|run|repeat|iteration|key|` +
		`headers?|internal_states|num_tokens|cli_command)($|_)`)

// keepSettings lets all the settings in a value tell setups apart, without storing any.
func (r *Result) keepSettings(value gjson.Result, depth int) {
	switch {
	case depth == 0:
	case value.IsObject():
		members := value.Map()
		for _, name := range slices.Sorted(maps.Keys(members)) {
			if !incidental.MatchString(name) {
				r.keepPrivate(name)
				r.keepSettings(members[name], depth-1)
			}
		}
	case value.IsArray():
		value.ForEach(func(_, member gjson.Result) bool {
			r.keepSettings(member, depth-1)
			return true
		})
	default:
		r.keepPrivate(value.String())
	}
}

// settingsDepth is as deep as any tool nests its settings.
const settingsDepth = 8
