package compile

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var httpRequest = requestKind{
	judgedSpec(plan.RequestHTTP, callSettings(plan.InputID, schema.AnyRowColumn)), compileHTTP,
}

func compileHTTP(s settings, _ scope, _ *measure, cl *cell) { cl.Request.HTTPCall = compileCall(s) }

func callSettings(late ...string) []schema.Setting {
	return []schema.Setting{
		{Name: "method", Type: str, Unset: "`\"GET\"`, or `\"POST\"` with a body", Doc: "the HTTP method"},
		{
			Name: "path", Type: text(late...), Default: plan.NewText("/"),
			Doc: "the path and query; spaces and accents are percent-encoded",
		},
		{Name: "headers", Type: mapOf(text(late...)), Doc: "headers to send"},
		{
			Name: "body", Type: schema.Type{Form: schema.Body, Late: late},
			Doc: "the body; a map or a list is sent as JSON, with that `Content-Type`",
		},
	}
}

func compileCall(s settings) plan.HTTPCall {
	body := get[schema.Payload](s, "body")
	call := plan.HTTPCall{
		Method:  http.MethodGet,
		Path:    compilePath(s),
		Headers: compileHeaders(s),
		Body:    body.Text,
	}
	if s.has("method") {
		call.Method = strings.ToUpper(get[string](s, "method"))
		if !httpguts.ValidHeaderFieldName(call.Method) {
			s.fail("method", `must be one word, such as "GET" or "POST"`)
		}
	} else if !call.Body.IsZero() {
		call.Method = http.MethodPost
	}
	isType := func(name string) bool { return strings.EqualFold(name, "Content-Type") }
	if body.JSON && !slices.ContainsFunc(slices.Collect(maps.Keys(call.Headers)), isType) {
		headers := map[string]plan.Text{"Content-Type": plan.NewText("application/json")}
		maps.Copy(headers, call.Headers)
		call.Headers = headers
	}
	return call
}

func compilePath(s settings) plan.Text {
	path := get[plan.Text](s, "path")
	return plan.NewText(checkPath(s, path.Reveal()), path.Sensitive()...)
}

// plainPath gives a path setting that cannot be sensitive, or "" if it has no value.
func plainPath(s settings) string {
	if s.values["path"] == nil {
		return ""
	}
	return checkPath(s, get[string](s, "path"))
}

// checkPath gives a path as it goes on the request line. Its messages do not quote it: it may be sensitive.
func checkPath(s settings, path string) string {
	if strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://") {
		s.fail("path", `must be only a path, such as "/health". The address belongs in an endpoint's url`)
	}
	var encoded strings.Builder
	if !strings.HasPrefix(path, "/") {
		encoded.WriteByte('/')
	}
	late := schema.Placeholders(path)
	if len(late) > 0 && late[0].Column != "" && strings.HasPrefix(path, late[0].Text) {
		s.fail("path",
			`must start with a slash of its own, as in "/${row.NAME}", so the column's values should have none`)
	}
	for i := 0; i < len(path); i++ {
		switch b := path[i]; {
		case len(late) > 0 && strings.HasPrefix(path[i:], late[0].Text):
			encoded.WriteString(late[0].Text)
			i, late = i+len(late[0].Text)-1, late[1:]
		case b < ' ' || b == 0x7f || b == '#':
			s.fail("path",
				"cannot hold a line break, a control character or a #. Write urlencode(...) around such text")
			return "/"
		case b == ' ' || b > 0x7f:
			fmt.Fprintf(&encoded, "%%%02X", b)
		default:
			encoded.WriteByte(b)
		}
	}
	return encoded.String()
}

func compileHeaders(s settings) map[string]plan.Text {
	headers := getMap[plan.Text](s, "headers")
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		switch lower := strings.ToLower(name); {
		case !httpguts.ValidHeaderFieldName(name):
			s.fail("headers", "has %.70q, which is not a valid name for a header", name)
		case !httpguts.ValidHeaderFieldValue(headers[name].Reveal()):
			s.fail("headers",
				"has a line break or a control character in the value of %q. trimspace(...) drops a trailing one", name)
		case lower == "content-length" || lower == "transfer-encoding":
			s.fail("headers", "cannot set %q, which follows from the body", name)
		case seen[lower]:
			s.fail("headers", "has %q twice, in different case", name)
		default:
			seen[lower] = true
		}
	}
	return headers
}

// checkURL gives an endpoint's address without a trailing slash. Its messages do not quote it: it may hold a password.
func checkURL(s settings, setting, address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		s.fail(setting, `must be an http or https address, such as "http://127.0.0.1:8080"`)
	case u.User != nil:
		s.fail(setting, "cannot hold a user or a password, which the run would store. "+
			"Send an Authorization header made from a sensitive variable")
	case u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		s.fail(setting, "cannot hold a query or a fragment. A query belongs in the request's path")
	default:
		// too many digits give a large port
		if port, _ := strconv.Atoi(u.Port()); u.Port() != "" && (port < 1 || port > 65535) {
			s.fail(setting, "has a port that is not from 1 to 65535")
		}
		return strings.TrimRight(u.String(), "/")
	}
	return ""
}
