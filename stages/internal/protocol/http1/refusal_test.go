package http1

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func waitOf(t *testing.T, status int, headers, body string) time.Duration {
	t.Helper()
	var c Client
	reply := fmt.Sprintf("HTTP/1.1 %d X\r\n%s\r\nContent-Length: %d\r\n\r\n%s", status, headers, len(body), body)
	if _, err := c.parser.feed([]byte(reply)); err != nil {
		t.Fatal(err)
	}
	return c.Refusal().Wait(noon)
}

func TestTheWaysToAskForAWait(t *testing.T) {
	const quotas = "x-ratelimit-reset-requests: 6m0s\r\nx-ratelimit-reset-tokens: 1.5s\r\n" +
		"x-ratelimit-remaining-requests: 9\r\n"
	const google = `{"error": {"details": [{"@type": "Help"}, {"@type": "RetryInfo", "retryDelay": "13s"}]}}`
	for _, c := range []struct {
		status              int
		headers, body, want string
	}{
		{429, "Retry-After: 2", "", "2s"},
		{503, "retry-after:0.25 ", "", "250ms"},
		{429, "Retry-After: Sun, 01 Mar 2026 12:00:30 GMT", "", "30s"},
		{429, "Retry-After: Sunday, 01-Mar-26 12:00:30 GMT", "", "30s"},
		{429, "Retry-After: Sun, 01 Mar 2026 13:00:05 GMT\r\nDate: Sun, 01 Mar 2026 13:00:00 GMT", "", "5s"},
		{429, "Retry-After: 2026-03-01T12:01:00Z", "", "1m0s"},
		{429, "Retry-After: 2\r\nretry-after-ms: 1250", "", "1.25s"},
		{429, "x-ms-retry-after-ms: 100", "", "100ms"},
		{429, "RateLimit-Reset: 7", "", "7s"},
		{429, fmt.Sprint("X-RateLimit-Reset: ", noon.Unix()+40), "", "40s"},
		{429, fmt.Sprint("X-RateLimit-Reset: ", noon.UnixMilli()+500), "", "500ms"},
		{429, quotas + "x-ratelimit-remaining-tokens: 0", "", "1.5s"},
		{429, "Server: x", google, "13s"},
		{429, "Server: x", "[" + google + "]", "13s"},

		{429, quotas + "x-ratelimit-remaining-tokens: 5", "", "0s"},
		{404, "X-RateLimit-Reset: 7", "", "0s"},
		{200, "Retry-After: 2", "", "0s"},
		{429, "Retry-After: Sun, 01 Mar 2026 11:00:00 GMT", "", "0s"},
		{429, "Retry-After: -1", "", "0s"},
		{429, "Retry-After: NaN", "", "0s"},
		{429, "Retry-After: soon", "", "0s"},
	} {
		if got := waitOf(t, c.status, c.headers, c.body).String(); got != c.want {
			t.Errorf("%d %q %s: a wait of %s, want %s", c.status, c.headers, c.body, got, c.want)
		}
	}
}

func TestEverySpellingOfAWaitGivesTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		wait := time.Duration(1+random.IntN(1e6)) * time.Second
		end := noon.Add(wait)
		for _, text := range []any{
			int(wait.Seconds()), wait, end.Format(http.TimeFormat), end.Format(time.RFC3339), end.Unix(),
			end.UnixMilli(),
		} {
			if got := parseWait(fmt.Sprint(text), noon); got != wait {
				t.Fatalf("%v is read as %s, want %s", text, got, wait)
			}
		}
		if text := fmt.Sprintf("%de%d", random.Int64N(200)-100, random.IntN(400)); parseWait(text, noon) < 0 {
			t.Fatalf("%s is read as a negative wait", text)
		}
	}
}
