package tools

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"assay/internal/plan"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/value"
)

// wrk is wrk, and wrk2, which adds a rate.
var wrk = &client{
	name: "wrk", tool: "wrk", match: programs("wrk", "wrk2"), load: wrkLoad,
	flags: flags{
		read:     `--connections|-c --threads|-t --duration|-d --rate|-R --header|-H --script|-s`,
		ignored:  `--timeout|-T`, // a slower reply is still awaited
		dropped:  `--latency|-L`,
		switches: `--latency`,
	},
}

var (
	wrkNumber = regexp.MustCompile(`^(\d+)([kKMsmh])$`)
	wrkUnits  = map[string]float64{"k": 1e3, "K": 1e3, "M": 1e6, "s": 1, "m": 60, "h": 3600}
	wrkURL    = regexp.MustCompile(`^(https?://[^/?]+|\$\{\w+\}[^/?]*)`)
)

// wrkSized reads a number that may have a unit, as in 2k or 30s.
func wrkSized(o *Options, name string, s size, otherwise float64) value.Value {
	given := o.get(name)
	if parts := given.Parts(); len(parts) == 2 && parts[1].Text == "s" {
		o.find(name).values = parts[:1]
	} else if match := wrkNumber.FindStringSubmatch(given.Text); match != nil {
		given.Pin()
		number, _ := strconv.ParseFloat(match[1], 64) // digits
		o.find(name).values = []value.Value{value.Number(number * wrkUnits[match[2]])}
	}
	return o.sized(name, s, otherwise)
}

func wrkLoad(o *Options, load *campaign.Load) {
	address, forScript := value.Value{}, o.all("")
	if len(forScript) > 0 {
		address, forScript = forScript[0], forScript[1:]
	}
	load.Address = wrkURL.FindString(address.Text)
	path := value.Literal(address.Text[len(load.Address):])
	if before, after, found := address.Cut("://"); found && before.Known() {
		address = after
	}
	if _, after, found := address.Cut("/"); found {
		path = value.Join(value.Literal("/"), after)
	}
	o.list = slices.DeleteFunc(o.list, func(given *option) bool { return given.name == "" })
	o.add("--latency", value.Join(targetURL, path))
	o.added = append(o.added, forScript...)

	// Each thread opens the same number of connections.
	threads, connections := wrkSized(o, "--threads", size{"threads", 2}, 2), wrkSized(o, "--connections",
		clientCount, 10)
	each := value.Call("floor", value.Compute(connections, "/", threads))
	load.Pace = campaign.Pace{
		Clients: value.Compute(each, "*", threads), Seconds: wrkSized(o, "--duration", seconds, 10),
		Rate: wrkSized(o, "--rate", perSecond, 0), Arrivals: plan.ArrivalsConstant,
	}
	if load.Pace.Rate.IsSet() {
		load.Tool = "wrk2"
	}
	if o.has("--script") {
		o.cannot("--script", "run a Lua script")
	} else if len(forScript) > 0 {
		o.omitText(strings.Join(value.Texts(forScript), " "), strayWords)
	}
	settings := value.Object()
	if path.Text != "" {
		settings = settings.With("path", path)
	}
	if headers := pairs(o.all("--header"), ":"); len(headers.Keys()) > 0 {
		settings = settings.With("headers", headers)
	}
	load.Request = &campaign.Request{Kind: plan.RequestHTTP, Settings: settings}
}
