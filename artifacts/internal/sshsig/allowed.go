package sshsig

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"assay/internal/textfile"

	"golang.org/x/crypto/ssh"
)

// Allowed is a file of allowed signers, as ssh-keygen(1) describes it.
type Allowed []allowance

type allowance struct {
	principals, namespaces string
	key                    ssh.PublicKey
	authority              bool
	after, before          time.Time
}

var allowedLine = regexp.MustCompile(`^(?:"([^"]+)"|(\S+))\s+(.*)$`)

const maxAllowedBytes = 4 << 20

// ParseAllowed reads the content of such a file.
func ParseAllowed(content []byte) (Allowed, error) {
	text, err := textfile.DecodeUnchecked(content, maxAllowedBytes) // OpenSSH takes any bytes in a comment
	if err != nil {
		return nil, err
	}
	var allowed Allowed
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		entry, err := parseAllowance(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		allowed = append(allowed, entry)
	}
	if len(allowed) == 0 {
		return nil, errors.New("it lists no signer")
	}
	return allowed, nil
}

func parseAllowance(line string) (a allowance, err error) {
	var options []string
	parts := allowedLine.FindStringSubmatch(line)
	if parts != nil {
		a.key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(parts[3]))
	}
	if parts == nil || err != nil {
		return a, errors.New(`it needs a name and then a public key, as in "ada@example.org ssh-ed25519 AAAA..."`)
	}
	a.principals, a.namespaces = parts[1]+parts[2], "*"
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.Trim(value, `"`)
		switch strings.ToLower(name) {
		case "cert-authority":
			a.authority = true
		case "namespaces":
			a.namespaces = value
		case "valid-after":
			a.after, err = parseTime(value)
		case "valid-before":
			a.before, err = parseTime(value)
		default:
			err = fmt.Errorf("the option %.40q is unknown", name)
		}
		if err != nil {
			return a, err
		}
	}
	return a, nil
}

func parseTime(text string) (time.Time, error) {
	zone := time.Local
	digits, utc := strings.CutSuffix(strings.ToUpper(text), "Z")
	if utc {
		zone = time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if parsed, err := time.ParseInLocation(layout, digits, zone); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time of the form YYYYMMDD[HHMM[SS]][Z]", text)
}

// Name gives the principals under which a key may sign runs at that time, or nothing.
func (all Allowed) Name(key ssh.PublicKey, now time.Time) string {
	for _, a := range all {
		if !matches(a.namespaces, Namespace) || now.Before(a.after) || (!a.before.IsZero() && now.After(a.before)) {
			continue
		}
		if !a.authority && same(a.key, key) {
			return a.principals
		}
		certificate, ok := key.(*ssh.Certificate)
		if !a.authority || !ok || certificate.CertType != ssh.UserCert || !same(a.key, certificate.SignatureKey) {
			continue
		}
		checker := ssh.CertChecker{Clock: func() time.Time { return now }}
		for _, principal := range certificate.ValidPrincipals {
			if matches(a.principals, principal) && checker.CheckCert(principal, certificate) == nil {
				return principal
			}
		}
	}
	return ""
}

func same(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// matches applies a list of patterns, as ssh_config(5) describes it.
func matches(patterns, text string) (matched bool) {
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		expression := strings.NewReplacer(`\*`, `.*`, `\?`, `.`).Replace(regexp.QuoteMeta(pattern))
		if hit, _ := regexp.MatchString("^"+expression+"$", text); hit && negated {
			return false
		} else if hit {
			matched = true
		}
	}
	return matched
}
