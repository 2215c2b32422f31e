package provision

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestAPortThatIsShutAfterItTookAConnectionCountsAsShut(t *testing.T) {
	alive := httptest.NewServer(http.NotFoundHandler())
	defer alive.Close()
	if hasShutPort(t.Context(), alive.URL) {
		t.Error("a server that answers has shut its port")
	}
	dying, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	// Whether it closes before or after the connection is made, the answer is the same.
	time.AfterFunc(50*time.Millisecond, func() { dying.Close() })
	if !hasShutPort(t.Context(), "http://"+dying.Addr().String()) {
		t.Error("a port that closed with the connection in its queue is taken to be open")
	}
}
