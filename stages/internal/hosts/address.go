//go:build linux

package hosts

import (
	"fmt"
	"net"
	"slices"

	"assay/stages/internal/provision"
)

// findRunnersAddress asks the other machines, unless the pipeline has said it.
func (f *Fleet) findRunnersAddress() {
	runner := f.Machines[0]
	for _, m := range f.Machines[1:] {
		// Behind a jump host or NAT, the address that a machine sees is not the runner's.
		if runner.Address == "" && m.peer != "" && provision.IsOwn(m.peer) {
			runner.Address = m.peer
		}
	}
}

// AddressFor gives the address at which callers reach a machine. Through a tunnel, sshd takes a connection on loopback,
// and a caller on another computer would find at that address whatever listens on its own.
func (f *Fleet) AddressFor(m *Machine, callers []*Machine) (string, error) {
	given := m.host.Addresses != nil
	loopback := m.Address == "localhost" || net.ParseIP(m.Address).IsLoopback()
	if m.Address == "" || !given && loopback &&
		slices.ContainsFunc(callers, func(caller *Machine) bool { return caller.Loopback != m.Loopback }) {
		return "", fmt.Errorf("other machines need it, and nothing says where they reach %s: "+
			"give that machine a host block with an address", m.Name)
	}
	return m.Address, nil
}
