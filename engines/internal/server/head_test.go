package server

import (
	"bufio"
	"bytes"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
)

const usual = "GET /light?seed=1 HTTP/1.1\r\nHost: a:80\r\nUser-Agent: b c\r\nConnection: Keep-Alive\r\n" +
	"Content-Lengt: 1\r\n\r\n"

func TestAUsualRequestIsPlainOnceItIsWhole(t *testing.T) {
	for size := range len(usual) {
		if _, kind := parseHead([]byte(usual[:size])); kind != partial {
			t.Errorf("%q is of kind %d", usual[:size], kind)
		}
	}
	h, kind := parseHead([]byte(usual + "GET /next"))
	if kind != plain || string(h.path) != "/light" || string(h.query) != "seed=1" || h.size != len(usual) {
		t.Errorf("got %+v, of kind %d", h, kind)
	}
}

func TestWhatIsTakenForPlainIsWhatNetHTTPReads(t *testing.T) {
	r, plains := rand.New(rand.NewPCG(1, 2)), 0
	const telling = "\r\n\t :%?#/h0\x00\x7f\xff"
	for range 30_000 {
		input := []byte(usual)
		for range 1 + r.IntN(2) {
			at := r.IntN(len(input))
			input = slices.Replace(input, at, at+r.IntN(2), []byte{telling[r.IntN(len(telling))]}[:r.IntN(2)]...)
		}
		h, kind := parseHead(input)
		if kind != plain {
			continue
		}
		plains++
		reader := bufio.NewReader(bytes.NewReader(input))
		want, err := http.ReadRequest(reader)
		if err != nil || want.Method != http.MethodGet || want.URL.Path != string(h.path) ||
			want.URL.RawQuery != string(h.query) ||
			want.Close || want.Body != http.NoBody || reader.Buffered() != len(input)-h.size {
			t.Fatalf("%q is plain, but net/http gives %+v, %v", input, want, err)
		}
	}
	if plains < 1000 {
		t.Errorf("only %d were plain", plains)
	}
}
