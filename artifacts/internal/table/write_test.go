package table

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"assay/artifacts/internal/arrowio"
	"assay/internal/record"
)

var threeHosts = Origin{Attempt: 1, Host: "local", Clock: "c", Others: []string{"a", "b"}}

// spoolOf appends the rows in frames of the sizes that next gives.
func spoolOf(t *testing.T, table Table[record.Request], rows []record.Request, next func() int) *bytes.Reader {
	t.Helper()
	path := filepath.Join(t.TempDir(), "spool")
	spool, err := table.NewSpool(path)
	for err == nil && len(rows) > 0 {
		size := min(next(), len(rows))
		err, rows = spool.Append(rows[:size]), rows[size:]
	}
	content, readErr := os.ReadFile(path)
	if err := errors.Join(err, spool.Close(), readErr); err != nil {
		t.Fatal(err)
	}
	return bytes.NewReader(content)
}

func TestASpoolOfAnyFramesBecomesAFileOfItsRows(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(7, 8)), randomRequests(3*fullBatch.rows+500)
	for i := range rows {
		rows[i].Host = []string{"", "a", "b"}[random.IntN(3)]
		if i%3 > 0 {
			rows[i].Exchange = record.NewExchange()
			rows[i].Exchange.Output = strings.Repeat("é", i%4)
		}
	}
	for name, c := range map[string]struct {
		next    func() int
		batches int
	}{
		"full frames":  {func() int { return fullBatch.rows }, 4},
		"small frames": {func() int { return 1 + random.IntN(100) }, 4},
		"tiny frames":  {func() int { return 9 }, 6},
		"both in turn": {func() int { return []int{3, fullBatch.rows}[random.IntN(2)] }, 8},
	} {
		var file bytes.Buffer
		if err := requestsOfMixes.WriteSpool(&file, threeHosts, spoolOf(t, requestsOfMixes, rows, c.next)); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		stored := bytes.NewReader(file.Bytes())
		if !reflect.DeepEqual(collect(t, requestsOfMixes.Read(stored)), rows) {
			t.Errorf("%s: the rows came back changed", name)
		}
		opened, err := arrowio.Open(stored)
		if err := errors.Join(err, threeHosts.Check(stored, true)); err != nil || opened.Batches() > c.batches {
			t.Errorf("%s: %d batches, and the error %v", name, opened.Batches(), err)
		}
	}
}

func TestASpoolWithoutTheOptionalColumnsIsStored(t *testing.T) {
	rows := []record.Request{{InputID: 7, Exchange: record.NewExchange()}}
	var file bytes.Buffer
	older := spoolOf(t, requestsWithExchanges.within(nil), rows, func() int { return 1 })
	if err := requestsWithExchanges.WriteSpool(&file, threeHosts, older); err != nil {
		t.Fatal(err)
	}
	if got := collect(t, requestsWithExchanges.Read(bytes.NewReader(file.Bytes()))); !reflect.DeepEqual(got, rows) {
		t.Errorf("got %+v", got)
	}
}

func TestARowOfAHostThatTookNoPartIsRefused(t *testing.T) {
	err := Requests.Write(&bytes.Buffer{}, threeHosts, Of(record.Request{Host: "a"}, record.Request{Host: "z"}))
	if err == nil || !strings.Contains(err.Error(), `the host "z"`) {
		t.Errorf("got %v", err)
	}
}

// Equal buffers are packed and unpacked once, whether they lie side by side or in one place of two batches.
func TestColumnsThatRepeatOthersSurviveAFile(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(9, 10)), make([]record.Request, 60_000)
	var alike [4]bool
	for i := range rows {
		if i%5000 == 0 {
			alike = [4]bool{random.IntN(2) == 0, random.IntN(2) == 0, random.IntN(2) == 0, random.IntN(2) == 0}
		}
		times := [5]int64{int64(i % 5000 * 1000)}
		for j, same := range alike {
			times[j+1] = times[j]
			if !same {
				times[j+1] += random.Int64N(1e5)
			}
		}
		rows[i] = record.Request{InputID: times[0], Due: times[1], Sent: times[2], FirstByte: times[3], End: times[4]}
	}
	roundTrip(t, Requests, rows)
}
