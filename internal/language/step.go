package language

import (
	"context"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// step is the decode signature alone, with its composites and embedders inlined, and with the shapes that it really has.
type step struct {
	*ir.Func
	module *ir.Module
	// names says what each input is. next holds, for those that are state, the position of the output that follows them.
	names  []string
	next   map[int]int
	logits int
	// trial holds the logits of the trial tokens, to which faster forms of the step are held.
	trial []float32
}

// trialTokens are enough to show a misplaced entry of a cache, and a token that sees the next one.
var trialTokens = []int{1, 2}

// newStep gives the caches just room for so many tokens, if that changes nothing else. Attention costs as much for an
// empty place as for a full one, and exporters leave room for thousands.
func newStep(ctx context.Context, m *ir.Module, capacity int, opts runtime.Options) (*step, error) {
	whole, err := isolate(m)
	if err != nil {
		return nil, err
	}
	tight, tightest := whole.resized(capacity, true), whole.resized(len(trialTokens), true)
	if tight.try(ctx, opts) == nil && tightest.try(ctx, opts) == nil && tight.agrees(tightest.trial) {
		return tight, nil
	}
	whole = whole.resized(capacity, false)
	return whole, whole.try(ctx, opts)
}

func isolate(m *ir.Module) (*step, error) {
	m = m.Clone()
	d := graph.AsDecoder(m)
	f := d.Step.Func
	s := &step{names: make([]string, len(f.Inputs)), next: map[int]int{}, logits: slices.Index(f.Outputs, d.Logits)}
	for _, port := range d.Step.Inputs {
		if s.names[port.Index] = port.Name; stateOf(d.Step, port.Name) >= 0 {
			s.next[port.Index] = stateOf(d.Step, port.Name)
		}
		embedder, err := embedderOf(m, port.Name)
		if err != nil {
			return nil, err
		} else if embedder != nil {
			v := f.Inputs[port.Index]
			token, rows := graph.Like(embedder.Inputs[0], v, "token"), graph.Like(embedder.Outputs[0], v, "rows")
			call := &ir.Op{Kind: ops.Composite, Calls: []*ir.Func{embedder}, Inputs: []*ir.Value{token}, Outputs: []*ir.Value{rows}}
			reshape := &ir.Op{Kind: "RESHAPE", Inputs: []*ir.Value{rows, graph.Indices(v, "shape", v.Shape...)}, Outputs: []*ir.Value{v}}
			f.Ops, f.Inputs[port.Index], s.names[port.Index] = slices.Insert(f.Ops, 0, call, reshape), token, "tokens"
		}
	}
	s.module, _ = rewrite.Inlined(&ir.Module{Funcs: graph.Reachable(f)})
	s.Func = s.module.Funcs[0]
	return s, nil
}

// resized sizes the open axes and, if it may shrink, those that have the length of a longer cache.
func (s *step) resized(capacity int, shrinks bool) *step {
	r := new(*s)
	r.module = s.module.Clone()
	r.Func = r.module.Funcs[0]
	lengths := map[int]bool{}
	for _, op := range r.Ops {
		if axis := graph.CacheAxis(op); shrinks && axis >= 0 && op.Inputs[0].Shape[axis] > capacity {
			lengths[op.Inputs[0].Shape[axis]] = true
		}
	}
	for _, op := range r.Ops { // A length that is also the width of a layer or a head cannot be told from that.
		if op.Kind == "FULLY_CONNECTED" || graph.CacheAxis(op) >= 0 {
			maps.DeleteFunc(lengths, func(length int, _ bool) bool { return slices.Contains(op.Inputs[1].Shape, length) })
		}
	}
	shrunk := func(sizes []int) []int {
		sizes = slices.Clone(sizes)
		for i, size := range sizes {
			if lengths[size] {
				sizes[i] = capacity
			}
		}
		return sizes
	}
	for _, v := range r.Values() {
		if ints := graph.ConstantInts(v); len(v.Shape) < 2 && len(ints) <= 8 && ints != nil {
			v.Tensor = integers(v.Type, shrunk(ints))
		} else if v.Type = sized(v, capacity); v.Const() && v.Quant == nil && !slices.Equal(v.Shape, shrunk(v.Shape)) {
			v.Data = corner(v.Data, v.Shape, shrunk(v.Shape))
		}
		v.Shape = shrunk(v.Shape)
	}
	return r
}

// corner returns the first elements along each axis.
func corner(data []byte, shape, kept ir.Shape) (part []byte) {
	if len(shape) == 0 {
		return data
	}
	for size, i := len(data)/shape[0], 0; i < kept[0]; i++ {
		part = append(part, corner(data[i*size:][:size], shape[1:], kept[1:])...)
	}
	return part
}

// try runs the trial tokens, and gives each value the shape that it had.
func (s *step) try(ctx context.Context, opts runtime.Options) error {
	shapes := map[*ir.Value]ir.Shape{}
	_, err := s.run(ctx, trialTokens, 0, opts, func(v *ir.Value, t ir.Tensor) {
		if shapes[v] = slices.Clone(t.Shape); v == s.Outputs[s.logits] {
			s.trial = append(s.trial, t.Floats()...)
		}
	})
	for v, shape := range shapes {
		v.Shape = shape
	}
	return err
}

// agrees allows for the order of sums, which moves what a quantized model rounds.
func (s *step) agrees(logits []float32) bool {
	least := 50.0 // dB
	if slices.ContainsFunc(s.Values(), func(v *ir.Value) bool { return v.Quant != nil }) {
		least = 20
	}
	return len(logits) == len(s.trial) && metric.Between(s.trial, logits).SQNR() >= least
}

// run feeds a prompt token by token, and returns so many more, each the likeliest. see may be nil.
func (s *step) run(ctx context.Context, prompt []int, more int, opts runtime.Options, see func(*ir.Value, ir.Tensor)) ([]int, error) {
	program, err := runtime.Compile(s.module, opts)
	if err != nil {
		return nil, err
	}
	instance, tokens, inputs := program.NewInstance(), slices.Clone(prompt), make([]ir.Tensor, len(s.Inputs))
	instance.Observe(see)
	var outputs []ir.Tensor
	for position := range len(prompt) + max(more-1, 0) {
		for i, v := range s.Inputs {
			if next, carried := s.next[i]; carried && position == 0 {
				inputs[i] = zeros(v.Type)
			} else if carried {
				inputs[i] = outputs[next].Clone()
			} else if inputs[i], err = inputFor(s.names[i], v.Type, tokens[position:][:1], position); err != nil {
				return nil, err
			}
		}
		if outputs, err = instance.Run(ctx, s.Func, inputs); err != nil {
			return nil, err
		}
		if logits := outputs[s.logits].Floats(); more > 0 && position == len(tokens)-1 {
			tokens = append(tokens, max(slices.Index(logits, slices.Max(logits)), 0))
		}
	}
	return tokens[len(prompt):], nil
}

// Continue returns so many tokens after a prompt, each the one that the model finds likeliest.
func Continue(ctx context.Context, m *ir.Module, prompt []int, count int, opts runtime.Options) ([]int, error) {
	s, err := newStep(ctx, m, len(prompt)+count, opts)
	if err != nil {
		return nil, err
	}
	return s.run(ctx, prompt, count, opts, nil)
}
