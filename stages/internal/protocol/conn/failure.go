package conn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"syscall"
)

// Failure is an error whose text is the same for like failures. It holds no address and nothing
// that the peer chose.
type Failure struct {
	text    string
	timeout bool
}

func (f Failure) Error() string { return f.text }

// Explain reduces an error of the network or of TLS to the step that failed and its kind of cause.
func Explain(step string, err error) error {
	if network, ok := errors.AsType[net.Error](err); ok && network.Timeout() {
		return Failure{text: step + ": timed out", timeout: true}
	}
	return Failure{text: step + ": " + cause(err)}
}

// TimedOut reports whether Explain made err of a timeout.
func TimedOut(err error) bool {
	failure, ok := errors.AsType[Failure](err)
	return ok && failure.timeout
}

// ClosedByPeer reports whether an error of Read means that the other side closed or reset the connection.
func ClosedByPeer(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

func cause(err error) string {
	if ClosedByPeer(err) {
		return "connection closed"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "no such host"
		}
		return "name lookup failed"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "remote error" {
		return "the server said " + operation.Err.Error() // one of TLS's fixed alerts
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "certificate expired or not yet valid"
	}
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "certificate from an unknown authority"
	case errors.As(err, new(x509.HostnameError)):
		return "certificate is for another host"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "certificate not valid"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "the server does not speak TLS"
	}
	return "failed"
}
