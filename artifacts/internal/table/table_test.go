package table

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/internal/record"
)

func randomRequests(n int) []record.Request {
	random := rand.New(rand.NewPCG(uint64(n), 1))
	instant := func() int64 { return []int64{record.Never, 0, random.Int64()}[random.IntN(3)] }
	rows := make([]record.Request, n)
	for i := range rows {
		rows[i] = record.Request{
			InputID: random.Int64(), Due: instant(), Sent: instant(), FirstByte: instant(), End: instant(),
			ReplyBytes: random.Int64(), Client: random.Int32N(4) - 1, Status: int16(random.IntN(3) * 200),
			Phase: record.Phase(random.IntN(2)), Outcome: record.Outcome(random.IntN(5)),
			Queued: random.IntN(2) == 0, NewConnection: random.IntN(2) == 0,
			Error: []string{"", "refusé"}[random.IntN(2)],
		}
		for j := range random.IntN(3) {
			rows[i].Extracted = append(rows[i].Extracted,
				record.Named{Name: []string{"a", "bb"}[j], Value: random.NormFloat64()})
		}
	}
	return rows
}

func collect[R any](t *testing.T, batches Batches[R]) []R {
	t.Helper()
	all := []R{}
	if err := batches(func(rows []R) error { all = append(all, rows...); return nil }); err != nil {
		t.Fatal(err)
	}
	return all
}

func roundTrip[R any](t *testing.T, table Table[R], rows []R) {
	t.Helper()
	var file bytes.Buffer
	inPieces := func(each func([]R) error) error {
		for piece := range slices.Chunk(rows, 5000) {
			if err := each(piece); err != nil {
				return err
			}
		}
		return nil
	}
	if err := table.Write(&file, Origin{Attempt: 1, Host: "local", Clock: "c"}, inPieces); err != nil {
		t.Fatal(err)
	}
	forward, backward := collect(t, table.Read(bytes.NewReader(file.Bytes()))), collect(t,
		table.ReadBackward(bytes.NewReader(file.Bytes())))
	slices.Reverse(backward)
	if !reflect.DeepEqual(forward, rows) || !reflect.DeepEqual(backward, rows) {
		t.Errorf("%d rows of %s came back changed", len(rows), table.Name)
	}
}

func TestRowsSurviveAFile(t *testing.T) {
	for _, n := range []int{0, 1, 25_000} {
		roundTrip(t, Requests, randomRequests(n))
	}
	roundTrip(t, Telemetry, []record.Sample{
		{Time: 1, Device: "cpu0", Field: "f", Value: 0, Detail: "d"}, {Device: "gpu", Missing: "no driver"},
	})
	roundTrip(t, Counters, []record.Counter{
		{Time: 1, Scrape: "s", Replica: 2, Moment: "after", Series: "a.b", Value: -1}, {Missing: "status 500"},
	})
	roundTrip(t, Events, []record.Event{{Time: 1, End: record.Never, Kind: "xid"}, {End: 5, Subject: "s", Detail: "d"}})
}

func TestADamagedSpoolGivesExactlyItsWholeBatches(t *testing.T) {
	path := filepath.Join(t.TempDir(), "spool")
	spool, err := Requests.NewSpool(path)
	if err != nil {
		t.Fatal(err)
	}
	rows := randomRequests(30)
	var ends []int
	for batch := range slices.Chunk(rows, 10) {
		if err := spool.Append(batch); err != nil {
			t.Fatal(err)
		}
		info, _ := os.Stat(path)
		ends = append(ends, int(info.Size()))
	}
	if err := spool.Close(); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(path)
	offsets := slices.Clone(ends[:2])
	for at := 0; at < len(whole); at += 41 {
		offsets = append(offsets, at)
	}
	for _, at := range offsets {
		flipped := slices.Clone(whole)
		flipped[at] ^= 0x40
		batches, _ := slices.BinarySearch(ends, at+1)
		for damage, content := range map[string][]byte{"cut": whole[:at], "flipped": flipped} {
			if diff := cmp.Diff(rows[:10*batches],
				collect(t, Requests.ReadSpool(bytes.NewReader(content)))); diff != "" {
				t.Fatalf("%s at byte %d:\n%s", damage, at, diff)
			}
		}
	}
	if got := collect(t,
		Requests.ReadSpool(bytes.NewReader(append(whole, make([]byte, 4096)...)))); len(got) != len(rows) {
		t.Errorf("with zeros after it: %d rows", len(got))
	}
}

func TestAnotherTablesFileIsAnError(t *testing.T) {
	var file bytes.Buffer
	if err := Events.Write(&file, Origin{}, Of(record.Event{})); err != nil {
		t.Fatal(err)
	}
	err := Requests.Read(bytes.NewReader(file.Bytes()))(func([]record.Request) error { return nil })
	if err == nil || err.Error() != "it has no column input_id of type int64" {
		t.Errorf("got %v", err)
	}
}

func TestExchangesAndTheirChunksSurviveTwoFiles(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 1)), randomRequests(300)
	for i := range rows {
		if random.IntN(5) == 0 {
			continue
		}
		e := record.NewExchange()
		e.Turn, e.OutputTokens, e.OutputEstimated, e.Output, e.Chunks = random.Int32N(3), random.Int64N(3)-
			1, i%2 == 0, "héllo"[:i%2*6], []record.Chunk{}
		for range random.IntN(2) * random.IntN(1000) {
			e.Chunks = append(e.Chunks, record.Chunk{
				Time: random.Int64(), Tokens: random.Int32N(3) - 1, Kind: record.ChunkKind(random.IntN(9)),
				Shared: i%3 == 0,
			})
		}
		rows[i].Exchange = e
	}
	var requests, chunks bytes.Buffer
	if err := errors.Join(requestsWithExchanges.Write(&requests, Origin{}, Of(rows...)),
		Chunks.Write(&chunks, Origin{}, ChunksOf(rows))); err != nil {
		t.Fatal(err)
	}
	joined := JoinBackward(requestsWithExchanges.ReadBackward(bytes.NewReader(requests.Bytes())),
		Chunks.ReadBackward(bytes.NewReader(chunks.Bytes())))
	left := len(rows)
	err := joined(func(got []record.Request) error {
		left--
		if got[0].Exchange != nil && got[0].Exchange.Chunks == nil {
			got[0].Exchange.Chunks = []record.Chunk{}
		}
		if !reflect.DeepEqual(got[0], rows[left]) {
			t.Errorf("row %d came back changed", left)
		}
		return nil
	})
	if err != nil || left != 0 {
		t.Errorf("%v, with %d rows left", err, left)
	}
}
