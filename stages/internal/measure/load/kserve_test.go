package load

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"assay/internal/kserve"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/workload"
	"assay/stages/internal/protocol"
)

func kserveCell(clients int, binary bool) *plan.Cell {
	cell := closedCell(clients)
	cell.Request.Kind, cell.Request.Method = plan.RequestKServe, http.MethodPost
	cell.Request.KServe = &plan.KServe{Model: "m", Binary: binary, Outputs: []string{"y"}}
	return cell
}

func numbered(binary bool) inputs {
	return func(n int64) workload.Input {
		x := kserve.Int64Tensor("x", []int64{1, 1}, []int64{n})
		x.Binary = binary
		return workload.Input{Tensors: []kserve.Tensor{x}}
	}
}

func TestEachInferenceGetsItsOwnAnswerInEitherEncoding(t *testing.T) {
	for _, binary := range []bool{false, true} {
		m := serve(t, "http", func(x visit) bool {
			request := must(kserve.Message{
				Body: must(io.ReadAll(x.Body)), JSONLength: x.Header.Get(kserve.LengthHeader),
			}.Request())
			y := kserve.Float32Tensor("y", []int64{1, 2}, []float32{0.5, float32(must(request.Inputs[0].Ints())[0])})
			_, y.Binary = request.Wants("y")
			equal(t, "binary, in and out", []bool{request.Inputs[0].Binary, y.Binary}, []bool{binary, binary})
			reply := must(kserve.Response{Model: "m", ID: request.ID, Outputs: []kserve.Tensor{y}}.Encode())
			if binary {
				return x.say(replyOf(200, string(reply.Body), kserve.LengthHeader+": "+reply.JSONLength))
			}
			return x.say(replyOf(200, string(reply.Body)))
		})
		cell := kserveCell(8, binary)
		cell.Request.OK, cell.Request.Extract = &plan.Expr{
			Source: "reply.json.outputs[0].data[0] == 0.5",
		}, []plan.Extract{{Name: "n", Path: "y.1"}}
		r := newRig(t, Config{Config: protocol.Config{Cell: cell, URLs: []string{m.url}, Compare: true}})
		for _, row := range r.ask(64, numbered(binary)).want(tally{"ok": 64}).rows {
			equal(t, "extracted", row.Extracted, []record.Named{{Name: "n", Value: float64(row.InputID)}})
			equal(t, "output", row.Exchange.Output, fmt.Sprintf("[0.5,%d]", row.InputID))
		}
	}
}

func TestAReplyThatDoesNotAnswerTheInferenceFailsIt(t *testing.T) {
	output := func(rest string) string {
		return `{"model_name": "m", "outputs": [{"name": "y", "datatype": "FP32", "shape": [2], ` + rest + `}]}`
	}
	framed := output(`"parameters": {"binary_data_size": 8}`)
	length := func(n int) string { return fmt.Sprint(kserve.LengthHeader, ": ", n) }
	for _, c := range [][2]string{
		{replyOf(200, output(`"data": [1, 2]`)), "ok"},
		{replyOf(200, framed+"12345678", length(len(framed))), "ok"},
		{replyOf(200, framed+"1234567", length(len(framed))), "failed: reply: malformed"},
		{replyOf(200, framed+"12345678", length(9999)), "failed: reply: malformed"},
		{replyOf(200, framed+"12345678"), "failed: reply: malformed"},
		{replyOf(200, output(`"data": [1]`)), "failed: reply: malformed"},
		{replyOf(200, output(`"data": [1, "two"]`)), "failed: reply: malformed"},
		{replyOf(200, "<html>"), "failed: reply: malformed"},
		{replyOf(200, ""), "failed: reply: malformed"},
		{replyOf(200, `{"id": "7", `+output(`"data": [1, 2]`)[1:]), "failed: reply: another request's id"},
		{replyOf(200, `{"model_name": "m", "outputs": [{"name": "z", "datatype": "FP32", "shape": [1], "data": [1]}]}`),
			"failed: reply: an output is missing"},
	} {
		serve(t, "http", saying(c[0])).aim(t, kserveCell(1, true)).ask(2, numbered(true)).want(tally{c[1]: 2})
	}
}

func TestARefusedInferenceKeepsTheServersWordsAndASilentOneTimesOut(t *testing.T) {
	r := serve(t, "http", saying(replyOf(503, `{"error": "the queue is full"}`))).aim(t, kserveCell(1, false))
	equal(t, "complaint", r.ask(1, numbered(false)).want(tally{"failed: status 503": 1}).rows[0].Exchange.ServerError,
		"the queue is full")

	cell := kserveCell(1, false)
	cell.Request.Timeout = plan.Duration(20 * ms)
	equal(t, "outcome", serve(t, "http", visit.hang).aim(t, cell).ask(1, numbered(false)).rows[0].Outcome,
		record.TimedOut)
}
