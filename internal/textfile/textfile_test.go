package textfile_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"assay/internal/textfile"
)

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(content)
	writer.Close()
	return packed.Bytes()
}

func TestATextIsTheSameHoweverItWasSaved(t *testing.T) {
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	rapid.Check(t, func(r *rapid.T) {
		// The first letter that is not ASCII may come long after any sample would end.
		want := strings.Repeat("a", rapid.IntRange(0, 10_000).Draw(r, "ASCII")) +
			rapid.StringOf(rapid.RuneFrom([]rune("é±日😀\ufffd\r\n"))).Draw(r, "rest")
		content, _ := rapid.SampledFrom(encodings).Draw(r, "encoding").NewEncoder().Bytes([]byte(want))
		if rapid.Bool().Draw(r, "gzip") {
			content = gzipped(content)
		}
		if got, err := textfile.Decode(content, 1<<20); err != nil || string(got) != want {
			r.Fatalf("decoded %q, %v", got, err)
		}
		stream, err := textfile.NewReader(iotest.OneByteReader(bytes.NewReader(content)))
		if err != nil {
			r.Fatal(err)
		}
		if got, err := io.ReadAll(stream); err != nil || string(got) != want {
			r.Fatalf("streamed %q, %v", got, err)
		}
	})
}

func TestWhatIsNotTextIsRefusedByItsCause(t *testing.T) {
	whole := gzipped([]byte("some text"))
	for content, want := range map[string]string{
		"fine\ncaf\xe9\n":                    "line 2 is not valid UTF-8",
		"\ufefffine\ncaf\xe9\n":              "line 2 is not valid UTF-8",
		"a\x00b\x00":                         "UTF-16 with no byte-order mark",
		"\xff\xfe\x00\x00a\x00\x00\x00":      "not text", // UTF-32
		"PK\x03\x04":                         "spreadsheet",
		"version https://git-lfs.github.com": "git lfs pull",
		string(whole[:4]):                    "damaged",
		string(whole[:len(whole)-4]):         "unexpected EOF",
		string(gzipped(make([]byte, 1<<20))): "limit of 1 KiB",
	} {
		if _, err := textfile.Decode([]byte(content), 1<<10); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: want %q, got %v", content, want, err)
		}
	}
}

func TestSplitReadsWhatEncodingCSVWrites(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		want := rapid.SliceOfN(rapid.StringOf(rapid.RuneFrom([]rune("aé ,;|\t\"\n"))), 1, 6).Draw(r, "fields")
		delimiter := rapid.SampledFrom([]byte(",;\t|")).Draw(r, "delimiter")
		var written strings.Builder
		writer := csv.NewWriter(&written)
		writer.Comma = rune(delimiter)
		_ = writer.WriteAll([][]string{want})
		rest := written.String()
		next := func() (line string, ok bool) {
			line, rest, ok = strings.Cut(rest, "\n")
			return line, ok
		}
		first, _ := next()
		if got, err := (textfile.CSV{Delimiter: delimiter, More: next}).Split(first); err != nil ||
			!slices.Equal(got, want) {
			r.Fatalf("%q gives %q, %v", written.String(), got, err)
		}
	})
}

func TestSniff(t *testing.T) {
	for text, want := range map[string]byte{
		"prompt":                           ',',
		"a\tb":                             '\t',
		"1,5;2":                            ';',
		`"a;b;c",d`:                        ',',
		"prompt;as asked, by whom, when":   ';',
		"text, as asked, once;id\nHello;1": ';',
	} {
		header := textfile.Sniff(strings.Split(text, "\n"), func(name string) bool { return name == "prompt" })
		if header.Delimiter != want {
			t.Errorf("%q: got %q, want %q", text, header.Delimiter, want)
		}
	}
}
