package cudatest_test

import (
	_ "embed"
	"encoding/binary"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"assay/engines/internal/cuda"
	"assay/engines/internal/cuda/cudatest"
)

//go:embed testdata/planted.ptx
var planted string

const items = 32

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// launch runs one block of 64 threads of a kernel over the input 0, 1, 2, ...
func launch(t *testing.T, name string, n int) ([]uint32, error) {
	driver := cudatest.New(t)
	gpu := must(cuda.NewContext(driver, driver.GPUs[0]))
	defer func() { check(gpu.Close()) }()
	values := make([]uint32, n)
	for i := range values {
		values[i] = uint32(i)
	}
	bytes := must(binary.Append(nil, binary.LittleEndian, values))
	in, out := must(gpu.Alloc(len(bytes))), must(gpu.Alloc(len(bytes)))
	check(gpu.CopyIn(in, bytes))
	check(gpu.Launch(must(gpu.Load(planted, name))[0], 1, 64, in.Arg(), out.Arg(), cuda.Uint32(uint32(n))))
	if err := gpu.Wait(t.Context()); err != nil {
		return nil, err
	}
	check(gpu.CopyOut(bytes, out))
	must(binary.Decode(bytes, binary.LittleEndian, values))
	return values, nil
}

func TestCorrectKernelsGiveTheRightAnswers(t *testing.T) {
	const n = 45
	reversed, sums := make([]uint32, n), make([]uint32, n)
	for i := range uint32(n) {
		reversed[i] = n - i
		sums[i] = []uint32{31 * 32 / 2, (32 + 44) * 13 / 2}[i/32] + i + 1
	}
	sums[31]--     // the last lane keeps its own value
	sums[n-1] -= n // the next thread holds 0
	for name, want := range map[string][]uint32{"reverse": reversed, "reverse_awaited": reversed, "warp_sums": sums} {
		if diff := cmp.Diff(want, must(launch(t, name, n))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestPlantedBugsAreCaughtAtTheirInstruction(t *testing.T) {
	for name, wants := range map[string][]string{
		"global_overrun": {"thread 32", "st.global",
			"out-of-bounds access of 4 bytes at offset 128 of device memory"},
		"shared_overrun":    {"thread 32", "st.shared", "out-of-bounds", "tile"},
		"misaligned":        {"ld.global", "misaligned"},
		"unwritten_global":  {"ld.global", "unwritten memory at offset 0"},
		"unwritten_shared":  {"thread 0", "ld.shared", "unwritten memory at offset 128"},
		"read_races_write":  {"thread 1", "race", "this read", "thread's write"},
		"write_races_read":  {"thread 1", "race", "this write", "thread's read"},
		"write_races_write": {"thread 1", "race", "this write", "thread's write"},
		"read_races_atomic": {"thread 31", "race", "this read", "thread's atomic"},
		"warps_race":        {"warp 1", "race in global memory"},
		"stale_cache":       {"ld.global.nc", "read-only cache"},
		"read_before_wait":  {"ld.shared", "before the wait for a cp.async"},
		"divergent_barrier": {"bar.sync", "divergent barrier"},
	} {
		_, err := launch(t, name, items)
		for _, want := range append(wants, name) {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gave %v, want %q", name, err, want)
			}
		}
	}
	if _, err := launch(t, "divergent_shuffle", items+1); err == nil || !strings.Contains(err.Error(), "divergent") {
		t.Errorf("a shuffle that part of a warp skips gave %v", err)
	}
}

// session is the driver used bare, with the kernel "stay" loaded.
type session struct {
	*cudatest.Driver
	context              cuda.Handle
	stream, module, stay cuda.Handle
	memory               cuda.Pointer
	host                 []byte // the flag, then a word for each block
	hostAt               cuda.Pointer
}

func newSession(t *testing.T) *session {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	s := &session{Driver: cudatest.New(t)}
	t.Cleanup(func() { s.EndProcess() })
	s.context = must(s.RetainContext(s.GPUs[0]))
	check(s.SetCurrent(s.context))
	s.stream, s.module, s.memory = must(s.CreateStream()), must(s.LoadModule(planted)), must(s.Alloc(8))
	s.stay = must(s.Function(s.module, "stay"))
	var err error
	s.host, s.hostAt, err = s.AllocMapped(16)
	check(err)
	return s
}

func (s *session) word(i int) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&s.host[4*i])) }

func (s *session) launch(blocks, threads int) error {
	return s.Launch(s.stream, s.stay, shape(blocks, threads), []cuda.Arg{s.hostAt.Arg(), (s.hostAt + 4).Arg()})
}

func (s *session) wait() error {
	for {
		if err := s.Query(s.stream); err == nil || !strings.Contains(err.Error(), "not ready") {
			return err
		}
		runtime.Gosched()
	}
}

func (s *session) wantViolation(t *testing.T, err error, want string) {
	t.Helper()
	if got := s.TakeViolations(); err == nil || len(got) != 1 || !strings.Contains(got[0], want) {
		t.Errorf("got the error %v and the violations %q, want %q", err, got, want)
	}
}

func second[T any](_ T, err error) error { return err }

func TestCallsThatMaySynchroniseAreRefusedUnderAResidentKernel(t *testing.T) {
	s := newSession(t)
	clear(s.host)
	check(s.launch(3, 1))
	for _, call := range []func() error{
		func() error { return s.Free(s.memory) },
		func() error { return s.FreeMapped(s.host) },
		func() error { return second(s.Alloc(8)) },
		func() error { return second(s.LoadModule(planted)) },
		func() error { return second(s.Function(s.module, "reverse")) },
		func() error { return s.UnloadModule(s.module) },
		func() error { return s.CopyIn(s.memory, []byte{1}) },
		func() error { return s.CopyOut([]byte{1}, s.memory) },
		func() error { return s.launch(1, 1) },
		func() error { return s.ReleaseContext(s.GPUs[0]) },
	} {
		s.wantViolation(t, call(), "resident kernel")
	}
	s.word(0).Store(1)
	s.wantViolation(t, s.Free(s.memory), "not been seen to end")
	check(s.wait())
	check(s.Free(s.memory))
}

func TestAContextIsCurrentOnOneThreadOnly(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("threads are told apart on Linux only")
	}
	s := newSession(t)
	s.wantViolation(t, elsewhere(func() error { return s.Query(s.stream) }), "not current on this thread")
}

func TestMisuseIsAViolation(t *testing.T) {
	s := newSession(t)
	s.wantViolation(t, s.launch(1, 1025), "outside the limits")
	s.wantViolation(t, s.launch(1, 0), "outside the limits")
	s.wantViolation(t, s.launch(0, 1), "outside the limits")
	s.wantViolation(t, s.Launch(s.stream, s.stay, shape(1, 1), []cuda.Arg{s.hostAt.Arg(), cuda.Uint32(1)}),
		"[8 8] bytes, not [8 4]")
	s.wantViolation(t, second(s.Alloc(0)), "above 0")
	s.wantViolation(t, s.CopyIn(s.memory+1, make([]byte, 8)), "out-of-bounds")
	s.wantViolation(t, s.CopyOut(make([]byte, 8), s.memory), "unwritten")
	check(s.Free(s.memory))
	s.wantViolation(t, s.Free(s.memory), "released")
	check(s.UnloadModule(s.module))
	s.wantViolation(t, s.launch(1, 1), "released")
	s.wantViolation(t, s.ReleaseContext(s.GPUs[0]), "leaked what [AllocMapped CreateStream] made")
}

func TestMappedMemoryStartsUnwrittenAndAFaultSticks(t *testing.T) {
	s := newSession(t)
	check(s.launch(1, 1))
	for _, err := range []error{s.wait(), s.Free(s.memory)} {
		if err == nil || !strings.Contains(err.Error(), "unwritten memory at offset 0 of mapped memory") {
			t.Errorf("got %v", err)
		}
	}
}

func TestBlocksBeyondTheResidentOnesWaitForThem(t *testing.T) {
	s := newSession(t)
	s.Resident = 2
	clear(s.host)
	check(s.launch(3, 1))
	for s.word(2).Load() == 0 {
		runtime.Gosched()
	}
	s.Freeze(true) // returns between two steps
	if s.word(3).Load() != 0 {
		t.Error("the third block ran beside the first two")
	}
	s.Freeze(false)
	s.word(0).Store(1)
	check(s.wait())
	if s.word(3).Load() != 1 {
		t.Error("the third block never ran")
	}
}
