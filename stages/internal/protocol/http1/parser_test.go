package http1

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
)

// parsed is all that a reader makes of a stream.
type parsed struct {
	Status   int
	Notes    string // the header X-Note
	Body     string
	Reusable bool
	Rest     string
}

// parse feeds a stream in pieces of the sizes that next gives, and then closes it.
func parse(stream string, toHead bool, next func() int) (parsed, error) {
	var (
		p    parser
		body bytes.Buffer
	)
	headers := map[string]string{}
	p.reset(Keep{Headers: headers, Body: &body}, toHead)
	for stream != "" && p.state != complete {
		piece := []byte(stream[:min(next(), len(stream))])
		rest, err := p.feed(piece)
		if err != nil {
			return parsed{}, err
		}
		stream = stream[len(piece)-len(rest):]
		clear(piece) // the parser must have copied what it still needs
	}
	if err := p.closed(); err != nil {
		return parsed{}, err
	}
	if p.bodyBytes != int64(body.Len()) {
		return parsed{}, fmt.Errorf("counted %d bytes of %d", p.bodyBytes, body.Len())
	}
	return parsed{p.head.status, headers["x-note"], body.String(), p.head.reusable(), stream}, nil
}

func every(size int) func() int { return func() int { return size } }

func TestRepliesAreFramedAsTheStandardSays(t *testing.T) {
	const ok, chunked = "HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	hi := parsed{Status: 200, Body: "hi", Reusable: true}
	hiThenClose := parsed{Status: 200, Body: "hi"}
	for name, test := range map[string]struct {
		stream string
		want   parsed
		err    error
	}{
		"bare line feeds": {stream: "HTTP/1.1 200\nContent-Length:2\n\nhi", want: hi},
		"equal lengths":   {stream: ok + "Content-Length: 2, 2\r\ncontent-length: 02\r\n\r\nhi", want: hi},
		"extension":       {stream: chunked + "2 ;a=\"b;c\"\r\nhi\r\n000;x\r\nA: b\r\n c\r\n\r\n", want: hi},
		"interims": {
			stream: "HTTP/1.1 103 Hints\r\nX-Note: early\r\nContent-Length: 9\r\n\r\n" + chunked +
				"2\r\nhi\r\n0\r\n\r\n", want: hi,
		},
		"old, kept alive": {
			stream: "HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 2\r\n\r\nhi", want: hi,
		},
		"coded, then chunked": {stream: ok + "Transfer-Encoding: gzip, Chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", want: hi},
		"coded until close": {
			stream: ok + "Transfer-Encoding: chunked, gzip\r\nContent-Length: 1\r\n\r\nhi", want: hiThenClose,
		},
		"chunks over a length": {
			stream: ok + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
			want:   hiThenClose,
		},
		"switched": {
			stream: "HTTP/1.1 101 Switching\r\n\r\nframes", want: parsed{Status: 101, Rest: "frames"},
		},

		"HTTP/2":           {stream: "HTTP/2.0 200 OK\r\n\r\n", err: errStatusLine},
		"long status":      {stream: "HTTP/1.1 2000 OK\r\n\r\n", err: errStatusLine},
		"low status":       {stream: "HTTP/1.1 099 OK\r\n\r\n", err: errStatusLine},
		"no line at all":   {stream: "\x15\x03\x01", err: errStatusLine},
		"space in a name":  {stream: ok + "Content-Length : 2\r\n\r\nhi", err: errHeader},
		"folded length":    {stream: ok + "Content-Length: 2\r\n 0\r\n\r\nhi", err: errHeader},
		"fold of nothing":  {stream: ok + " a: b\r\n\r\n", err: errHeader},
		"two lengths":      {stream: ok + "Content-Length: 2\r\nContent-Length: 3\r\n\r\nhi!", err: errLengths},
		"signed length":    {stream: ok + "Content-Length: +2\r\n\r\nhi", err: errLength},
		"empty length":     {stream: ok + "Content-Length:\r\n\r\n", err: errLength},
		"huge length":      {stream: ok + "Content-Length: 18446744073709551618\r\n\r\nhi", err: errLength},
		"old and chunked":  {stream: "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", err: errLength},
		"huge chunk":       {stream: chunked + "10000000000000002\r\nhi\r\n0\r\n\r\n", err: errChunk},
		"overlong chunk":   {stream: chunked + "1\r\nhi\r\n0\r\n\r\n", err: errChunk},
		"no trailers' end": {stream: chunked + "0\r\n" + ok, err: errHeader},
		"no last chunk":    {stream: chunked + "2\r\nhi\r\n", err: errCutShort},
		"endless header":   {stream: ok + strings.Repeat("a", maxHead), err: errHeadSize},
		"endless headers": {
			stream: ok + strings.Repeat("a:"+strings.Repeat("b", 61)+"\n", maxHead/64), err: errHeadSize,
		},
		"endless trailers":  {stream: chunked + "0\r\n" + strings.Repeat("a:b\r\n", maxHead/4), err: errHeadSize},
		"endless extension": {stream: chunked + "1;" + strings.Repeat("a", maxHead), err: errHeadSize},
		"many small chunks": {
			stream: chunked + strings.Repeat("1\r\nx\r\n", maxHead/2) + "0\r\n\r\n",
			want:   parsed{Status: 200, Body: strings.Repeat("x", maxHead/2), Reusable: true},
		},
	} {
		for _, size := range []int{1, 7, len(test.stream)} {
			if got, err := parse(test.stream, false, every(size)); got != test.want || !errors.Is(err, test.err) {
				t.Errorf("%s in pieces of %d: got %.80v, %v; want %.80v, %v", name, size, got, err, test.want, test.err)
			}
		}
	}
}

func parseWithNetHTTP(stream string, toHead bool) (parsed, error) {
	reader, request := bufio.NewReader(strings.NewReader(stream)), &http.Request{}
	if toHead {
		request.Method = http.MethodHead
	}
	for {
		reply, err := http.ReadResponse(reader, request)
		if err != nil {
			return parsed{}, err
		}
		body, err := io.ReadAll(reply.Body)
		reply.Body.Close()
		if err != nil || reply.StatusCode >= 200 || reply.StatusCode == http.StatusSwitchingProtocols {
			rest, _ := io.ReadAll(reader)
			return parsed{
				reply.StatusCode, strings.Join(reply.Header["X-Note"], ", "), string(body), !reply.Close, string(rest),
			}, err
		}
	}
}

// inventReply writes a valid reply, and sometimes the start of another after it.
func inventReply(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	text := func() string {
		var s strings.Builder
		for range 1 + random.IntN(20) {
			s.WriteString(pick("a", "0", "\r\n", "\n", "é", "\x00", "0\r\n\r\n", "HTTP/1.1 200 OK"))
		}
		return s.String()
	}
	var s strings.Builder
	notes := func() {
		for range random.IntN(3) {
			s.WriteString(pick("X-Note:", "x-note: ", "Content-Lengthy:\t") +
				pick("a", "close, 7 ", "b:c", "folded\r\n\t on") + "\r\n")
		}
	}
	for random.IntN(4) == 0 {
		s.WriteString("HTTP/1.1 " + pick("100 Continue", "102", "103 Early Hints") + "\r\n")
		notes()
		s.WriteString("\r\n")
	}
	version := pick("1.1", "1.1", "1.0")
	s.WriteString("HTTP/" + version + " " +
		pick("200 OK", "200 ", "201", "204 No Content", "304 Not Modified", "503 Très occupé") + "\r\n")
	notes()
	s.WriteString(pick("", "", "Connection: close\r\n", "connection: Keep-Alive\r\n", "CONNECTION: x, Close\r\n"))
	var body string
	switch framing := random.IntN(5); {
	case framing < 2 && version == "1.1":
		s.WriteString(pick("Transfer-Encoding: chunked\r\n", "transfer-encoding:CHUNKED \r\n"))
		for range random.IntN(4) {
			chunk := text()
			body += fmt.Sprintf(pick("%x", "%X", "%04x"), len(chunk)) + pick("", ";a", `;a="b"`) + "\r\n" +
				chunk + "\r\n"
		}
		body += "0\r\n" + pick("", "X-Note: late\r\n", "A: b\r\nC: d\r\n") + "\r\n"
	case framing < 4:
		body = pick("", text())
		s.WriteString(strings.Repeat(fmt.Sprintf("Content-Length: %d\r\n", len(body)), 1+random.IntN(2)))
	default:
		body = text()
	}
	notes()
	return s.String() + "\r\n" + body + pick("", "HTTP/1.1 2")
}

func TestRepliesReadAsNetHTTPReadsThemHoweverSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		stream, toHead := inventReply(random), random.IntN(8) == 0
		want, wantErr := parseWithNetHTTP(stream, toHead)
		got, err := parse(stream, toHead, func() int { return 1 + random.IntN(1<<random.IntN(9)) })
		if got != want || cmp.Or(err, wantErr) != nil {
			t.Fatalf("%q, HEAD %v:\ngot  %#v, %v\nwant %#v, %v", stream, toHead, got, err, want, wantErr)
		}
	}
}

func TestNoCutReplyPassesForWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 10_000 {
		stream := inventReply(random)
		stream = stream[:random.IntN(len(stream))]
		_, wantErr := parseWithNetHTTP(stream, false)
		if _, err := parse(stream, false, every(len(stream))); (err == nil) != (wantErr == nil) {
			t.Fatalf("%q: got %v, want %v", stream, err, wantErr)
		}
	}
}

// The two readers tolerate different faults, but must never find different replies in one stream.
func TestDamagedRepliesAreRefusedOrReadAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	const damage = "\r\n \t:;,-+019aF\x00\xff"
	compared := 0
	for range 30_000 {
		stream := inventReply(random)
		at := random.IntN(len(stream))
		stream = stream[:at] + string([]byte{damage[random.IntN(len(damage))]})[:random.IntN(2)] +
			stream[at+random.IntN(2):]

		got, err := parse(stream, false, every(len(stream)))
		if split, splitErr := parse(stream, false, func() int { return 1 + random.IntN(9) }); split != got ||
			!errors.Is(splitErr, err) {
			t.Fatalf("%q: whole %#v, %v; split %#v, %v", stream, got, err, split, splitErr)
		}
		if want, wantErr := parseWithNetHTTP(stream, false); err == nil && wantErr == nil {
			compared++
			if got.Status != want.Status || got.Body != want.Body || got.Rest != want.Rest {
				t.Fatalf("%q:\ngot  %#v\nwant %#v", stream, got, want)
			}
		}
	}
	if compared < 10_000 {
		t.Errorf("only %d streams were compared", compared)
	}
}
