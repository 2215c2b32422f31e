package workload

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/kserve"
	"assay/internal/plan"
	"assay/internal/record"
)

// tensors makes the inputs of a kserve request.
type tensors struct {
	*plan.KServe
	recipes []recipe
}

// recipe is an input whose type and shape are known.
type recipe struct {
	name  string
	kind  kserve.Type
	shape []int64

	// Its elements are random, or filled in from a row, or else these.
	random   *plan.Range
	template string
	list     bool
	data     []byte
	count    int
}

func (w *Workload) prepareTensors(ctx context.Context, server Server) error {
	w.tensors = &tensors{KServe: w.cell.Request.KServe}
	inputs, err := completeInputs(ctx, w.tensors.KServe, server)
	if err != nil {
		return err
	}
	for _, input := range inputs {
		r, err := newRecipe(input)
		if err != nil {
			return fault.BadInputf("input %q: %w", input.Name, err)
		}
		w.tensors.recipes = append(w.tensors.recipes, r)
	}
	// A mistake in the first input is likely to be in all.
	_, trial, _ := w.For(&record.Attempt{})
	if first := trial.Input(0); first.Unfit != nil {
		return fault.BadInputf("%w", first.Unfit)
	}
	return nil
}

// completeInputs fills in from the model's metadata what the plan leaves out.
func completeInputs(ctx context.Context, request *plan.KServe, server Server) ([]plan.Tensor, error) {
	inputs := slices.Clone(request.Inputs)
	if len(inputs) > 0 &&
		!slices.ContainsFunc(inputs, func(t plan.Tensor) bool { return t.Type == "" || t.Shape == nil }) {
		return inputs, nil
	}
	const advice = "write an input block, with datatype and shape, for each input"
	if server == nil {
		return nil, fault.BadInputf("there is no server yet to describe the model: %s", advice)
	}
	document, err := server(ctx, http.MethodGet, kserve.ModelPath(request.Model, request.Version), nil)
	if err != nil {
		return nil, fmt.Errorf("read the metadata of the model %q (is that its name?): %w", request.Model, err)
	}
	var model kserve.Metadata
	if json.Unmarshal(document, &model) != nil || len(model.Inputs) == 0 {
		return nil, fault.BadInputf("the metadata of the model %q lists no inputs: %s", request.Model, advice)
	}
	var names []string
	for _, known := range model.Inputs {
		names = append(names, known.Name)
		if len(request.Inputs) == 0 {
			inputs = append(inputs, plan.Tensor{Name: known.Name})
		}
	}
	for i := range inputs {
		input := &inputs[i]
		j := slices.Index(names, input.Name)
		if j < 0 {
			return nil, fault.BadInputf("the model %q has no input %q; it has %.60q", request.Model, input.Name,
				names[:min(len(names), 20)])
		}
		input.Type = cmp.Or(input.Type, string(model.Inputs[j].Type))
		if input.Shape == nil {
			input.Shape = model.Inputs[j].Shape
		}
	}
	return inputs, nil
}

func newRecipe(input plan.Tensor) (r recipe, err error) {
	r = recipe{name: input.Name, kind: kserve.Type(input.Type), shape: input.Shape, list: input.List}
	switch text := input.Data.Reveal(); {
	case !slices.Contains(kserve.Types, r.kind):
		err = fmt.Errorf("unknown datatype %.40q", r.kind)
	case ReadsColumns(text):
		r.template = text
	case !input.Data.IsZero():
		r.data, r.count, err = kserve.ParseValues(r.kind, text, r.list)
	case input.Random != nil:
		r.random, err = input.Random, kserve.CheckRange(r.kind, input.Random.Min, input.Random.Max)
	default:
		r.random = usualRange(r.name, r.kind)
	}
	return r, err
}

// usualRange gives values that most models take. A random mask would let a server skip half the work.
func usualRange(name string, kind kserve.Type) *plan.Range {
	name = strings.ToLower(name)
	switch {
	case kind != kserve.Bytes && strings.Contains(name, "mask"):
		return &plan.Range{Min: 1, Max: 1}
	case kind != kserve.Bytes && (strings.Contains(name, "token_type") || strings.Contains(name, "segment")):
		return &plan.Range{}
	case kind.Float() || kind == kserve.Bool:
		return &plan.Range{Max: 1}
	}
	return &plan.Range{Min: 1, Max: 99}
}

func (t *tensors) describe() record.Workload {
	var shapes []string
	made, _ := t.make(0, nil) // Prepare has tried it
	for _, tensor := range made {
		shapes = append(shapes, fmt.Sprintf("%s %s %v", tensor.Name, tensor.Type, tensor.Shape))
	}
	varies := slices.ContainsFunc(t.recipes, func(r recipe) bool {
		return r.random != nil && r.random.Min < r.random.Max
	})
	return record.Workload{Format: "tensors: " + strings.Join(shapes, ", "), Repeated: !varies}
}

// make gives one request's tensors. Those with data come first in deciding the sizes that may
// vary, so that a mask can follow the length of a row's tokens.
func (t *tensors) make(s seed, columns map[string]string) ([]kserve.Tensor, error) {
	made, recipes, length := make([]kserve.Tensor, len(t.recipes)), slices.Clone(t.recipes), t.Length
	for _, decides := range []bool{true, false} {
		for i := range recipes {
			r := &recipes[i]
			var err error
			if decides && r.template != "" {
				r.data, r.count, err = kserve.ParseValues(r.kind, fillRow(r.template, columns), r.list)
				if err != nil {
					return nil, fmt.Errorf("input %q: %w", r.name, err)
				}
			}
			if decides != (r.count > 1 || r.template != "") {
				continue
			}
			open := length
			if decides {
				open = 1 // a row's one value is not stretched
			}
			shape, elements, err := kserve.Fit(r.shape, r.count, t.Batch, open)
			if err != nil {
				return nil, fmt.Errorf("input %q: %w", r.name, err)
			}
			if last := len(shape) - 1; decides && last > 0 && r.shape[last] == -1 {
				length = shape[last]
			}
			made[i] = kserve.Tensor{
				Name: r.name, Type: r.kind, Shape: shape, Data: r.elements(s.with(uint64(i)), elements),
				Binary: t.Binary || r.kind.BinaryOnly(),
			}
		}
	}
	return made, nil
}

func (r *recipe) elements(s seed, count int) []byte {
	switch {
	case r.count > 1:
		return r.data
	case r.random == nil:
		return bytes.Repeat(r.data, count)
	}
	// The range has been checked, so every value fits.
	data, width := make([]byte, 0, count*r.kind.Size()+8), r.random.Max-r.random.Min
	for i := range count {
		switch drawn := s.with(uint64(i)); {
		case r.kind == kserve.Bytes:
			var text strings.Builder
			estimate(plan.APICompletions).write(&text, uint64(drawn), 2*plan.ShortestText)
			data = kserve.AppendString(data, text.String())
		case r.kind.Float():
			data, _ = kserve.AppendFloat(data, r.kind,
				min(r.random.Min+float64(width*float64(drawn>>11)/(1<<53)), r.random.Max))
		default:
			data, _ = kserve.AppendInt(data, r.kind, int64(r.random.Min)+int64(drawn.below(int(width)+1)))
		}
	}
	return data
}

// inferences adds tensors to the inputs of a phase.
type inferences struct {
	*tensors
	rows Source // may be nil
	seed seed
}

func (f *inferences) Input(n int64) Input {
	input := Input{Row: record.Unknown, InputTokens: record.Unknown}
	if f.rows != nil {
		input = f.rows.Input(n)
	}
	input.Tensors, input.Unfit = f.make(f.seed.with(forTensors).with(uint64(n)), input.Columns)
	if input.Unfit != nil && input.Row != record.Unknown {
		input.Unfit = fmt.Errorf("row %d, %w", input.Row+1, input.Unfit)
	}
	return input
}
