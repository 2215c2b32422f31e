package cudatest_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"assay/engines/internal/cuda"
)

// relay passes two numbers from pinned memory through two kernels, each of which swaps them and adds 1, and back.
type relay struct {
	card
	other             *cuda.Stream
	event             *cuda.Event
	reverse           cuda.Handle
	in, out           []byte
	inAt, next, outAt cuda.Pointer
}

func newRelay(t *testing.T) relay {
	c := newCard(t)
	r := relay{
		card: c, other: must(c.NewStream()), event: must(c.NewEvent()), reverse: must(c.Load(planted, "reverse"))[0],
		next: c.put(uint64(0)),
	}
	var err error
	r.in, r.inAt, err = c.AllocMapped(8)
	check(err)
	r.out, r.outAt, err = c.AllocMapped(8)
	check(err)
	r.in[0], r.in[4] = 10, 20
	c.driver.TakeCounts()
	return r
}

func (r relay) swap(s *cuda.Stream, to, from cuda.Pointer) error {
	return s.Launch(r.reverse, shape(1, 32), from.Arg(), to.Arg(), cuda.Uint32(2))
}

func (r relay) queue() error {
	return errors.Join(r.swap(r.stream, r.next, r.inAt), r.swap(r.stream, r.outAt, r.next))
}

func (r relay) want(t *testing.T, a, b byte) {
	t.Helper()
	if r.out[0] != a || r.out[4] != b {
		t.Errorf("the host sees %v, want %d and %d", r.out, a, b)
	}
}

func (r relay) wantViolation(t *testing.T, name string, err error, want string) {
	t.Helper()
	if got := r.driver.TakeViolations(); err == nil || len(got) == 0 || !strings.Contains(got[0], want) {
		t.Errorf("%s gave the error %v and the violations %q, want %q", name, err, got, want)
	}
}

func TestWorkRunsOnlyWhenTheHostWaitsForIt(t *testing.T) {
	r := newRelay(t)
	check(r.queue())
	check(r.other.Sync())
	r.want(t, 0, 0)
	check(r.stream.Sync())
	r.want(t, 12, 22)
	c := r.driver.TakeCounts()
	if got := []int{c.Launches, c.GraphLaunches, c.Kernels, c.Copies, c.Syncs, c.LoadWidths(r.next,
		8)[4], c.LoadedBytes(r.next+4, 4), c.AllLoadedBytes()}; !slices.Equal(got, []int{2, 0, 2, 0, 2, 8, 4, 16}) {
		t.Errorf("counted %v", got)
	}
}

func TestAStreamIsNotReadyWhenFirstAsked(t *testing.T) {
	s := newSession(t)
	check(s.QueueFill(s.stream, s.memory, 0, 8))
	if first, next := s.Query(s.stream), s.Query(s.stream); first == nil || next != nil {
		t.Errorf("asking gave %v, and then %v", first, next)
	}
}

func TestAGraphIsOneLaunchAndReadsPinnedMemoryAtEachReplay(t *testing.T) {
	r := newRelay(t)
	graph := must(r.stream.Capture(r.queue))
	check(r.stream.Sync())
	r.want(t, 0, 0)
	for i := range byte(3) {
		r.in[0] = i
		check(r.stream.Replay(graph))
		check(r.stream.Sync())
		r.want(t, i+2, 22)
	}
	if c := r.driver.TakeCounts(); c.Launches != 0 || c.Copies != 0 || c.GraphLaunches != 3 || c.Kernels != 6 {
		t.Errorf("counted %+v", c)
	}
}

func TestMissingOrderIsFoundHoweverTheWorkRan(t *testing.T) {
	for name, c := range map[string]struct {
		queue func(relay) error
		want  string
	}{
		"two streams": {func(r relay) error {
			return errors.Join(r.stream.Fill(r.next, 0, 8), r.swap(r.other, r.outAt, r.next))
		}, "race between streams"},
		"a plain copy, which waits for no stream": {func(r relay) error {
			return errors.Join(r.queue(), r.CopyOut(make([]byte, 8), r.next))
		}, "race between streams"},
		"a graph and another stream": {func(r relay) error {
			return errors.Join(r.stream.Replay(must(r.stream.Capture(r.queue))), r.other.Fill(r.next, 0, 8))
		}, "race between streams"},
		"pinned memory used again too soon": {func(r relay) error {
			defer func() { r.in[0]++ }()
			return r.queue()
		}, "the host rewrote pinned memory"},
	} {
		r := newRelay(t)
		check(c.queue(r))
		r.wantViolation(t, name, errors.Join(r.stream.Sync(), r.other.Sync()), c.want)
	}
}

func TestAGraphFaultsOnMemoryThatWasFreed(t *testing.T) {
	r := newRelay(t)
	graph := must(r.stream.Capture(r.queue))
	check(r.Free(r.next))
	check(r.stream.Replay(graph))
	if err := r.stream.Sync(); err == nil || !strings.Contains(err.Error(), "freed") {
		t.Errorf("got %v", err)
	}
}

func elsewhere(f func() error) error {
	result := make(chan error)
	go func() { result <- f() }()
	return <-result
}

// Each mistake spoils the capture even if its own error is dropped, and leaves the stream fit for use.
func TestTheRulesOfCaptureAreKept(t *testing.T) {
	const onlyQueue = "may only queue work"
	for name, c := range map[string]struct {
		mistake func(relay, *cuda.Graph) error
		want    string
	}{
		"allocating":      {func(r relay, _ *cuda.Graph) error { return second(r.Alloc(8)) }, onlyQueue},
		"loading":         {func(r relay, _ *cuda.Graph) error { return second(r.Load(planted)) }, onlyQueue},
		"a plain copy":    {func(r relay, _ *cuda.Graph) error { return r.CopyIn(r.next, []byte{1}) }, onlyQueue},
		"waiting":         {func(r relay, _ *cuda.Graph) error { return r.stream.Sync() }, onlyQueue},
		"asking":          {func(r relay, _ *cuda.Graph) error { return second(r.FreeBytes()) }, onlyQueue},
		"capturing again": {func(r relay, _ *cuda.Graph) error { return second(r.stream.Capture(r.queue)) }, onlyQueue},
		"replaying":       {func(r relay, g *cuda.Graph) error { return r.stream.Replay(g) }, "cannot be replayed"},
		"a bad launch": {func(r relay, _ *cuda.Graph) error {
			return r.stream.Launch(r.reverse, shape(1, 32))
		}, "takes parameters"},
		"an event": {func(r relay, _ *cuda.Graph) error { return r.stream.Record(r.event) }, "has no time"},
	} {
		r := newRelay(t)
		graph := must(r.stream.Capture(r.queue))
		_, err := r.stream.Capture(func() error {
			_ = c.mistake(r, graph)
			return nil
		})
		r.wantViolation(t, name, err, c.want)
		check(errors.Join(r.queue(), r.stream.Sync()))
		r.want(t, 12, 22)
	}
}

func TestACaptureBindsItsOwnThreadAndItsStream(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("threads are told apart on Linux only")
	}
	r := newRelay(t)
	must(r.stream.Capture(func() error {
		return elsewhere(func() error {
			return errors.Join(second(r.Alloc(8)), r.other.Fill(r.next, 0, 8), r.other.Sync())
		})
	}))
	_, err := r.stream.Capture(func() error { return elsewhere(r.stream.Sync) })
	r.wantViolation(t, "waiting on another thread", err, "has no work to wait for")

	s := newSession(t)
	check(s.BeginCapture(s.stream))
	s.wantViolation(t, elsewhere(func() error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		return errors.Join(s.SetCurrent(s.context), second(s.EndCapture(s.stream)))
	}), "thread that began it")
}

func TestFillsAndEventsHaveRules(t *testing.T) {
	s := newSession(t)
	s.wantViolation(t, s.QueueFill(s.stream, s.memory, 0, 9), "out-of-bounds")
	s.wantViolation(t, s.QueueFill(nil, s.memory, 0, 8), "legacy stream")
	event := must(s.CreateEvent())
	s.wantViolation(t, second(s.Elapsed(event, event)), "must be recorded")
	check(s.RecordEvent(s.stream, event))
	s.wantViolation(t, second(s.Elapsed(event, event)), "not been seen to be done")
}
