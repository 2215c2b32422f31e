package restore

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

func sumOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func input(path, content string) plan.File {
	return plan.File{Path: path, Role: plan.RoleInput, SHA256: sumOf(content), Bytes: int64(len(content))}
}

func restored(t *testing.T, lock *record.Lock, offered ...string) *Folder {
	t.Helper()
	f, err := Inputs(t.Context(), lock, t.TempDir(), offered, nil)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestAPathIsReplacedOnlyWhereItStandsWhole(t *testing.T) {
	for text, want := range map[string]string{
		"/m/a": "/x", "--model=/m/a": "--model=/x", "/m/a/config.json": "/x/config.json",
		`root "/m/a"; /m/a,/m/a`: `root "/x"; /x,/x`,
		"/m/a.bak":               "/m/a.bak", "/m/ab": "/m/ab", "/other/m/a": "/other/m/a",
		"http://host/m/a": "http://host/m/a",
	} {
		if got := replacePath(text, "/m/a", "/x"); got != want {
			t.Errorf("%s became %s, not %s", text, got, want)
		}
	}
}

func TestAMovedFolderIsUsedWhereItLies(t *testing.T) {
	mine := t.TempDir()
	write(t, mine+"/model/a", "A")
	write(t, mine+"/model/sub/b", "B")
	planOf := func() *plan.Plan {
		command := []plan.Text{plan.NewText("--model=/gone/model"), plan.NewText("/gone/model/a?key", "key")}
		return &plan.Plan{
			Provisions: []plan.Provision{{
				Process: &plan.Process{Command: command, HashFiles: []string{"/gone/model"}},
			}},
		}
	}
	files := []record.HashedFile{
		{Path: "/gone/model/a", SHA256: sumOf("A")}, {Path: "/gone/model/sub/b", SHA256: sumOf("B")},
	}
	p := planOf()
	if err := restored(t, &record.Lock{Plan: planOf(), Programs: []record.Program{{Files: files}}},
		mine).Settle(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(p.Provisions[0].Process.Command), "[--model="+mine+
		"/model (sensitive: key)]"; got != want {
		t.Errorf("the command is %s, not %s", got, want)
	}
}

func TestAFileFoundUnderAnotherNameKeepsItsEnding(t *testing.T) {
	mine := filepath.Join(t.TempDir(), "copy.txt")
	write(t, mine, "a,b")
	moved := restored(t, &record.Lock{Plan: &plan.Plan{Files: []plan.File{input("../rows.csv", "a,b")}}},
		mine).Moved["../rows.csv"]
	if content, err := os.ReadFile(moved); err != nil || string(content) != "a,b" || filepath.Ext(moved) != ".csv" {
		t.Errorf("%q holds %q: %v", moved, content, err)
	}
}

func TestALockThatNamesAPipeOrADeviceOnlyLacksThem(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o666); err != nil {
		t.Fatal(err)
	}
	err := restored(t, &record.Lock{
		Plan: &plan.Plan{Files: []plan.File{input(pipe, ""), input("/dev/zero", ""), input("\x1b[2K", "x")}},
	}, filepath.Dir(pipe)).Missing()
	if !fault.IsBadInput(err) || strings.Count(err.Error(), "SHA-256") != 3 || strings.Contains(err.Error(), "\x1b") {
		t.Errorf("got %v", err)
	}
}

func TestContentThatWasNotPinnedIsRefusedUnlessAMethodVariableChoseIt(t *testing.T) {
	planOf := func(value string, site bool, file plan.File) *plan.Plan {
		return &plan.Plan{
			Variables: []plan.Variable{{Name: "data", Argument: value, Site: site}}, Files: []plan.File{file},
		}
	}
	for name, c := range map[string]struct {
		site    bool
		now     plan.File
		refused bool
	}{
		"the same content at a site's path": {true, input("/b", "rows"), false},
		"other content at a site's path":    {true, input("/b", "other"), true},
		"another file by choice":            {false, input("/b", "other"), false},
		"other content at the pinned path":  {false, input("/a", "other"), true},
	} {
		f := restored(t, &record.Lock{Plan: planOf("old", c.site, input("/a", "rows"))})
		if err := f.Settle(t.Context(), planOf("new", c.site, c.now)); fault.IsBadInput(err) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
