package protocol

import (
	"context"
	"encoding/json"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"assay/internal/llmtest"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/workload"
	"assay/stages/internal/protocol/http1"
)

const (
	streamHead  = "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"
	tokenEvent  = "data: {\"choices\":[{\"delta\":{\"content\":\"é\"}}]}\n\n"
	finishEvent = "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n"
)

var greeting = workload.Input{Messages: []workload.Message{{Role: "user", Content: "Hello."}}, OutputTokens: 1}

func chat() plan.Request {
	settings := &plan.OpenAI{API: plan.APIChat, Model: llmtest.Model, IgnoreEOS: true}
	return plan.Request{Kind: plan.RequestOpenAI, OpenAI: settings, Timeout: patient}
}

func TestTheStreamsInFlightShareALimit(t *testing.T) {
	d := drive(t, serve(t, "http", chat(), raw(func(conn net.Conn) {
		for open := say(conn, streamHead+"data: "); open; {
			open = say(conn, strings.Repeat("x", 2<<20))
		}
	})))
	caller := d.Caller.(*openAICaller)
	caller.maxHeld = 4 << 20
	equal(t, "past the limit for all streams", d.send(greeting).Error, errStreamsTooLarge.Error())
	equal(t, "bytes held afterwards", caller.heldBytes.Load(), 0)
}

// busyReader is a caller that is held up after its first piece of a reply.
type busyReader struct {
	*openAICaller
	busy, free chan struct{}
}

func (b *busyReader) Call(ctx context.Context, row *record.Request, deadline int64) {
	_ = b.do(ctx, row, http1.Keep{Body: b}, deadline)
}

func (b *busyReader) Write(piece []byte) (int, error) {
	if b.busy != nil {
		close(b.busy)
		b.busy = nil
		<-b.free
	}
	return b.openAICaller.Write(piece)
}

func TestABusyClientDoesNotDelayAnEventsTime(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux stamps what a TCP socket receives")
	}
	for _, scheme := range []string{"http", "https"} {
		const heldUp = 100 * ms
		busy, free, wrote := make(chan struct{}), make(chan struct{}), make(chan [2]time.Time, 1)
		d := drive(t, serve(t, scheme, chat(), raw(func(conn net.Conn) {
			say(conn, streamHead)
			say(conn, ": wait\n")
			<-busy
			time.Sleep(heldUp) // the kernel begins to stamp a moment after it is first asked to
			before := time.Now()
			say(conn, tokenEvent+finishEvent+"data: "+strings.Repeat(" ", 1500)+"[DONE]\n\n") // over TLS, two records
			wrote <- [2]time.Time{before, time.Now()}
			time.Sleep(heldUp)
			close(free)
			time.Sleep(heldUp)
		})))
		d.Caller = &busyReader{d.Caller.(*openAICaller), busy, free}
		row := d.send(greeting)
		equal(t, "error", row.Error, "")
		chunks := row.Exchange.Chunks
		truth, got := <-wrote, d.config.Clock.Time(chunks[1].Time)
		if !chunks[1].Kernel || got.Before(truth[0].Add(-10*time.Microsecond)) || got.After(truth[1].Add(heldUp/2)) {
			t.Errorf("%s: %+v is %v after its write began, which took %v",
				scheme, chunks[1], got.Sub(truth[0]), truth[1].Sub(truth[0]))
		}
		shared := []bool{chunks[0].Shared, chunks[1].Shared, chunks[2].Shared, chunks[3].Shared}
		equal(t, scheme+": shared a read", shared, []bool{false, true, true, false})
	}
}

func TestARowsOwnSaltDoesNotReplaceTheAttempts(t *testing.T) {
	row := map[string]json.RawMessage{"cache_salt": []byte(`"tenant"`)}
	equal(t, "salt", string(saltedBy("new-", row)["cache_salt"]), `"new-tenant"`)
	equal(t, "the row's, which other attempts share", string(row["cache_salt"]), `"tenant"`)
}
