package plan

import (
	"slices"
	"strconv"
	"strings"
)

// Local names the runner's own machine.
const Local = "local"

// MaxMachines bounds the machines of a plan, the runner's aside.
const MaxMachines = 120

// Host is a machine, or a group of them, other than the runner's. Exactly one of SSH and Slurm is set.
type Host struct {
	Name string `json:"name"`
	// SSH has a destination for each machine.
	SSH        []string `json:"ssh,omitempty"`
	SSHOptions []string `json:"ssh_options,omitempty"`
	Slurm      *Slurm   `json:"slurm,omitempty"`
	// Addresses, if set, says for each machine where others reach it.
	Addresses []string `json:"addresses,omitempty"`
	// LostAfter is the silence after which the runner and an agent give each other up.
	LostAfter Duration `json:"lost_after"`
}

// Slurm asks for an allocation.
type Slurm struct {
	Partition   string   `json:"partition,omitempty"`
	Account     string   `json:"account,omitempty"`
	Nodes       int      `json:"nodes"`
	GPUs        string   `json:"gpus,omitempty"` // on each node, as COUNT or TYPE:COUNT
	Time        Duration `json:"time,omitempty"`
	Exclusive   bool     `json:"exclusive"`
	Options     []string `json:"options,omitempty"`
	SrunOptions []string `json:"srun_options,omitempty"`
}

// The ways to reach a host's machines. The runner's own needs none.
const (
	ReachLocal = ""
	ReachSSH   = "ssh"
	ReachSlurm = "slurm"
)

// Reach is what a plan says of getting to a host's machines.
type Reach struct {
	// Kind is the name by which each area looks up its part of the kind.
	Kind     string
	Machines int
	// Commands are those that the runner executes to get the machines.
	Commands func() [][]string
}

// Reach is the one place that tells the kinds of host apart. A Host with no settings is the runner's machine.
func (h *Host) Reach() Reach {
	if h.Slurm != nil {
		return Reach{ReachSlurm, min(h.Slurm.Nodes, MaxMachines), h.slurmCommands}
	}
	if len(h.SSH) > 0 {
		return Reach{ReachSSH, len(h.SSH), h.sshCommands}
	}
	return Reach{ReachLocal, 1, func() [][]string { return nil }}
}

// Machines names the host's machines: NAME for the only one, or NAME.1, NAME.2 and so on.
func (h *Host) Machines() []string {
	count := h.Reach().Machines
	if count <= 1 {
		return []string{h.Name}
	}
	names := make([]string, count)
	for i := range names {
		names[i] = h.Name + "." + strconv.Itoa(i+1)
	}
	return names
}

// SSHCommand gives the command line that reaches the host's machine of that index, less the remote command.
// ssh keeps the first value of an option, so the user's come first.
// It gets no keep-alives, with which it would give up before LostAfter.
func (h *Host) SSHCommand(machine int) []string {
	return slices.Concat([]string{"ssh"}, h.SSHOptions, []string{
		"-T", "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=yes", "-o", "ConnectTimeout=20", "--", h.SSH[machine],
	})
}

func (h *Host) sshCommands() (commands [][]string) {
	for machine := range h.SSH {
		commands = append(commands, h.SSHCommand(machine))
	}
	return commands
}

// slurmCommands has srun only where the pipeline adds to it.
func (h *Host) slurmCommands() [][]string {
	if len(h.Slurm.SrunOptions) == 0 {
		return [][]string{h.AllocateCommand()}
	}
	return [][]string{h.AllocateCommand(), h.Slurm.StepCommand("JOB", "NODE")}
}

// AllocateCommand gives the command line that asks Slurm for the host's nodes, less the command that holds them.
func (h *Host) AllocateCommand() []string {
	s := h.Slurm
	command := []string{"salloc", "--no-bell", "--job-name=assay-" + h.Name, "--nodes=" + strconv.Itoa(s.Nodes)}
	add := func(flag, value string) {
		if value != "" {
			command = append(command, flag+value)
		}
	}
	add("--partition=", s.Partition)
	add("--account=", s.Account)
	add("--gres=gpu:", s.GPUs)
	if s.Time > 0 {
		add("--time=", strconv.Itoa(int((s.Time.Std().Seconds()+59.999)/60)))
	}
	if s.Exclusive {
		command = append(command, "--exclusive")
	}
	return append(command, s.Options...)
}

// StepCommand gives the command line that reaches a node of a Slurm job, less the remote command.
func (s *Slurm) StepCommand(job, node string) []string {
	return append([]string{
		"srun", "--jobid=" + job, "--nodelist=" + node, "--nodes=1", "--ntasks=1", "--overlap", "--whole",
		"--cpu-bind=none", "--mpi=none", "--unbuffered",
	}, s.SrunOptions...)
}

// PyxisOptions are those among Options that are meant for a container's step, with their values.
func (s *Slurm) PyxisOptions() (options []string) {
	taken := false
	for _, word := range s.Options {
		if strings.HasPrefix(word, "-") {
			taken = strings.HasPrefix(word, "--container-") || strings.HasPrefix(word, "--no-container-")
		}
		if taken {
			options = append(options, word)
		}
	}
	return options
}

// StepEnv leaves out what srun would take for a request of cards. A job's SLURM_GPUS counts those of all its nodes,
// which a step on one of them cannot have. A step that asks for none gets all that the job has on its node.
func StepEnv(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return strings.HasPrefix(entry, "SLURM_GPUS=") || strings.HasPrefix(entry, "SLURM_GPUS_PER_TASK=")
	})
}

// Host finds a host by name, or gives nil.
func (p *Plan) Host(name string) *Host {
	if i := slices.IndexFunc(p.Hosts, func(h Host) bool { return h.Name == name }); i >= 0 {
		return &p.Hosts[i]
	}
	return nil
}

// MachinesOf names a host's machines. Any name that is not among Hosts is the runner's.
func (p *Plan) MachinesOf(host string) []string {
	if h := p.Host(host); h != nil {
		return h.Machines()
	}
	return []string{Local}
}
