package tools

import (
	"regexp"
	"slices"
	"strings"

	"assay/internal/credential"
	"assay/pipelines/internal/adopt/value"
)

var (
	plainSetting = regexp.MustCompile(`^(\d{1,5}|(?i:true|false))$`)
	apiKey       = regexp.MustCompile(`(?i)api.?key`)
)

// isKey reports whether a flag or a variable gives a credential. One such as MAX_TOKEN=512 only has the name of one.
func isKey(name string, v value.Value) bool {
	return v.IsSet() && credential.Named(name) && (apiKey.MatchString(name) || !plainSetting.MatchString(v.Text))
}

// dropKeys takes out the flags and headers that give a credential, however harmless its value looks.
func (o *Options) dropKeys() {
	givesKey := func(header value.Value) bool {
		name, _, _ := strings.Cut(strings.ReplaceAll(header.Text, "=", ":"), ":")
		if credential.Named(name) && !strings.EqualFold(name, "Authorization") {
			o.omitText(name, "a key is never copied, and var.key is sent as a bearer token in place of this header")
		}
		return credential.Named(name)
	}
	o.list = slices.DeleteFunc(o.list, func(given *option) bool {
		before := len(given.values)
		if before > 0 && isKey(given.name, given.values[0]) {
			given.values = nil
		} else if given.name == "--header" {
			given.values = slices.DeleteFunc(slices.Clone(given.values), givesKey)
		}
		o.keyed = o.keyed || len(given.values) < before
		return before > 0 && len(given.values) == 0
	})
}
