package compile

import (
	"net/http"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"assay/internal/kserve"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

// maxElements bounds a tensor.
const maxElements = 1 << 24

var kserveRequest = requestKind{kserveSpec, compileKServe}

var kserveSpec = judgedSpec(plan.RequestKServe, []schema.Setting{
	{Name: "model", Type: str, Default: "encoder", Doc: "the model to ask"},
	{Name: "version", Type: str, Unset: "the server's choice", Doc: "its version"},
	{
		Name: "binary", Type: boolean, Default: false,
		Doc: "send and ask for tensors as raw bytes after the JSON, by Triton's extension",
	},
	{Name: "outputs", Type: oneOrMore(str), Unset: "all", Doc: "the outputs to ask for"},
	{Name: "batch", Type: whole(1, maxElements), Default: int64(1), Doc: "the size of a first axis that may vary"},
	{
		Name: "length", Type: whole(1, maxElements), Default: int64(128),
		Doc: "the size of any other such axis, unless an input's data decides it",
	},
	{Name: "headers", Type: mapOf(text(plan.InputID, schema.AnyRowColumn)), Doc: "headers to send"},
}, tensorSpec)

var tensorSpec = &schema.Spec{Type: "input", Name: schema.Titled, Settings: []schema.Setting{
	{Name: "datatype", Type: choice(datatypes()...), Unset: "the model's", Doc: "the type of its elements"},
	{
		Name: "shape", Type: listOf(whole(-1, maxElements)), Unset: "the model's",
		Doc: "its sizes, the batch included; -1 is one that may vary",
	},
	{
		Name: "data", Type: schema.Type{
			Form: schema.Body, Late: []string{schema.AnyRowColumn}, Phrase: "value or list",
		}, Doc: "its elements, or one for all of them, or a `row.NAME` that holds either",
	},
	{
		Name: "random", Type: custom("`{ min = .., max = .. }`"),
		Doc: "or the range from which each request draws them, by the seed",
	},
}}

func datatypes() (names []string) {
	for _, t := range kserve.Types {
		names = append(names, string(t))
	}
	return names
}

func compileKServe(s settings, in scope, _ *measure, cl *cell) {
	k := &plan.KServe{
		Model: get[string](s, "model"), Version: get[string](s, "version"), Binary: get[bool](s, "binary"),
		Outputs: getList[string](s, "outputs"), Batch: get[int64](s, "batch"), Length: get[int64](s, "length"),
	}
	if k.Model == "" {
		s.refuse("is empty", "model")
	}
	if len(sortedSet(k.Outputs)) < len(k.Outputs) {
		s.fail("outputs", "names an output twice")
	}
	blocks := s.block.All("input")
	complete := len(blocks) > 0
	for _, block := range blocks {
		input := compileTensor(s.c.settings(block, in), k)
		k.Inputs, complete = append(k.Inputs, input), complete && input.Type != "" && input.Shape != nil
	}
	if slices.ContainsFunc(blocks, func(b *schema.Block) bool { return b.Name == "" }) {
		s.c.problems.Add(s.block.At, "Missing name",
			`An input block needs the name of its tensor: input "input_ids" { ... }.`)
	}
	if !complete && cl.Load.TimesStartup() {
		s.c.problems.Add(s.block.At, "Missing setting", "A cold start has no server to ask for the model's metadata. "+
			"Write an input block, with datatype and shape, for each input.")
	}
	cl.Request.KServe = k
	cl.Request.HTTPCall = plan.HTTPCall{
		Method: http.MethodPost, Path: plan.NewText(kserve.ModelPath(k.Model, k.Version) + "/infer"),
		Headers: compileHeaders(s),
	}
}

var anyNumber = schema.Type{Form: schema.Number, Min: -1e15, Max: 1e15}

func compileTensor(s settings, k *plan.KServe) plan.Tensor {
	data := get[schema.Payload](s, "data")
	input := plan.Tensor{
		Name: s.block.Name, Type: get[string](s, "datatype"), Shape: getList[int64](s, "shape"), Data: data.Text,
		List: data.JSON,
	}
	s.oneOf("data", "random", false)
	if s.has("data") && data.Text.IsZero() {
		s.fail("data", `is empty. One empty string is [""]`)
	}
	if s.has("shape") && input.Shape == nil {
		s.fail("shape", "is empty. One element has the shape [1]")
	}
	if data.Text.Sensitive() != nil {
		s.fail("data", "cannot be sensitive. A secret may go in headers")
	}
	if s.has("random") {
		fields := s.fields("random", s.outline("random"), get[cty.Value](s, "random"),
			map[string]schema.Type{"min": anyNumber, "max": anyNumber})
		least, _ := fields["min"].(float64)
		most, hasMax := fields["max"].(float64)
		input.Random = (&plan.Range{Min: least, Max: most})
		if s.sure("random") && (!hasMax || least > most) {
			s.fail("random", "needs a max, and a min (0 if left out) that is not above it")
		}
	}
	if input.Type != "" && s.sure("data", "random", "shape") {
		checkTensor(s, input, k)
	}
	return input
}

// checkTensor finds what it can before the run. The model's metadata and a data set's rows come later.
func checkTensor(s settings, input plan.Tensor, k *plan.KServe) {
	kind := kserve.Type(input.Type)
	if r := input.Random; r != nil {
		if err := kserve.CheckRange(kind, r.Min, r.Max); err != nil {
			s.fail("random", "cannot be used: %v", err)
		}
	}
	if input.Data.IsZero() || schema.Placeholders(input.Data.Reveal()) != nil {
		return
	}
	_, count, err := kserve.ParseValues(kind, input.Data.Reveal(), input.List)
	if err == nil && input.Shape != nil {
		_, _, err = kserve.Fit(input.Shape, count, k.Batch, k.Length)
	}
	if err != nil {
		s.fail("data", "cannot be used: %v", err)
	}
}
