package load

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/clock"
	"assay/stages/internal/measure/workload"
)

type evenTrace int64

func (e evenTrace) Len() int64                 { return int64(e) }
func (evenTrace) Offset(n int64) int64         { return n * n * 1000 }
func (evenTrace) Input(n int64) workload.Input { return workload.Input{Row: n} }

// together runs a phase on that many generators, and gives their rows by input with the instant of the start.
func together(t *testing.T, config Config, generators int, phase Phase) (rows []record.Request, start int64) {
	t.Helper()
	var mutex sync.Mutex
	var running sync.WaitGroup
	config.Clock = clock.Start()
	config.Sink = func(batch []record.Request) error {
		mutex.Lock()
		defer mutex.Unlock()
		rows = append(rows, batch...)
		return nil
	}
	phase.At = config.Clock.Now() + int64(5*time.Millisecond)
	for i := range generators {
		config.Share = Share{i, generators}
		g := must(New(config))
		running.Go(func() {
			defer g.Close()
			if _, err := g.Run(t.Context(), phase); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	slices.SortFunc(rows, func(a, b record.Request) int { return cmp.Compare(a.InputID, b.InputID) })
	return rows, phase.At
}

func TestGeneratorsTogetherSendWhatOneWould(t *testing.T) {
	var urls []string
	for replica := range 4 {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, strings.Repeat("x", replica)) // the reply's length names the replica
		}))
		t.Cleanup(server.Close)
		urls = append(urls, server.URL)
	}
	counted := Phase{Requests: 23, FirstInput: 100, Seed: 7, Inputs: evenTrace(23)}
	timed := Phase{Duration: 10 * time.Millisecond, Seed: 7, Inputs: evenTrace(23)}
	poisson := plan.Load{Kind: plan.LoadOpen, Rate: 3000, Arrivals: plan.ArrivalsPoisson, MaxInFlight: 401}
	for _, c := range []struct {
		load  plan.Load
		phase Phase
	}{
		{plan.Load{Kind: plan.LoadClosed, Clients: 5}, counted},
		{plan.Load{Kind: plan.LoadClosed, Clients: 2}, counted},
		{plan.Load{Kind: plan.LoadBatch, Clients: 25, Requests: 23}, counted},
		{plan.Load{Kind: plan.LoadTrace, MaxInFlight: 401}, counted},
		{poisson, counted},
		{poisson, timed},
	} {
		cell := closedCell(0)
		cell.Load = c.load
		sent := func(generators int) (list []string) {
			rows, start := together(t, Config{Config: sending(cell, urls...)}, generators, c.phase)
			for _, row := range rows {
				if row.Due < start || row.ReplyBytes != int64(row.Client%4) || int(row.Client) >= c.load.Connections() {
					t.Errorf("%+v, started at %d", row, start)
				}
				text := fmt.Sprint(row.InputID, row.Exchange.Row, row.Outcome)
				if c.load.Paced() {
					text += fmt.Sprint(" ", row.Due-start, row.ReplyBytes)
				} else if c.load.Kind == plan.LoadBatch {
					text += " " + strconv.Itoa(int(row.Client))
				}
				list = append(list, text)
			}
			return list
		}
		alone := sent(1)
		if len(alone) < 10 {
			t.Fatalf("%+v sent %v", c.load, alone)
		}
		for generators := 2; generators <= 3; generators++ {
			equal(t, fmt.Sprintf("%+v by %d", c.load, generators), sent(generators), alone)
		}
	}
}

func TestSharesPartitionTheInputs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		generators, requests := rapid.IntRange(1, 9).Draw(t, "generators"), rapid.Int64Range(0, 200).Draw(t, "requests")
		load := plan.Load{
			Kind:    rapid.SampledFrom([]string{plan.LoadClosed, plan.LoadOpen}).Draw(t, "kind"),
			Clients: rapid.IntRange(1, 30).Draw(t, "clients"),
		}
		var inputs []int64
		for i := range generators {
			d := newDealer(Share{i, generators}, load)
			for n := range d.count(requests) {
				inputs = append(inputs, d.input(n))
			}
		}
		slices.Sort(inputs)
		for i, input := range inputs {
			if input != int64(i) {
				t.Fatalf("inputs %v", inputs)
			}
		}
		if len(inputs) != int(requests) {
			t.Fatalf("%d inputs", len(inputs))
		}
	})
}

func TestWhatCannotBeSharedIsRefused(t *testing.T) {
	for want, load := range map[string]plan.Load{
		"only a single batch": {Kind: plan.LoadBatch, Clients: 4, Requests: 8},
		"max_in_flight is 1":  {Kind: plan.LoadOpen, Rate: 1, MaxInFlight: 1},
	} {
		cell := closedCell(0)
		cell.Load = load
		_, err := New(Config{Config: sending(cell, "http://127.0.0.1:1"), Share: Share{0, 2},
			Sink: func([]record.Request) error {
				return nil
			}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
