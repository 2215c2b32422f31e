package http1

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"net"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"assay/internal/fault"
)

// Server is where requests go.
type Server struct {
	address string
	secure  *tls.Config // nil for plain HTTP
	prefix  string
	headers map[string]string // sent unless a request says otherwise
}

// ParseServer reads an http or https address, perhaps with a user and a path prefix. The TLS
// configuration may be nil. Errors do not quote the address, which may hold a password.
func ParseServer(address string, secure *tls.Config) (Server, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return Server{}, fault.BadInputf(
			"the target's address is not of the form http://HOST:PORT or https://HOST:PORT")
	}
	if u.RawQuery != "" || u.Fragment != "" {
		return Server{}, fault.BadInputf("the target's address has a query or a fragment: put it in the request's path")
	}
	host, err := httpguts.PunycodeHostPort(u.Host)
	if err != nil || !httpguts.ValidHostHeader(host) {
		return Server{}, fault.BadInputf("the target's address has an invalid host name")
	}
	u.Host = host
	server := Server{
		prefix:  strings.TrimRight(u.EscapedPath(), "/"),
		headers: map[string]string{"Host": host, "User-Agent": "assay"},
	}
	if u.User != nil {
		password, _ := u.User.Password()
		server.headers["Authorization"] = "Basic " +
			base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password))
	}
	port := "80"
	if u.Scheme == "https" {
		port = "443"
		server.secure = cmp.Or(secure, &tls.Config{}).Clone()
		server.secure.ServerName = cmp.Or(server.secure.ServerName, u.Hostname())
		server.secure.NextProtos = []string{"http/1.1"}
	}
	server.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return server, nil
}
