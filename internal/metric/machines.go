package metric

import "assay/internal/record"

// OnMachine names a metric's value for one machine, such as client_cpu_pct@clients.2.
func OnMachine(name, machine string) string { return name + "@" + machine }

// OfMachines names the metrics that the machines of an attempt have apart.
// They are for readers, and expressions do not see them.
func OfMachines(machines []record.Participant) (names []string) {
	for _, m := range machines {
		names = append(names, OnMachine(HostCPUMean, m.Name), OnMachine(HostCPUHottest, m.Name))
		if len(m.Provisions) > 0 {
			names = append(names, OnMachine(ServerCPU, m.Name))
		}
		if m.Generator {
			names = append(names, OnMachine(ClientCPU, m.Name))
		}
	}
	return names
}
