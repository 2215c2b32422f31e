package adopt

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"assay/internal/credential"
	"assay/internal/plan"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/tools"
	"assay/pipelines/internal/adopt/value"
)

// MaxModels bounds the campaigns of one script.
const MaxModels = 100

// Campaigns pairs each load of a script with the server that it is aimed at. It gives a campaign for each model,
// and none if the script sends no load.
func Campaigns(name string, script campaign.Script) []*campaign.Campaign {
	a := assembly{common: campaign.Campaign{Name: name}, versions: map[string]string{}, keysIn: credential.Once()}
	maps.Copy(a.versions, script.Versions)
	a.common.Omit(script.LeftOut...)
	for _, command := range script.Commands {
		a.read(command)
	}
	if a.common.Refused != nil {
		return []*campaign.Campaign{&a.common}
	}
	tools.Sweep(a.clients)
	for i, client := range a.clients {
		load, leftOut := client.Load(a.versions)
		server := a.serverOf(load, a.started[i])
		c := a.campaignOf(server, load)
		c.Omit(leftOut...)
		c.Omit(misaimed(c, server, load)...)
		c.Runs = append(c.Runs, withModel(c, server, load))
		if len(a.all) > MaxModels {
			why := fmt.Sprintf("the source is past the limit of %d models", MaxModels)
			a.common.Refused = &campaign.LeftOut{Where: load.Where, Text: c.Model.Default, Why: why}
			return []*campaign.Campaign{&a.common}
		}
	}
	return a.finish()
}

type assembly struct {
	common   campaign.Campaign // what bears on all of them
	versions map[string]string // by package

	servers []*started
	clients []*tools.Options
	started []int // for each client, how many servers came before it
	all     []*campaign.Campaign

	afterBackground bool // the last client
	keysIn          func(string) []credential.Found
}

type started struct {
	*campaign.Server
	command campaign.Command
	leftOut []campaign.LeftOut
	used    bool
}

func (a *assembly) read(command campaign.Command) {
	a.noteKeys(command)
	invocation := tools.Read(command)
	if name := invocation.Package; name != "" {
		a.versions[name] = cmp.Or(a.versions[name], invocation.Version)
	}
	switch {
	case invocation.Elsewhere != "":
		cause := command.Omit(invocation.Elsewhere)
		a.common.Refused = cmp.Or(a.common.Refused, &cause)
	case invocation.Server != nil:
		a.servers = append(a.servers,
			&started{Server: invocation.Server, command: command, leftOut: invocation.LeftOut})
	case invocation.Client != nil:
		a.common.Omit(invocation.LeftOut...)
		if a.afterBackground {
			a.common.Omit(command.Omit("it may run at the same time as the client before it, and is measured alone"))
		}
		a.afterBackground = command.Background
		for _, client := range invocation.Client.Split() {
			a.clients, a.started = append(a.clients, client), append(a.started, len(a.servers))
		}
	default:
		a.common.Omit(command.Omit("it is no server or client that assay knows, and is not run"))
	}
}

// noteKeys finds those that show only once the variables are filled in.
func (a *assembly) noteKeys(command campaign.Command) {
	var words []any
	for _, arg := range command.Args {
		words = append(words, arg.Text)
	}
	for _, name := range command.Env.Keys() {
		words = append(words, map[string]any{name: command.Env.Member(name).Text})
	}
	for _, content := range command.Files {
		words = append(words, map[string]any{"": content.Text})
	}
	for _, key := range keysOf(credential.InValue("", words, a.keysIn)) {
		if !slices.Contains(a.common.Keys, key) {
			a.common.Keys = append(a.common.Keys, key)
		}
	}
}

// portOf gives the port of an address on the machine of the script, or "" for one elsewhere.
func portOf(address string) string {
	if !campaign.IsLocal(address) {
		return ""
	}
	if parsed, err := url.Parse(address); err == nil {
		return parsed.Port()
	}
	return address[strings.LastIndex(address, ":")+1:]
}

// serverOf gives the latest server on the load's port, and among those one with the load's model.
func (a *assembly) serverOf(load *campaign.Load, before int) *started {
	port := portOf(load.Address)
	onPort := func(s *started) bool { return s.Port == port }
	for _, suits := range []func(*started) bool{
		func(s *started) bool { return onPort(s) && s.Model.Text == load.Model.Text },
		onPort,
	} {
		for _, s := range slices.Backward(a.servers[:before]) {
			if suits(s) {
				return s
			}
		}
	}
	if len(a.servers) != 1 {
		return nil
	}
	only := a.servers[0]
	if !onPort(only) {
		only.leftOut = append(only.leftOut, campaign.LeftOut{
			Where: load.Where, Text: load.Address,
			Why: "the source starts no server there, so the load is aimed at that of " + only.Where,
		})
	}
	return only
}

// misaimed says where a pipeline cannot keep what a load's address tells.
func misaimed(c *campaign.Campaign, server *started, load *campaign.Load) []campaign.LeftOut {
	item := campaign.LeftOut{Where: load.Where, Text: load.Address}
	first := slices.IndexFunc(c.Runs, func(run campaign.Run) bool { return run.Server == nil })
	switch {
	case server != nil && withPath.MatchString(strings.TrimSuffix(load.Address, "/v1")):
		item.Why = "the load goes to the server itself, and not to this path under it"
	case server == nil && first >= 0 &&
		sameMachine.Replace(c.Runs[first].Load.Address) != sameMachine.Replace(load.Address):
		item.Why = "a pipeline has one url, which also stands for " + c.Runs[first].Load.Address +
			". Run it once for each server"
	default:
		return nil
	}
	return []campaign.LeftOut{item}
}

var (
	withPath    = regexp.MustCompile(`://[^/]+/.`)
	sameMachine = strings.NewReplacer("localhost", "127.0.0.1", "0.0.0.0", "127.0.0.1")
)

func (a *assembly) campaignOf(server *started, load *campaign.Load) *campaign.Campaign {
	named := load.Model
	if server != nil {
		named = server.Model.Or(named)
	}
	model := value.Variable{Name: "model", Default: named.Text, Unknown: !named.Known()}
	i := slices.IndexFunc(a.all, func(c *campaign.Campaign) bool { return *c.Model == model })
	if i < 0 {
		i, a.all = len(a.all), append(a.all, &campaign.Campaign{Model: &model})
	}
	if server != nil {
		server.used = true
		a.all[i].Omit(server.leftOut...)
	}
	return a.all[i]
}

// withModel has all that names the campaign's model read its variable.
func withModel(c *campaign.Campaign, server *started, load *campaign.Load) campaign.Run {
	replace := func(v value.Value) value.Value {
		if c.Model.Default == "" {
			return v
		}
		return v.Replace(c.Model.Default, value.Of(c.Model))
	}
	replaceAll := func(values []value.Value) []value.Value {
		replaced := make([]value.Value, len(values))
		for i, v := range values {
			replaced[i] = replace(v)
		}
		return replaced
	}
	load.Original, load.OriginalEnv = replaceAll(load.Original), replace(load.OriginalEnv)
	if request := load.Request; request != nil {
		request.Settings = replace(request.Settings)
		// With no model named, the variable is null and the server's first is asked for.
		if c.Model.Default == "" && plan.TraitsOf(request.Kind).Prompts {
			request.Settings = value.Object().With("model", value.Of(c.Model)).Merge(request.Settings)
		}
	}
	if server == nil {
		return campaign.Run{Load: load}
	}
	own := *server.Server
	own.Args, own.Env = replaceAll(own.Args), replace(own.Env)
	if own.Model.IsSet() {
		own.Facts = own.Facts.With("model", value.Of(c.Model))
	}
	return campaign.Run{Server: &own, Load: load}
}

func (a *assembly) finish() []*campaign.Campaign {
	for _, s := range a.servers {
		if !s.used {
			a.common.Omit(s.command.Omit("no load is aimed at this server"))
		}
	}
	for _, c := range a.all {
		own := c.LeftOut
		c.Name, c.Keys, c.LeftOut = a.common.Name, slices.Clone(a.common.Keys), slices.Clone(a.common.LeftOut)
		c.Omit(own...)
		if len(a.all) > 1 && c.Model.Default != "" {
			c.Name = path.Base(c.Model.Default)
		}
	}
	return a.all
}
