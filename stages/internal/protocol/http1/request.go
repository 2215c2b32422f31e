// Package http1 is an HTTP/1.1 client for measuring: requests are built once, replies are parsed
// as their bytes come, and nothing is retried, redirected, pooled or decompressed.
package http1

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"assay/internal/fault"
)

// Spec describes a request. Errors about it name a header at most, since any value may be a secret.
type Spec struct {
	Method string // GET if empty
	Path   string
	// Headers are layers: a name in a later one replaces the same name, in any case, in an earlier one.
	Headers []map[string]string
	Body    string
	// Placeholder stands for each request's number in the path, the headers' values and the body.
	Placeholder string
}

// Request is a request ready to send. It is never changed, so connections share it.
type Request struct {
	// The request's number goes between each two pieces of head and of body.
	head, body [][]byte
	bodyBytes  int // without the numbers
	totalBytes int
	hasLength  bool
	isHead     bool
	asksClose  bool
}

// NewRequest checks a request for a server and lays out its bytes.
func NewRequest(server Server, spec Spec) (*Request, error) {
	method := cmp.Or(spec.Method, http.MethodGet)
	if !httpguts.ValidHeaderFieldName(method) || method == http.MethodConnect {
		return nil, fault.BadInputf("the request's method %q cannot be sent", method)
	}
	path, err := spec.escapedPath()
	if err != nil {
		return nil, err
	}
	headers, err := mergeHeaders(append([]map[string]string{server.headers}, spec.Headers...))
	if err != nil {
		return nil, err
	}
	var head strings.Builder
	fmt.Fprintf(&head, "%s %s%s HTTP/1.1\r\nHost: %s\r\n", method, server.prefix, path, headers["host"].value)
	delete(headers, "host")
	for _, key := range slices.Sorted(maps.Keys(headers)) {
		fmt.Fprintf(&head, "%s: %s\r\n", headers[key].name, headers[key].value)
	}
	r := &Request{
		hasLength: spec.Body != "" ||
			slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, method),
		isHead:    method == http.MethodHead,
		asksClose: httpguts.HeaderValuesContainsToken([]string{headers["connection"].value}, "close"),
	}
	for _, piece := range spec.split(head.String()) {
		r.head = append(r.head, []byte(piece))
	}
	for _, piece := range spec.split(spec.Body) {
		r.body = append(r.body, []byte(piece))
		r.bodyBytes += len(piece)
	}
	r.totalBytes = head.Len() + len(spec.Body)
	return r, nil
}

// WithBody gives the same request with another body, which is sent as it is and not copied.
func (r Request) WithBody(body []byte) *Request {
	r.totalBytes += len(body) - r.bodyBytes
	r.body, r.bodyBytes, r.hasLength = [][]byte{body}, len(body), true
	return &r
}

// WithHeader gives the same request with one more header, which is not checked.
func (r Request) WithHeader(name, value string) *Request {
	last := len(r.head) - 1
	r.head = append(r.head[:last:last], fmt.Appendf(slices.Clip(r.head[last]), "%s: %s\r\n", name, value))
	return &r
}

func (s Spec) split(text string) []string {
	if s.Placeholder == "" {
		return []string{text}
	}
	return strings.Split(text, s.Placeholder)
}

// escapedPath percent-encodes what cannot stand in a request line, and leaves the rest as written.
func (s Spec) escapedPath() (string, error) {
	path := cmp.Or(s.Path, "/")
	if path[0] != '/' {
		return "", fault.BadInputf("the request's path must start with a slash")
	}
	var escaped strings.Builder
	for _, c := range []byte(path) {
		switch {
		case c < ' ' || c == 0x7f:
			return "", fault.BadInputf("the request's path holds a line break or another control character")
		case c == ' ' || c == '#' || c > 0x7f:
			fmt.Fprintf(&escaped, "%%%02X", c)
		default:
			escaped.WriteByte(c)
		}
	}
	return escaped.String(), nil
}

type header struct{ name, value string }

func mergeHeaders(layers []map[string]string) (map[string]header, error) {
	merged := map[string]header{}
	for _, layer := range layers {
		for _, name := range slices.Sorted(maps.Keys(layer)) {
			key := strings.ToLower(name)
			switch {
			case !httpguts.ValidHeaderFieldName(name):
				return nil, fault.BadInputf("%q is not a valid header name", name)
			case !httpguts.ValidHeaderFieldValue(layer[name]):
				return nil, fault.BadInputf(
					"the value of the header %s holds a line break or another control character", name)
			case key == "content-length" || key == "transfer-encoding":
				return nil, fault.BadInputf(
					"the header %s cannot be set: the body's length is worked out for each request", name)
			}
			merged[key] = header{name, layer[name]}
		}
	}
	return merged, nil
}

// appendHead appends all that precedes the body.
func (r *Request) appendHead(to, number []byte) []byte {
	to = appendJoined(to, r.head, number)
	if r.hasLength {
		to = append(to, "Content-Length: "...)
		to = strconv.AppendInt(to, int64(r.bodyBytes+(len(r.body)-1)*len(number)), 10)
		to = append(to, "\r\n"...)
	}
	return append(to, "\r\n"...)
}

func (r *Request) appendWhole(to, number []byte) []byte {
	return appendJoined(r.appendHead(to, number), r.body, number)
}

// stream writes the request without making a copy of its body.
func (r *Request) stream(to io.Writer, number []byte) error {
	w := bufio.NewWriterSize(to, shortRequest) // keeps its first error for Flush
	_, _ = w.Write(r.appendHead(nil, number))
	for i, piece := range r.body {
		if i > 0 {
			_, _ = w.Write(number)
		}
		_, _ = w.Write(piece)
	}
	return w.Flush()
}

func appendJoined(to []byte, pieces [][]byte, between []byte) []byte {
	to = append(to, pieces[0]...)
	for _, piece := range pieces[1:] {
		to = append(append(to, between...), piece...)
	}
	return to
}
