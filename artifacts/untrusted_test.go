package artifacts

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"assay/artifacts/internal/table"
	"assay/internal/plan"
	"assay/internal/record"
)

func TestNoLinkIsFollowedAndNoPipeOpened(t *testing.T) {
	t.Parallel()
	fresh := forger(t)
	for _, name := range []string{manifestFile, lockFile, "requests", "requests/000001.arrow", "pipeline/main.hcl"} {
		for cause, plant := range map[string]func(moved, at string) error{
			"symbolic link": os.Symlink,
			"not a":         func(_, at string) error { return syscall.Mkfifo(at, 0o666) },
		} {
			f, moved := fresh(), filepath.Join(t.TempDir(), "moved")
			check(os.Rename(f.path(name), moved))
			check(plant(moved, f.path(name)))
			wantMismatches(t, f.dir, cause)
			run, err := Open(f.dir)
			if err == nil {
				_, err = countRequests(run, 1)
			}
			if err == nil {
				err = run.writePipeline(t.TempDir())
			}
			wantBadInput(t, err, cause)
		}
	}
}

func TestNoPathLeadsOutOfARun(t *testing.T) {
	t.Parallel()
	f := forger(t)()
	f.write("../beside", []byte("# source"))
	sum := f.lock.Plan.Files[0].SHA256
	for _, path := range []string{"../../beside", f.path("../beside")} {
		f.lock.Plan.Files = append(f.lock.Plan.Files, plan.File{Path: path, Role: plan.RoleSource, SHA256: sum})
	}
	f.lock.Plan.Files[0].Executable = true
	f.relock()
	f.rehash()
	f.replace(manifestFile, `"files":{`, `"files":{"../beside":"`+sum+`",`)
	wantMismatches(t, f.dir, "../beside: its path does not stay inside the run")

	out := t.TempDir()
	check(must(Open(f.dir)).writePipeline(filepath.Join(out, "a", "b")))
	if names := must(folderAt(out).files.List(".")); !slices.Equal(names, []string{"a/b/main.hcl"}) ||
		must(os.Stat(filepath.Join(out, names[0]))).Mode()&0o100 == 0 {
		t.Errorf("it wrote %v", names)
	}
}

func TestAnOversizedFileIsNotRead(t *testing.T) {
	t.Parallel()
	fresh := forger(t)
	for _, name := range []string{manifestFile, lockFile, figuresFile} {
		f := fresh()
		check(os.Truncate(f.path(name), lockLimit+1))
		_, err := Open(f.dir)
		wantBadInput(t, err, "such a file may have")
	}
}

func TestAbsurdRowsAreComputedWithoutHarm(t *testing.T) {
	t.Parallel()
	f := forger(t)()
	var rows []record.Request
	extremes := []int64{math.MinInt64, math.MinInt64 + 1, -1, 0, math.MaxInt64}
	for i := range 625 {
		rows = append(rows, record.Request{
			Phase: record.PhaseMeasure, Outcome: record.Outcome(i % 5), Client: math.MaxInt32 - int32(i),
			Due: extremes[i/5%5], Sent: extremes[i/25%5], End: extremes[i/125],
		})
	}
	check(store(f.folder, table.Requests, &f.attempts[1], table.Of(rows...), hashes{}))
	f.retell()
	wantMismatches(t, f.dir, "requests_ok.value: it is 1, and the rows give 125")
}

func TestDamagedTablesWithMatchingHashesNeverVerifyToOtherFigures(t *testing.T) {
	t.Parallel()
	f, random := forger(t)(), rand.New(rand.NewPCG(7, 8))
	refused := 0
	for trial := range 60 {
		name := tableFile([]string{"requests", "requests", "attempts", "telemetry"}[trial%4], 2)
		whole, sum := must(os.ReadFile(f.path(name))), must(f.hash(name))
		damaged := slices.Clone(whole)
		for range 3 {
			damaged[random.IntN(len(damaged))] += byte(1 + random.IntN(255))
		}
		f.write(name, damaged)
		f.replace(commitFile(2), sum, must(f.hash(name)))
		f.rehash()
		if !must(Verify(f.dir, nil)).Verified {
			refused++
		} else if n, err := countRequests(must(Open(f.dir)), 2); n != 1 || err != nil {
			t.Errorf("trial %d verifies with %d requests (%v)", trial, n, err)
		}
		f.replace(commitFile(2), must(f.hash(name)), sum)
		f.write(name, whole)
	}
	if refused < 20 {
		t.Errorf("only %d were refused", refused)
	}
}

func pack(t *testing.T, dir string) (path string) {
	path = filepath.Join(t.TempDir(), "run.zip")
	_, _, err := must(Open(dir)).Pack(path)
	check(err)
	return path
}

func TestAnArchiveIsTheSameRunAndAlwaysTheSameBytes(t *testing.T) {
	t.Parallel()
	fresh := forger(t)
	f, other := fresh(), fresh()
	check(os.Chtimes(other.path(lockFile), time.Time{}, time.Unix(1e9, 0)))
	check(os.Chmod(other.path(figuresFile), 0o400))
	other.write("notes.txt", nil)
	archive := pack(t, f.dir)
	for _, again := range []string{pack(t, other.dir), pack(t, archive)} {
		if !bytes.Equal(must(os.ReadFile(archive)), must(os.ReadFile(again))) {
			t.Error("the archives differ")
		}
	}
	run := must(Open(archive))
	if !run.Packed || !IsRun(archive) || run.ID != must(Open(f.dir)).ID || must(countRequests(run, 3)) != 1 {
		t.Errorf("%+v", run)
	}
	wantMismatches(t, archive)
	_, _, err := run.Pack(archive)
	wantBadInput(t, err, "already exists")
	f.write("events/000001.arrow", nil)
	_, _, err = must(Open(f.dir)).Pack(filepath.Join(t.TempDir(), "run.zip"))
	wantBadInput(t, err, "events/000001.arrow: its SHA-256")
}

func TestAnArchiveThatPackWouldNotWriteIsRefused(t *testing.T) {
	t.Parallel()
	good := must(zip.OpenReader(pack(t, forger(t)().dir)))
	defer good.Close()
	link := zip.FileHeader{Name: "signatures/a.sig"}
	link.SetMode(fs.ModeSymlink)
	for cause, extra := range map[string]zip.FileHeader{
		`"lock.json" twice`:     {Name: lockFile},
		"does not stay inside":  {Name: "../lock.json"},
		"unzip it":              {Name: "logs/locked", Flags: 1},
		"cannot be unpacked":    {Name: "logs/bomb", Method: zip.Deflate},
		"does not fit":          {Name: "logs/huge", CompressedSize64: 1 << 40, UncompressedSize64: 1 << 40},
		"stray: the manifest d": {Name: "requests/stray"},
		"symbolic link":         link,
	} {
		var content bytes.Buffer
		archive := zip.NewWriter(&content)
		for _, file := range good.File {
			check(archive.Copy(file))
		}
		must(archive.CreateRaw(&extra))
		check(archive.Close())
		path := filepath.Join(t.TempDir(), "run.zip")
		check(os.WriteFile(path, content.Bytes(), 0o666))
		wantMismatches(t, path, cause)
	}
}

func FuzzVerifyAnArchive(f *testing.F) {
	dir := f.TempDir()
	storeGated(filepath.Join(dir, "run"))
	run := must(Open(filepath.Join(dir, "run")))
	_, _, err := run.Pack(filepath.Join(dir, "run.zip"))
	check(err)
	whole, random := must(os.ReadFile(filepath.Join(dir, "run.zip"))), rand.New(rand.NewPCG(9, 10))
	for range 20 {
		f.Add(uint32(random.IntN(2500)), random.Uint64(), false)
		f.Add(random.Uint32(), random.Uint64(), random.IntN(2) == 0)
	}
	f.Fuzz(func(t *testing.T, fromEnd uint32, noise uint64, cut bool) {
		damaged := slices.Clone(whole)
		at := len(whole) - 1 - int(fromEnd)%(len(whole)-4)
		for i := range damaged[at:min(at+8, len(damaged))] {
			damaged[at+i] ^= byte(noise >> (8 * i))
		}
		if cut {
			damaged = damaged[:at]
		}
		path := filepath.Join(t.TempDir(), "run.zip")
		check(os.WriteFile(path, damaged, 0o666))
		if v, err := Verify(path, nil); err != nil {
			wantBadInput(t, err, "is not a run")
		} else if v.Verified && (cut || v.ID != run.ID) {
			t.Errorf("it verifies as %s", v.ID)
		}
	})
}
