//go:build linux

package hosts

import (
	"context"
	"net/url"
	"strings"
)

// sshLauncher reaches machines through the user's own OpenSSH.
type sshLauncher struct {
	alwaysThere
	options Options
}

func (l sshLauncher) Launch(ctx context.Context, m *Machine) (Connection, error) {
	connection, err := dial(ctx, m, l.options, func(script string) []string {
		return append(m.host.SSHCommand(m.index), "exec sh -c '"+script+"'")
	})
	destination, unparsed := url.Parse("ssh://" + strings.TrimPrefix(m.host.SSH[m.index], "ssh://"))
	if m.Address == "" && unparsed == nil {
		m.Address = destination.Hostname()
	}
	return connection, err
}
