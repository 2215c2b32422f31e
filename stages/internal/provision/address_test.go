package provision

import (
	"os"
	"testing"

	"assay/internal/plan"
)

func TestWhichAddressesAreThisMachines(t *testing.T) {
	own, _ := os.Hostname()
	for host, local := range map[string]bool{
		"localhost": true, "127.0.0.2": true, "[::1]": true, "0.0.0.0": true, own: true, "192.0.2.99": false,
		"gpu.example": false,
	} {
		if got := IsLocal(
			&plan.Provision{Endpoint: &plan.Endpoint{URLs: []string{"http://" + host + ":8000"}}}); got != local {
			t.Errorf("%s: local is %v", host, got)
		}
	}
}
