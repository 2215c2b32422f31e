package provision

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/protocol/proxy"
	"assay/stages/internal/provision/gpu"
)

// Instance is a provision that is up, or this machine's part of one.
type Instance struct {
	URLs    []string
	Headers map[string]string
	TLS     *tls.Config // nil for the system's roots
	Proxies proxy.Routes

	order     Order
	listen    string // the IP address of its replicas
	provision *plan.Provision
	kind      Server
	cards     []*gpu.Card
	replicas  []*replica
	about     map[string]string

	askedWeights bool
}

// Name is the provision's.
func (s *Instance) Name() string { return s.provision.Name }

// Replica gives the number, among those of all machines, of the replica that has that index in URLs.
func (s *Instance) Replica(i int) int {
	if i < len(s.order.Replicas) {
		return s.order.Replicas[i]
	}
	return i
}

// Describe gives the server as other machines are to know it.
func (s *Instance) Describe() record.Server {
	described := record.Server{Provision: s.Name(), URLs: slices.Clone(s.URLs), GPUs: UUIDs(s.cards), About: s.about}
	for i := 0; s.order.Address != "" && i < len(s.replicas); i++ {
		described.URLs[i] = "http://" + hostPort(s.order.Address, s.replicas[i].port)
	}
	return described
}

func (s *Instance) exited() *replica {
	for _, r := range s.replicas {
		select {
		case <-r.tree.Exited():
			return r
		default:
		}
	}
	return nil
}

// Call is a request that is not load.
type Call struct {
	Method, Path, Body string
	Headers            map[string]string
}

// callReplyLimit bounds the reply to a Call.
const callReplyLimit = 16 << 20

// Call sends a request to one of the server's URLs, on a connection of its own, and gives the body of a 2xx reply.
// Its errors hold neither the path nor the reply, since either may hold a secret.
func (s *Instance) Call(ctx context.Context, address string, call Call) ([]byte, error) {
	base := plan.Base(address, call.Path)
	body, err := s.call(ctx, base, call)
	// Routes such as /health, /metrics and /tokenize lie beside /v1 on most servers, and under it on a few.
	if status, ok := errors.AsType[statusError](err); ok && status/100 == 4 && plan.Root(address) != base {
		return s.call(ctx, plan.Root(address), call)
	}
	return body, err
}

// statusError is the status of a reply that is not 2xx.
type statusError int

func (e statusError) Error() string { return fmt.Sprint("status ", int(e)) }

func (s *Instance) call(ctx context.Context, address string, call Call) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, call.Method, address+call.Path, strings.NewReader(call.Body))
	if err != nil {
		return nil, withoutURL(err)
	}
	for _, headers := range []map[string]string{s.Headers, call.Headers} {
		for name, value := range headers {
			request.Header.Set(name, value)
		}
	}
	request.Host = request.Header.Get("Host")
	// A bare transport follows no redirect, like the load itself.
	through := s.Proxies.For(request.URL)
	transport := &http.Transport{
		TLSClientConfig: s.TLS, DisableKeepAlives: true,
		Proxy: http.ProxyURL(through), OnProxyConnectResponse: refusedTunnel,
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return nil, throughProxy(through, withoutURL(err))
	}
	defer reply.Body.Close()
	if through != nil && reply.StatusCode == http.StatusProxyAuthRequired {
		return nil, throughProxy(through, refusedByProxy(reply.StatusCode))
	}
	if reply.StatusCode/100 != 2 {
		return nil, statusError(reply.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, callReplyLimit+1))
	if len(body) > callReplyLimit {
		return nil, fault.BadInputf("the reply is larger than %d MiB", callReplyLimit>>20)
	}
	return body, withoutURL(err)
}

// withoutURL keeps an error's cause, and drops the addresses that would make like errors differ.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if wrapped, ok := errors.AsType[*net.OpError](err); ok {
		err = wrapped.Err
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.New("no reply in time")
	}
	return err
}

// Reveal gives texts as they are to be sent, with their placeholders filled in.
func Reveal(texts map[string]plan.Text, expand func(string) string) map[string]string {
	revealed := map[string]string{}
	for name, text := range texts {
		revealed[name] = expand(text.Reveal())
	}
	return revealed
}
