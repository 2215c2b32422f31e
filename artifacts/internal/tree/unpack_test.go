package tree

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tarOf(content string, members ...tar.Header) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, member := range members {
		if member.Typeflag == 0 {
			member.Size = int64(len(content))
		}
		must(0, archive.WriteHeader(&member))
		must(io.WriteString(archive, content[:member.Size]))
	}
	must(0, errors.Join(archive.Close(), zipped.Close()))
	return out.Bytes()
}

func zipOf(content, name string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	must(io.WriteString(must(archive.Create(name)), content))
	must(0, archive.Close())
	return out.Bytes()
}

func unpack(archive []byte) (*Archive, error) {
	return (&unpacker{room: 1 << 16}).read(Bytes(string(archive)).SectionReader)
}

func TestWhatUnpacksToTooMuchIsRefused(t *testing.T) {
	zeros := strings.Repeat("\x00", 1<<20)
	for name, archive := range map[string][]byte{
		"zip":         zipOf(zeros, "a"),
		"tar":         tarOf(zeros, tar.Header{Name: "a"}),
		"passed over": tarOf(zeros, tar.Header{Name: "__MACOSX/a"}),
		"headers":     tarOf("", slices.Repeat([]tar.Header{{Name: "a/", Typeflag: tar.TypeDir}}, 1000)...),
	} {
		if _, err := unpack(archive); !errors.Is(err, errBomb) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestATarFileIsHeldToTheRulesOfAFolder(t *testing.T) {
	for want, member := range map[string]tar.Header{
		"twice":               {Name: "./a"},
		"does not stay":       {Name: "../b"},
		"stay inside the run": {Name: "/b"},
		"symbolic link":       {Name: "b", Typeflag: tar.TypeSymlink, Linkname: "a"},
		"not a regular":       {Name: "b", Typeflag: tar.TypeLink, Linkname: "a"},
	} {
		// git archive starts with such a header.
		commit := tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "abc"}}
		archive, err := unpack(tarOf("text", commit, tar.Header{Name: "a"}, member))
		if err == nil {
			_, err = archive.Open("b")
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestADamagedArchiveNeverGivesOtherContent(t *testing.T) {
	random, text := rand.New(rand.NewPCG(1, 2)), strings.Repeat("some words, 0123456789\n", 40)
	for trial := range 600 {
		damaged := [][]byte{zipOf(text, "a"), tarOf(text, tar.Header{Name: "a"})}[trial%2]
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		archive, err := unpack(damaged)
		if err != nil {
			continue
		}
		if file, err := archive.Open("a"); err == nil && string(must(io.ReadAll(file))) != text {
			t.Errorf("trial %d gives other content", trial)
		}
	}
}
