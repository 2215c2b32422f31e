package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

type generalEngine struct{ *testEngine }

func (generalEngine) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprint(w, r.Method, r.URL.Path, string(must(io.ReadAll(r.Body))))
	})
}

func TestAGeneralHandlerTakesAllButThePlainRoutesOnceReady(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	proceed, logged, result := make(signal), make(signal), make(chan error)
	go func() {
		result <- serve(ctx, listener.(*net.TCPListener), logged, func(context.Context) (Engine, error) {
			<-proceed
			return generalEngine{&testEngine{}}, nil
		})
	}()
	client := &http.Client{Transport: &http.Transport{}}
	want := func(method, path, body, want string) {
		request := must(http.NewRequest(method, "http://"+listener.Addr().String()+path, strings.NewReader(body)))
		reply := must(client.Do(request)) //nolint:bodyclose // it cannot see through must
		defer reply.Body.Close()
		if got := fmt.Sprint(reply.StatusCode, " ",
			string(must(io.ReadAll(reply.Body)))); !strings.HasPrefix(got, want) {
			t.Errorf("%s %s gave %q, want %q", method, path, got, want)
		}
	}
	want("POST", "/other", "!", "503")
	client.CloseIdleConnections()
	close(proceed)
	<-logged
	want("GET", "/echo?x", "", `200 "x"`)
	want("GET", "/other", "", "418 GET/other")
	want("POST", "/echo", "!", "418 POST/echo!")
	want("GET", "/health", "", "200")
	stop()
	if err := <-result; err != nil {
		t.Error(err)
	}
}
