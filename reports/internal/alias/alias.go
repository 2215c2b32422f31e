// Package alias tells when two spellings of a device, a model, a precision or this machine mean the same.
package alias

import (
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	processor = regexp.MustCompile(
		`\b(v?cpus?|processor|epyc|xeon|ryzen|threadripper|opteron|graviton|altra|neoverse|cortex|core ` +
			`+(i\d|ultra))(\b|\d)`)
	card = regexp.MustCompile(
		`\b(\d+x)?(gpus?|geforce|[rg]tx\d*|tesla|radeon|instinct|arc|a(10g?|[134]0|[18]00|\d000)|[hb]\d00|l(4|40s?)|` +
			`t4|[pv]100|g[hb]\d+|mi\d+x?)\b`)
	// A processor's own name may end in that of its graphics.
	asides   = regexp.MustCompile(`\((r|tm)\)|\bno gpu\b|\b(w/|with) radeon.*graphics`)
	wordOfID = regexp.MustCompile(`[a-z0-9]+`)
)

func plain(device string) string { return asides.ReplaceAllString(strings.ToLower(device), " ") }

// IsCPU reports whether a device is "cpu" or a well-known family of processors, with no card beside it.
func IsCPU(device string) bool {
	return processor.MatchString(plain(device)) && !card.MatchString(plain(device))
}

// SameDevice reports whether two names may be those of one model of card or processor.
func SameDevice(a, b string) bool {
	if IsCPU(a) || IsCPU(b) {
		return IsCPU(a) && IsCPU(b) && SameCPU(a, b)
	}
	x, y := cardWords(a), cardWords(b)
	return nested(x, y) && !slices.ContainsFunc(variants, func(word string) bool {
		return slices.Contains(x, word) != slices.Contains(y, word)
	})
}

// SameCPU is SameDevice for two names that are known to be those of processors.
func SameCPU(a, b string) bool { return nested(cpuWords(a), cpuWords(b)) }

func cpuWords(device string) []string {
	return slices.DeleteFunc(wordOfID.FindAllString(plain(device), -1), func(word string) bool {
		return word == "cpu" || word == "processor"
	})
}

// nested reports whether one name has all the words of the other.
func nested(a, b []string) bool {
	within := func(part, whole []string) bool {
		return !slices.ContainsFunc(part, func(word string) bool { return !slices.Contains(whole, word) })
	}
	return within(a, b) || within(b, a)
}

var (
	// variants make another card of the same number.
	variants = []string{"ti", "super", "laptop", "ada"}
	brands   = []string{"nvidia", "geforce", "tesla", "gpu", "generation"}
	// The driver calls the SXM form of an H100 by its memory.
	respelled  = strings.NewReplacer("hbm3", "sxm", "rtx", "rtx ", "gtx", "gtx ", " gb ", "gb ", "0ti", "0 ti")
	wordOfCard = regexp.MustCompile(`sxm|[a-z]*\d{2,}[a-z]*|[a-z]\d|[a-z]+`)
)

// cardWords cuts a card's name so that "RTX4090" is in "NVIDIA GeForce RTX 4090", and "A10" is not in "A100" or "A10G".
func cardWords(device string) []string {
	return slices.DeleteFunc(wordOfCard.FindAllString(respelled.Replace(strings.ToLower(device)+" "), -1),
		func(word string) bool { return slices.Contains(brands, word) })
}

var wordOfModel = regexp.MustCompile(`[a-z]+|\d+(\.\d+)*`)

// RelatedModels reports whether one model's name only adds to the other's, as a file's name or an owner does.
func RelatedModels(a, b string) bool {
	words := func(name string) []string {
		return wordOfModel.FindAllString(strings.ToLower(name[strings.LastIndex(strings.TrimRight(name, "/"), "/")+1:]),
			-1)
	}
	return nested(words(a), words(b))
}

var formats = strings.NewReplacer("torch.", "", "float", "f", "fp", "f", "half", "f16", "-", "", " ", "")

// Precision gives one spelling for a format of weights: "FP16", "float16" and "half" are all "f16".
func Precision(format string) string { return formats.Replace(strings.ToLower(format)) }

// IsRemote reports whether a URL's host is none of the spellings of loopback.
func IsRemote(address string) bool {
	parsed, err := url.Parse(address)
	return err != nil || parsed.Hostname() != "localhost" && !net.ParseIP(parsed.Hostname()).IsLoopback()
}
