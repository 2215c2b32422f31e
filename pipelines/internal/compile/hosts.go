package compile

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var hostSpec = &schema.Spec{
	Type: "host", Name: schema.Named,
	Settings: []schema.Setting{
		{Name: "ssh", Type: oneOrMore(str), Doc: "a destination as `ssh` takes it, or several for a group"},
		{Name: "ssh_options", Type: listOf(str), Doc: "more arguments for `ssh`, such as `[\"-p\", \"2222\"]`"},
		{
			Name: "address", Type: oneOrMore(str), Unset: "where SSH or Slurm reaches it",
			Doc: "the name or IP address at which others reach it; one for each machine",
		},
		{
			Name: "lost_after", Type: duration(time.Second), Default: seconds(60),
			Doc: "the silence after which the runner gives the host up, and the host the runner",
		},
	},
	Blocks: []*schema.Spec{{Type: "slurm", Single: true, Settings: []schema.Setting{
		{Name: "partition", Type: str, Unset: "the cluster's default", Doc: "where to queue"},
		{Name: "account", Type: str, Doc: "what to charge"},
		{Name: "nodes", Type: whole(1, plan.MaxMachines), Default: int64(1), Doc: "several make a group"},
		{Name: "gpus", Type: str, Doc: "cards on each node: `1`, or `\"a100:2\"`"},
		{Name: "time", Type: duration(time.Minute), Unset: "the partition's default", Doc: "the job's time limit"},
		{Name: "exclusive", Type: boolean, Default: true, Doc: "share the nodes with no other job"},
		{Name: "options", Type: listOf(str), Doc: "more arguments for `salloc`, such as `[\"--mem=0\"]`"},
		{Name: "srun_options", Type: listOf(str), Doc: "more arguments for each `srun`, inside an allocation too"},
	}}},
}

// compileHosts adds every host that is not this machine. keepUsedHosts later drops those that no cell has.
func (c *compiler) compileHosts() {
	machines := 0
	for _, block := range c.root.All("host") {
		s := c.settings(block, c.global)
		host := plan.Host{
			Name: block.Name, SSH: getList[string](s, "ssh"), Slurm: c.compileSlurm(block.Find("slurm", "")),
			Addresses: compileAddresses(s), LostAfter: get[plan.Duration](s, "lost_after"),
		}
		if host.SSH != nil {
			host.SSHOptions = compileArguments(s, "ssh_options")
			checkDestinations(s, host.SSH)
		} else if len(getList[string](s, "ssh_options")) > 0 && block.Attributes["ssh"] == nil && s.sure("ssh") {
			s.fail("ssh_options", "has an effect only with ssh")
		}
		if count := len(host.Machines()); host.Addresses != nil && len(host.Addresses) != count && s.sure("ssh") {
			s.fail("address", "must have one entry for each machine of the host: %d, not %d", count,
				len(host.Addresses))
			continue
		}
		switch {
		case host.SSH != nil && host.Slurm != nil:
			s.fail("ssh", "cannot stand beside a slurm block. Keep one, or make the other's settings null")
		case host.SSH == nil && host.Slurm == nil:
			c.setLocalAddress(s, host.Addresses)
		case host.Name == plan.Local:
			c.problems.Add(block.At, "Reserved name",
				"A run calls the runner's own machine %q. Give this host another name.", plan.Local)
		default:
			before := machines
			machines += len(host.Machines())
			if machines > plan.MaxMachines && before <= plan.MaxMachines {
				c.problems.Add(block.At, "Too many machines",
					"With this host the pipeline has %d machines, more than the limit of %d.", machines,
					plan.MaxMachines)
			}
			c.plan.Hosts = append(c.plan.Hosts, host)
		}
	}
}

func (c *compiler) setLocalAddress(s settings, addresses []string) {
	if len(addresses) == 0 {
		return
	}
	if c.plan.Address != "" && c.plan.Address != addresses[0] {
		s.fail("address", "is this machine's, which another host block gives as %q", c.plan.Address)
	}
	c.plan.Address = addresses[0]
}

var slurmGPUs = regexp.MustCompile(`^(\w[\w.-]*:)?[1-9][0-9]{0,3}$`)

// compileSlurm gives nil for a block whose written settings are all null. An empty one asks for the defaults.
func (c *compiler) compileSlurm(block *schema.Block) *plan.Slurm {
	if block == nil || block.Spec == nil {
		return nil
	}
	s := c.settings(block, c.global)
	if len(block.Attributes) > 0 && len(s.written) == 0 {
		return nil
	}
	slurm := &plan.Slurm{
		Partition: get[string](s, "partition"), Account: get[string](s, "account"), Nodes: int(get[int64](s, "nodes")),
		GPUs: get[string](s, "gpus"),
		Time: get[plan.Duration](s, "time"), Exclusive: get[bool](s, "exclusive"),
		Options: compileArguments(s, "options"), SrunOptions: compileArguments(s, "srun_options"),
	}
	// salloc takes any start of an option's name that fits no other.
	if slices.ContainsFunc(slurm.Options, func(option string) bool { return strings.HasPrefix(option, "--no-s") }) {
		s.fail("options", "cannot hold --no-shell, with which the allocation would outlast the run")
	}
	if slurm.GPUs == "0" {
		slurm.GPUs = ""
	}
	if slurm.GPUs != "" && !slurmGPUs.MatchString(slurm.GPUs) {
		s.fail("gpus", `must be a count such as 1, or a type and a count such as "a100:2"`)
	}
	for _, name := range []string{"partition", "account"} {
		if !isWord(get[string](s, name)) && get[string](s, name) != "" {
			s.fail(name, "must be one word")
		}
	}
	return slurm
}

func isWord(text string) bool {
	return text != "" &&
		!strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

func compileArguments(s settings, name string) []string {
	arguments := getList[string](s, name)
	if len(arguments) > 0 && !strings.HasPrefix(arguments[0], "-") {
		s.fail(name, "must start with an option, not with %.70q", arguments[0])
	} else if slices.ContainsFunc(arguments,
		func(argument string) bool { return argument == "--" || strings.ContainsRune(argument, 0) }) {
		s.fail(name, `cannot hold "--" or a NUL character`)
	}
	return arguments
}

func checkDestinations(s settings, destinations []string) {
	for _, destination := range destinations {
		if !isWord(destination) || destination[0] == '-' {
			s.fail("ssh", `has %.70q, which is not a destination such as "gpu1" or "me@gpu1.example.org". `+
				`Options go in ssh_options`, destination)
		}
	}
}

var hostName = regexp.MustCompile(`^\w[\w.-]*$`)

func compileAddresses(s settings) []string {
	addresses := getList[string](s, "address")
	for _, address := range addresses {
		if ip, err := netip.ParseAddr(address); err != nil && !hostName.MatchString(address) || ip.IsUnspecified() ||
			ip.Zone() != "" {
			s.fail("address",
				"has %.70q, which is not a machine's name or IP address. It takes no scheme and no port", address)
		}
	}
	return addresses
}

// hostNamed gives the name by which the plan knows a host that a setting names: plan.Local for this machine.
func (c *compiler) hostNamed(s settings, name string) string {
	c.find(s, "host", "host", name)
	if c.plan.Host(name) == nil {
		return plan.Local
	}
	return name
}

// compileHost says where a provision runs. A server that names no host runs where its gpu is.
func (c *compiler) compileHost(s settings, needs []int) string {
	host := ""
	if s.has("host") {
		host = c.hostNamed(s, get[string](s, "host"))
	}
	for _, index := range needs {
		card := &c.plan.Provisions[index]
		if card.Serves() || card.Host == "" || card.Name != get[string](s, "gpu") {
			continue
		}
		if host != "" && host != card.Host {
			s.fail("host", "is not that of its gpu, which is on host.%s", card.Host)
		}
		host = card.Host
	}
	if host == plan.Local {
		return ""
	}
	return host
}

// placeLoad says where a cell's load comes from, once its provisions are known.
func (c *compiler) placeLoad(m *measure, cl *cell) {
	if len(cl.Provisions) == 0 || cl.Target == "" {
		return
	}
	target := c.plan.Target(&cl.Cell)
	s := m.settings
	if block := s.block.Find("load", ""); block != nil && block.Spec != nil && block.Spec.Setting("host") != nil {
		s = c.noSettings(block)
		s.evaluate("host", cl.scope)
		for _, name := range getList[string](s, "host") {
			cl.Generators = append(cl.Generators, c.hostNamed(s, name))
		}
	}
	cl.Generators = plan.Distinct(cl.Generators)
	machines := func(hosts ...string) (count int) {
		for _, host := range hosts {
			count += len(c.plan.MachinesOf(host))
		}
		return count
	}
	width := 1
	if m.Parallel {
		width = machines(target.Host)
	}
	if cl.Generators == nil && target.Host != "" && (width > 1 || cl.Load.TimesStartup()) {
		cl.Generators = []string{target.Host}
	}
	generators := machines(cl.Generators...)
	if width > 1 {
		generators = len(cl.Generators)
		c.checkLanes(m, cl, width)
	}
	if generators > 1 {
		checkSharing(s, m, cl, generators, target)
	}
	if slices.Equal(cl.Generators, []string{plan.Local}) {
		cl.Generators = nil
	}
}

// checkLanes refuses cells that would meet on a machine when they run at once.
func (c *compiler) checkLanes(m *measure, cl *cell, width int) {
	hosts := slices.Clone(cl.Generators)
	for _, index := range cl.Provisions {
		switch provision := &c.plan.Provisions[index]; {
		case provision.AlreadyUp() && provision.Name == cl.Target:
			m.settings.fail("parallel",
				"needs a target that each machine starts for itself, and %q is an endpoint", cl.Target)
		case provision.Started() || provision.Host != "":
			hosts = append(hosts, provision.Host)
		}
	}
	for _, host := range hosts {
		if count := len(c.plan.MachinesOf(host)); count < width {
			place := "host." + host
			if c.plan.Host(host) == nil {
				place = "this machine"
			}
			m.settings.fail("parallel", "runs %d cells at once, "+
				"so every server and generator needs a host of %[1]d machines, and they would share %s", width, place)
			return
		}
	}
}

// checkSharing refuses a load that several generators cannot share.
func checkSharing(s settings, m *measure, cl *cell, generators int, target *plan.Provision) {
	replicas := target.Replicas
	if target.AlreadyUp() {
		replicas = len(target.Access().URLs)
	}
	if cl.Load.TimesStartup() {
		m.settings.fail("targets",
			"is on a host of %d machines, and a cold start is timed on one machine's clock", generators)
	} else if err := cl.Load.Shareable(generators, replicas); err != nil {
		s.fail("host", "has %d machines: %v", generators, err)
	}
}

func (c *compiler) keepUsedHosts() {
	p := c.plan
	p.Hosts = slices.DeleteFunc(p.Hosts, func(host plan.Host) bool {
		return !slices.ContainsFunc(p.Provisions, func(provision plan.Provision) bool {
			return provision.Host == host.Name
		}) &&
			!slices.ContainsFunc(p.Cells, func(cl plan.Cell) bool { return slices.Contains(cl.Generators, host.Name) })
	})
	if len(p.Hosts) == 0 {
		p.Hosts, p.Address = nil, ""
	}
}
