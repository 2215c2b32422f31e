//go:build peers

package reports_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// inspector opens each page in a frame, wide and narrow, and reports what a reader would stumble on.
const inspector = `<!doctype html><body><script type="module">
const found = [], seen = {links: 0, images: 0, drawings: 0}, texts = new Map();
const get = url => texts.get(url) ?? texts.set(url, fetch(url).then(r => r.ok ? r.text() : null)).get(url);
for (const page of %s) {
  const frame = document.body.appendChild(document.createElement("iframe"));
  const say = what => found.push(page + ": " + what);
  await new Promise(done => { frame.onload = done; frame.src = page; });
  const inside = frame.contentDocument;
  for (const entry of frame.contentWindow.performance.getEntriesByType("resource"))
    say("loads " + new URL(entry.name).pathname);
  for (const width of [1200, 360]) {
    frame.style.width = width + "px";
    if (inside.documentElement.scrollWidth > width) say("scrolls sideways at " + width);
  }
  frame.style.width = "1200px";
  for (const svg of inside.querySelectorAll("svg")) {
    seen.drawings++;
    const box = svg.getBoundingClientRect();
    for (const label of svg.querySelectorAll("text")) {
      const own = label.getBoundingClientRect();
      if (own.width > 0 && (own.left < box.left - 1 || own.right > box.right + 1 ||
        own.top < box.top - 1 || own.bottom > box.bottom + 1)) say("cuts off " + label.textContent);
    }
  }
  for (const href of new Set([...inside.links].map(link => link.href))) {
    const url = new URL(href), text = url.origin == location.origin && await get(url.pathname);
    seen.links++;
    if (!text || url.hash && !text.includes('id="' + url.hash.slice(1) + '"'))
      say("leads nowhere with " + url.pathname + url.hash);
    if (text && /\.(svg|png)$/.test(url.pathname)) {
      const image = new Image();
      image.src = href;
      await image.decode().then(() => seen.images++, () => say("cannot show " + url.pathname));
    }
  }
  frame.remove();
}
fetch("/found", {method: "POST", body: JSON.stringify({found, ...seen})});
</script>`

// faulty shows that the inspector sees each kind of fault.
const faulty = `<img src="/elsewhere.png"><a href="#none"></a><a href="/index.html.svg"></a><svg width="900"><text ` +
	`x="890" y="20">label</text></svg>`

// The pages are served without their policy, so that it cannot hide a request that they would make.
var policy = regexp.MustCompile(`<meta http-equiv="Content-Security-Policy"[^>]*>`)

func TestPeerChromiumFindsEveryLinkAndImageAndLoadsNothingElse(t *testing.T) {
	runs := []string{dated(t, "history", 1, 10e6, "A"), dated(t, "history", 2, 11e6, "A")}
	for i, c := range []*campaign{hotGPU(), fleet(3, 36.0, 144.0), serving(), everyPlot()} {
		c.plan.Name, c.plan.Files = fmt.Sprint("campaign", i), nil
		runs = append(runs, c.run(t).Dir)
	}
	files, _ := site(t, t.TempDir(), runs...)
	files["faulty.html"], files["index.html.svg"] = faulty, "not a drawing"
	var pages []string
	for name := range files {
		if path.Ext(name) == ".html" {
			pages = append(pages, "/"+name)
		}
	}
	list, err := json.Marshal(pages)
	check(t, err)
	files["inspector.html"] = fmt.Sprintf(inspector, list)

	type findings struct {
		Found                   []string
		Links, Images, Drawings int
	}
	done := make(chan findings, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, has := files[r.URL.Path[1:]]; has {
			http.ServeContent(w, r, r.URL.Path, time.Time{}, strings.NewReader(policy.ReplaceAllString(content, "")))
		} else if f := (findings{}); r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&f) == nil {
			done <- f
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	var log strings.Builder
	browser := exec.CommandContext(ctx, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--hide-scrollbars",
		"--no-proxy-server", "--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+t.TempDir(),
		server.URL+"/inspector.html")
	browser.SysProcAttr, browser.Stderr = &syscall.SysProcAttr{Setpgid: true}, &log
	browser.Cancel = func() error { return syscall.Kill(-browser.Process.Pid, syscall.SIGKILL) }
	check(t, browser.Start())
	ended := make(chan error, 1)
	go func() { ended <- browser.Wait() }()
	select {
	case err := <-ended:
		t.Fatalf("Chromium ended early: %v\n%s", err, &log)
	case got := <-done:
		cancel()
		<-ended
		slices.Sort(got.Found)
		want := []string{
			"cannot show /index.html.svg", "cuts off label", "leads nowhere with /faulty.html#none",
			"loads /elsewhere.png", "scrolls sideways at 360",
		}
		if strings.Join(got.Found, "\n") != "/faulty.html: "+strings.Join(want, "\n/faulty.html: ") ||
			min(got.Links, got.Images, got.Drawings) < 20 {
			t.Errorf("got %+v, want only the faults of /faulty.html", got)
		}
	}
}
