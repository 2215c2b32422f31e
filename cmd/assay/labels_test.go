package main

import (
	"strings"
	"testing"
)

const statedBody = `locals { body = "" }`

func TestLabelsStayTextWhereverARunIsShown(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const commit, title = "commit=5f9d59e0c1b2a3948576afbecd0123456789abcd", `title==<b>a, "b"</b> @ada`
	l := newLab(t, statedPipeline+statedBody)
	server := l.stating(100)
	l.startRun("old", "--label", commit, "--label", title).exits(0)
	l.rerun(0, "old", server.flag, "--out=new", "--yes", "--label=commit=next")
	l.equal("a rerun's labels", l.open("new").Lock.Labels, "map[commit:next]")
	l.contains(l.start("assay", "show", "old").exits(0), commit, title)
	l.contains(l.start("assay", "show", "old", "--json").exits(0), `"commit": "5f9d`)
	l.contains(l.read("new/report/comparison.html"), commit, "commit=next", "&lt;b&gt;")
	l.contains(l.start("assay", "export", "old").exits(0), "label_commit,label_title", `"'=<b>a, ""b""</b> @ada"`)
	l.contains(l.start("assay", "export", "old", "--format=benchstat").exits(0), "# label: "+commit)
	l.contains(l.start("assay", "export", "old", "--format=junit").exits(0), `<property name="title" value="=&lt;b`)
	l.start("assay", "site", "old", "new", "--out=site").exits(0)
	l.contains(l.read("site/index.html"), "commit=next")
	l.contains(l.read("site/"+l.open("old").Lock.Plan.Name+".html"), commit, "&lt;b&gt;")
	l.startRun("old", "--resume", "--label", commit).exits(0)
	l.contains(l.startRun("old", "--resume", "--label=commit=other").exits(2), "keeps its labels")
}

func TestABadLabelIsRefusedBeforeAnythingIsStored(t *testing.T) {
	t.Parallel()
	const secret = "q8Zr2LmX0vTb7Yw4"
	l := newLab(t, statedPipeline+statedBody, "ASSAY_VAR_key=made-up-word", "HF_TOKEN=inherited"+secret)
	l.stating(100)
	for labels, why := range map[string]string{
		"commit": "not KEY=VALUE", "=x": "not KEY=VALUE", "a b=x": "not KEY=VALUE", "a=1|a=2": "given twice",
		"a=\xff": "not UTF-8", "a=" + strings.Repeat("é", longestLabel+1): "longer than",
		strings.Repeat("a=1|", mostLabels) + "a=1": "at most",
		"api_key=" + secret:                        "credential", "a=https://ci:" + secret + "@host/repo": "credential",
		"a=the made-up-word": "credential", "a=inherited" + secret: "credential",
	} {
		output := l.startRun("run",
			strings.Split("--label="+strings.ReplaceAll(labels, "|", "|--label="), "|")...).exits(2)
		l.contains(output, why)
		l.equal("the secret is shown", strings.Contains(output, secret), false)
		l.lacksFile("run")
	}
	l.write("wrk.txt", "")
	l.contains(l.start("assay", "import", "wrk.txt", "--out=run", "--label=token="+secret).exits(2), "credential")
}
