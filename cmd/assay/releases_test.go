package main

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"assay/artifacts"
	"assay/internal/llmtest"
)

// testdata/releases holds runs as each release packed them. None is ever rewritten.
const firstRelease = "testdata/releases/0.1.0/"

// withKeptRun gives a lab that has a kept run as run.zip, and unpacked as run.
func withKeptRun(t *testing.T, archive string) *lab {
	l := newLab(t, "")
	packed, err := os.ReadFile(archive)
	l.check(err)
	l.write("run.zip", string(packed))
	files, err := zip.OpenReader(archive)
	l.check(err)
	defer files.Close()
	l.check(os.CopyFS(l.path("run"), files))
	return l
}

func TestEveryRunOfEveryReleaseVerifiesAndRenders(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	archives, _ := filepath.Glob("testdata/releases/*/*.zip")
	if len(archives) < 4 {
		t.Fatalf("only %v are kept", archives)
	}
	for _, archive := range archives {
		l := withKeptRun(t, archive)
		l.contains(l.verify(0, "run.zip"), " pages\n")
		l.start("assay", "report", "run").exits(0)
		if again := l.verify(0, "run"); strings.Contains(again, "word for word") {
			t.Errorf("%s, rendered again:\n%s", archive, again)
		}
	}
}

func TestTheFirstReleasesRunsAreRerunAndJudged(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"n": 3}`)
	}))
	defer plain.Close()
	for _, name := range []string{"http", "failed", "streamed"} {
		l := withKeptRun(t, firstRelease+name+".zip")
		url := plain.URL
		if name == "streamed" {
			url = llmtest.Start(t, llmtest.Config{}).URL
		}
		rerun := l.start("assay", "rerun", "run.zip", "--yes", "--var", "url="+url, "--out", "new")
		if code := exitCode(rerun.Wait()); code > exitFailed {
			t.Fatalf("%s: exit code %d\n%s", name, code, &rerun.stderr)
		}
		l.contains(rerun.stdout.String(), "Verdict: ")
		// The kept runs are of another machine, perhaps, but of the same method.
		for _, bar := range []string{"metrics version", "request.", "load."} {
			if comparison := l.read("new/report/comparison.json"); strings.Contains(comparison, `"`+bar) {
				t.Errorf("%s: %s stands between the runs:\n%s", name, bar, comparison)
			}
		}
		l.verify(0, "new")
	}
}

// Its server sent 10 tokens at once and then one every 20 ms, which version 1 took for 10.5 ms a token.
func TestAnOlderRunKeepsItsFiguresAndGetsTodaysBesideThem(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := withKeptRun(t, firstRelease+"streamed.zip")
	near := func(what string, got *float64, want float64) {
		if got == nil || math.Abs(*got-want) > 0.05*want {
			t.Errorf("%s is %v, want %v", what, fmt.Sprint(got), want)
		}
	}
	signers, err := filepath.Abs(firstRelease + "signers")
	l.check(err)
	l.contains(l.verify(0, "run.zip", "--signers", signers), "(release)", "Corrected since the run", "goodput_per_s")

	var verified artifacts.Verification
	l.check(json.Unmarshal([]byte(l.verify(0, "run", "--json")), &verified))
	corrected := map[string]artifacts.Corrected{}
	for _, c := range verified.Corrected {
		corrected[c.Metric] = c
	}
	near("the stored TPOT", corrected["tpot_p50_ms"].Stored, 10.5)
	near("today's TPOT", corrected["tpot_p50_ms"].Today, 20)
	near("the user's metric today", corrected["reply_ms"].Today, 400)
	near("today's TTFT of vLLM", corrected["vllm_ttft_p50_ms"].Today, 101)
	near("the TPOT that is shown", l.show("run").Cells[0].Metrics["tpot_p50_ms"].Median, 10.5)
	if _, listed := corrected["latency_p50_ms"]; listed {
		t.Error("a figure that is the same today is listed as corrected")
	}

	l.start("assay", "report", "run").exits(0)
	page := l.read("run/report/report.md")
	l.contains(page, "Definitions have been corrected since this run", "## By today’s definitions",
		"over its tokens less one")
	if !regexp.MustCompile(`tpot_p50_ms \(ms\) \| 10\.\d \| (19|20)\.\d \|`).MatchString(page) {
		t.Errorf("the page lacks today's TPOT:\n%s", page)
	}

	var compared struct {
		Figures []struct {
			Metric string
			Old    struct{ Median *float64 }
		}
	}
	comparison := l.start("assay", "compare", "run", "run.zip", "--json")
	_ = comparison.Wait() // two trials may be too few for a verdict
	l.check(json.Unmarshal(comparison.stdout.Bytes(), &compared))
	var judged *float64
	for _, figure := range compared.Figures {
		if figure.Metric == "tpot_p50_ms" {
			judged = figure.Old.Median
		}
	}
	near("the TPOT that is compared", judged, 20)
}

// reseal makes the manifest agree with the files, as a dishonest author could.
func (l *lab) reseal(run string) {
	sealed := l.read(run + "/manifest.json")
	var manifest struct{ Files map[string]string }
	l.check(json.Unmarshal([]byte(sealed), &manifest))
	for name, sum := range manifest.Files {
		sealed = strings.Replace(sealed, sum, fmt.Sprintf("%x", sha256.Sum256([]byte(l.read(run+"/"+name)))), 1)
	}
	l.write(run+"/manifest.json", sealed)
}

// alter replaces the first match of a pattern in each file.
func (l *lab) alter(pattern, with string, files ...string) {
	l.Helper()
	for _, file := range files {
		content := l.read(file)
		at := regexp.MustCompile(pattern).FindStringSubmatchIndex(content)
		if at == nil {
			l.Fatalf("%s lacks %s", file, pattern)
		}
		l.write(file,
			content[:at[0]]+string(regexp.MustCompile(pattern).ExpandString(nil, with, content, at))+content[at[1]:])
	}
}

func TestAnAlteredOlderRunFailsWhicheverVersionItClaims(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	figures, versioned := []string{"run/figures.json", "run/commits/000001.json"}, []string{
		"run/lock.json", "run/manifest.json",
	}
	const tpot = `("tpot_p50_ms": \{\s*"value": )`
	for want, alter := range map[string]func(*lab){
		"tpot_p50_ms.value: it is 110.": func(l *lab) { l.alter(tpot, "${1}1", figures...) },
		"tpot_p50_ms: it is nothing":    func(l *lab) { l.alter(`"tpot_p50_ms": \{`, `"mine": {`, figures...) },
		"can recompute only versions 1": func(l *lab) {
			l.alter(`"metrics_version": 1`, `"metrics_version": 0`, versioned...)
		},
		"and the rows give 20": func(l *lab) {
			l.alter(`"metrics_version": 1`, `"metrics_version": 2`, versioned...)
		},
		"and the rows give 10.": func(l *lab) {
			l.alter(tpot, "${1}1", figures...)
			l.alter(`"version": "0.1.0"`, `"version": "0.0.1"`, "run/lock.json")
		},
		`column "TPOT p50`: func(l *lab) { l.alter(`\| \[\*\*10\.`, "| [**1.", "run/report/report.md") },
		"or the verdict": func(l *lab) {
			l.alter(`6 requests, none`, "600 requests, none", "run/report/index.html")
		},
		"with 64 client":    func(l *lab) { l.alter(`with 1 client`, "with 64 client", "run/report/report.md") },
		"its drawing is no": func(l *lab) { l.alter(`d="M`, `d="M1`, "run/report/telemetry.svg") },
	} {
		l := withKeptRun(t, firstRelease+"streamed.zip")
		alter(l)
		l.reseal("run")
		l.contains(l.verify(1, "run"), want)
	}
}
