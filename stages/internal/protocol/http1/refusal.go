package http1

import (
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// maxRefusalBody is how much of a refusal's body is kept.
const maxRefusalBody = 8 << 10

// Refusal is what a reply with a status of 400 or above says of itself.
type Refusal struct {
	Status  int
	Headers map[string]string // only those that may ask for a wait, by lower-case name
	Body    []byte            // its start
}

// Refusal describes the last reply, if that was one. It lasts until the next request.
func (c *Client) Refusal() Refusal {
	return Refusal{c.parser.head.status, c.parser.head.waits, c.parser.refusalBody}
}

// asksForWait reports whether Wait may read a header.
func asksForWait(name string) bool {
	return name == "date" || strings.Contains(name, "retry-after") || strings.Contains(name, "ratelimit-re")
}

// Wait gives how long the server asks to be left alone, or zero if it does not say.
func (r Refusal) Wait(now time.Time) time.Duration {
	// A date is on the server's clock, which may differ from ours.
	if date, err := http.ParseTime(r.Headers["date"]); err == nil {
		now = date
	}
	asked := []string{
		r.Headers["retry-after-ms"] + "ms", r.Headers["x-ms-retry-after-ms"] + "ms", r.Headers["retry-after"],
	}
	if r.Status == http.StatusTooManyRequests { // other replies carry these too, and do not mean them as a wait
		asked = append(asked, r.Headers["ratelimit-reset"], r.Headers["x-ratelimit-reset"])
		// Google's APIs say it in the body, which their OpenAI-style route puts in a list.
		const path = "error.details.#(retryDelay).retryDelay"
		asked = append(asked, gjson.GetBytes(r.Body, path).Str, gjson.GetBytes(r.Body, "0."+path).Str)
	}
	for _, text := range asked {
		if wait := parseWait(text, now); wait > 0 {
			return wait
		}
	}
	// OpenAI's API gives the time until each quota is restored, whichever of them has run out.
	var longest time.Duration
	for _, quota := range []string{"requests", "tokens"} {
		if r.Status == http.StatusTooManyRequests && r.Headers["x-ratelimit-remaining-"+quota] == "0" {
			longest = max(longest, parseWait(r.Headers["x-ratelimit-reset-"+quota], now))
		}
	}
	return longest
}

// A number above these is no wait but a Unix time since 2001, in seconds or in milliseconds.
const unixSeconds, unixMilliseconds = 1e9, 1e12

// parseWait reads seconds, a duration with units, a date or a Unix time. Anything else, or the past, gives zero.
func parseWait(text string, now time.Time) time.Duration {
	if wait, err := time.ParseDuration(text); err == nil {
		return max(wait, 0)
	}
	if date, err := http.ParseTime(text); err == nil {
		return max(date.Sub(now), 0)
	}
	if date, err := time.Parse(time.RFC3339, text); err == nil {
		return max(date.Sub(now), 0)
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(seconds) || math.IsInf(seconds, 0) {
		return 0
	}
	if seconds > unixMilliseconds {
		seconds /= 1000
	}
	if seconds > unixSeconds {
		seconds -= float64(now.UnixMilli()) / 1000
	}
	return time.Duration(min(max(seconds, 0), unixSeconds) * float64(time.Second))
}
