package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"assay/artifacts/internal/arrowio"
	"assay/internal/record"
)

func fileOf[R any](t testing.TB, table Table[R], rows []R) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := table.Write(&file, Origin{Attempt: 1, Host: "local", Clock: "c"}, Of(rows...)); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func streamOf(t testing.TB, rows []record.Request) []byte {
	t.Helper()
	var out bytes.Buffer
	stream, err := arrowio.NewWriter(Requests.withHost().fields())
	if err == nil {
		err = Requests.withHost().encode(rows, func(columns []arrow.Array) error {
			return stream.Stream(&out, columns)
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// readAnyHow reads bytes as a file and as a stream, and touches every value that comes of them.
func readAnyHow(content []byte) (fileErr, streamErr error) {
	touch := func(rows []record.Request) error {
		for _, row := range rows {
			_ = strings.Clone(row.Error + row.Outcome.String() + record.PhaseNames[row.Phase])
		}
		return nil
	}
	_ = Origin{Attempt: 1, Host: "local", Clock: "c"}.Check(bytes.NewReader(content), true)
	var batch arrowio.Batch
	var places []int
	stream, streamErr := arrowio.ReadStream(content, &batch)
	if streamErr == nil {
		places, streamErr = locate(Requests.withHost().fields(), stream.Fields())
	}
	if streamErr == nil {
		streamErr = (&decoder[record.Request]{table: Requests.withHost()}).decode(&batch, places, touch)
	}
	return Requests.ReadBackward(bytes.NewReader(content))(touch), streamErr
}

func TestDamagedBytesCostLittleMemoryAndNeverPanic(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	extremes := []uint64{
		0, 1, 1 << 20, 1<<31 - 1, 1 << 31, 1<<32 - 4, 1 << 40, 1<<63 - 1, 1 << 63, 1<<64 - 1, 1<<64 - 8,
	}
	for _, whole := range [][]byte{fileOf(t, Requests, randomRequests(20)), streamOf(t, randomRequests(20))} {
		if fileErr, streamErr := readAnyHow(whole); (fileErr == nil) == (streamErr == nil) {
			t.Fatalf("undamaged: %v, %v", fileErr, streamErr)
		}
		refused := 0
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		trials := 0
		for at := 0; at+8 <= len(whole); at += 4 * (1 + random.IntN(3)) {
			flipped, wide, narrow := slices.Clone(whole), slices.Clone(whole), slices.Clone(whole)
			flipped[at+random.IntN(4)] ^= 1 << random.IntN(8)
			binary.LittleEndian.PutUint64(wide[at:], extremes[random.IntN(len(extremes))])
			binary.LittleEndian.PutUint32(narrow[at:], uint32(extremes[random.IntN(len(extremes))]))
			for _, content := range [][]byte{flipped, wide, narrow} {
				if fileErr, streamErr := readAnyHow(content); fileErr != nil && streamErr != nil {
					refused++
				}
				trials++
			}
		}
		runtime.ReadMemStats(&after)
		if each := (after.TotalAlloc - before.TotalAlloc) / uint64(trials); each > 256<<10 || refused < trials/4 {
			t.Errorf("%d of %d were refused, and each took %d bytes", refused, trials, each)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fileOf(f, Requests, randomRequests(5)))
	f.Add(streamOf(f, randomRequests(5)))
	f.Fuzz(func(t *testing.T, content []byte) {
		if fileErr, streamErr := readAnyHow(content); fileErr == nil && !bytes.HasSuffix(content, []byte("ARROW1")) {
			t.Errorf("it was read as a file; as a stream: %v", streamErr)
		}
	})
}

// arrowsOwn writes columns with Arrow's writer, which keeps to none of the limits.
func arrowsOwn(t *testing.T, fields []arrow.Field, columns []arrow.Array) *bytes.Reader {
	t.Helper()
	var file seekable
	schema := arrow.NewSchema(fields, nil)
	writer, err := ipc.NewFileWriter(&file, ipc.WithSchema(schema), ipc.WithZstd())
	if err == nil {
		err = writer.Write(array.NewRecord(schema, columns, int64(columns[0].Len())))
	}
	if err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return bytes.NewReader(file.Bytes())
}

type seekable struct{ bytes.Buffer }

func (s *seekable) Seek(int64, int) (int64, error) { return int64(s.Len()), nil }

func columnsOf[R any](table Table[R], rows []R) (columns []arrow.Array) {
	for _, c := range table.withHost().columns {
		columns = append(columns, c.encode(rows))
	}
	return columns
}

func TestArrowsOwnReaderAndWriterAgreeWithThese(t *testing.T) {
	rows := randomRequests(3000)
	columns := columnsOf(Requests, rows)
	if got := collect(t,
		Requests.Read(arrowsOwn(t, Requests.withHost().fields(), columns))); !reflect.DeepEqual(got, rows) {
		t.Error("rows that Arrow wrote came back changed")
	}
	reader, err := ipc.NewFileReader(bytes.NewReader(fileOf(t, Requests, rows)))
	if err != nil {
		t.Fatal(err)
	}
	batch, err := reader.RecordAt(0)
	if err != nil || !slices.EqualFunc(batch.Columns()[len(originFields):], columns[:len(columns)-1], array.Equal) {
		t.Errorf("Arrow reads other columns than were written (%v)", err)
	}
}

func TestValidArrowThatWouldMisleadOrExhaustAReaderIsRefused(t *testing.T) {
	changed := func(name string, to arrow.Array) *bytes.Reader {
		columns := columnsOf(Requests, randomRequests(2))
		columns[slices.IndexFunc(Requests.withHost().fields(), func(f arrow.Field) bool { return f.Name == name })] = to
		return arrowsOwn(t, Requests.withHost().fields(), columns)
	}
	two := columnsOf(Requests, randomRequests(2))
	for cause, file := range map[string]*bytes.Reader{
		"too many rows": arrowsOwn(t, Requests.withHost().fields(),
			columnsOf(Requests, make([]record.Request, 50_000))),
		"unpack to more": changed("error",
			array.MakeFromData(pack(stringType, []string{"", strings.Repeat("x", 4<<20)}, nil, 0))),
		"labels of its own":  changed("outcome", labels([]string{"failed", "ok"}, []byte{0, 1})),
		"input_id has nulls": changed("input_id", array.MakeFromData(pack(int64Type, []int64{1, 2}, []byte{1}, 1))),
		"two columns named": arrowsOwn(t, append(Requests.withHost().fields(), Requests.withHost().fields()[0]),
			append(two, two[0])),
		"assay never writes": arrowsOwn(t, []arrow.Field{{Name: "n", Type: arrow.Null}},
			[]arrow.Array{array.NewNull(1)}),
	} {
		if err := Requests.Read(file)(func([]record.Request) error { return nil }); err == nil ||
			!strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestWhateverIsWrittenCanBeRead(t *testing.T) {
	roundTrip(t, Requests, make([]record.Request, 70_000))
	long := strings.Repeat("x", 1<<20)
	roundTrip(t, Events, slices.Repeat([]record.Event{{Detail: long}}, arrowio.MaxBytes>>20+1))
}

func TestASpoolThatAReaderWouldRefuseIsNotStored(t *testing.T) {
	fields := Requests.withHost().fields()
	for _, c := range []struct {
		name string
		to   arrow.Array
	}{
		{"host", labels([]string{"", "a"}, []byte{0, 5})},
		{"host", labels(nil, []byte{0, 0})},
		{"outcome", labels(record.OutcomeNames, []byte{0, 99})},
		{"outcome", labels([]string{"failed", "ok"}, []byte{0, 1})},
		{"input_id", array.MakeFromData(pack(int64Type, []int64{1, 2}, []byte{1}, 1))},
	} {
		columns := columnsOf(Requests, randomRequests(2))
		columns[slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == c.name })] = c.to
		path := filepath.Join(t.TempDir(), "spool")
		spool, err := Requests.NewSpool(path)
		if err != nil || errors.Join(spool.writeFrame(columns), spool.Close()) != nil {
			t.Fatal("cannot write the spool", err)
		}
		content, _ := os.ReadFile(path)
		err = Requests.WriteSpool(&bytes.Buffer{}, threeHosts, bytes.NewReader(content))
		if !errors.As(err, new(UnreadableError)) {
			t.Errorf("%s of %v gives %v", c.name, c.to.Data().Buffers()[1].Bytes(), err)
		}
	}
}

func TestAFileCannotLeaveALargeBufferInEveryColumn(t *testing.T) {
	const batches, large = 10, 4 << 20
	writer, err := arrowio.NewWriter(slices.Repeat([]arrow.Field{{Name: "n", Type: int64Type}}, 2*batches))
	if err != nil {
		t.Fatal(err)
	}
	var content bytes.Buffer
	writer.StartFile(&content)
	ofSize := func(size int) arrow.Array {
		return array.MakeFromData(arrayOf(int64Type, 100, 0, nil, make([]byte, size)))
	}
	for i := range batches {
		columns := slices.Repeat([]arrow.Array{ofSize(800)}, 2*batches)
		columns[2*i+1] = ofSize(large)
		err = errors.Join(err, writer.Write(columns))
	}
	err = errors.Join(err, writer.EndFile())
	file, openErr := arrowio.Open(bytes.NewReader(content.Bytes()))
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	var batch arrowio.Batch
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	for i := range batches {
		err = errors.Join(err, file.Read(i, func(int) bool { return true }, &batch))
	}
	runtime.GC()
	runtime.ReadMemStats(&after)
	if err != nil || after.HeapAlloc > before.HeapAlloc+3*large {
		t.Errorf("reading keeps %d bytes, and gives %v", after.HeapAlloc-before.HeapAlloc, err)
	}
	runtime.KeepAlive(&batch)
}

func TestAHostIndexWithNoLabelIsCalledAnotherHost(t *testing.T) {
	columns := []arrow.Array{
		array.MakeFromData(pack(int64Type, []int64{1, 1}, nil, 0)),
		labels(threeHosts.hosts(), []byte{0, 5}), labels(threeHosts.clocks(), []byte{0, 5}),
	}
	err := threeHosts.Check(arrowsOwn(t, originFields, columns), false)
	if err == nil || err.Error() != "some of its rows name another host or clock" {
		t.Errorf("got %v", err)
	}
}
