package provision

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"assay/internal/plan"
)

const loopback = "127.0.0.1"

// listenAddress gives the IP address on which a server must listen for others to reach it at address.
// That is all of the machine's if the address is none of them, as behind NAT.
func listenAddress(ctx context.Context, address string) string {
	if address == "" || address == "localhost" {
		return loopback
	}
	_, err := netip.ParseAddr(address)
	isName := err != nil
	found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", address)
	for _, ip := range found {
		// A machine's own name often stands for loopback on that machine alone.
		ip = ip.Unmap()
		if IsOwn(ip.String()) && (!isName || len(found) == 1 && !ip.IsLoopback()) {
			return ip.String()
		}
	}
	if !isName && strings.Contains(address, ":") {
		return "::"
	}
	return "0.0.0.0"
}

// IsOwn reports whether a name or an IP address is this machine's.
func IsOwn(host string) bool {
	own, _ := os.Hostname()
	ip := net.ParseIP(host)
	if strings.EqualFold(host, "localhost") || strings.EqualFold(host, own) || ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	addresses, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(addresses, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.Equal(ip)
	})
}

// IsLocal reports whether a provision that is placed on this machine runs here.
// An endpoint with no host does if its address says so.
func IsLocal(provision *plan.Provision) bool {
	return !provision.Unplaced() || !slices.ContainsFunc(provision.Access().URLs, func(address string) bool {
		parsed, err := url.Parse(address)
		return err != nil || !IsOwn(parsed.Hostname())
	})
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }

// choosePort refuses a fixed port that is taken, since the run would then measure some other server.
func (p *Pool) choosePort(provision *plan.Provision, ip string) (int, error) {
	port := provision.FixedPort()
	for range 100 {
		listener, err := net.Listen("tcp", hostPort(ip, port))
		if err != nil {
			return 0, fmt.Errorf("port %d is not free: %w", port, withoutURL(err))
		}
		free := listener.Addr().(*net.TCPAddr).Port
		listener.Close()
		// A replica that was just launched may not have taken its port yet.
		if !slices.ContainsFunc(p.running(), func(r *replica) bool { return r.port == free }) {
			return free, nil
		}
	}
	return 0, fmt.Errorf("port %d is taken by another server of this run", port)
}
