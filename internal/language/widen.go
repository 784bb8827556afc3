package language

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Widen returns a module that gives, for a text of some length, the logits that a decoder gives token by token. It has
// the signature of [graph.Decoder.Text], shares the decoder's constants, and needs custom ops that it adds to the options.
//
// Each op sees all tokens before the next op sees any. Dense layers and attention then take them in one product, and
// the small ops between those take them in turn, so that they need no wide form, however an exporter spells them.
func Widen(ctx context.Context, m *ir.Module, length int, opts *runtime.Options) (*ir.Module, error) {
	s, err := newStep(ctx, m, length, *opts)
	if err != nil {
		return nil, err
	}
	return s.widen(ctx, length, s.sharesCaches(ctx, *opts), opts)
}

// sharesCaches reports whether all tokens can read the caches as the last one leaves them, since a mask hides the rest.
func (s *step) sharesCaches(ctx context.Context, opts runtime.Options) bool {
	wide, err := s.widen(ctx, len(trialTokens), true, &opts)
	if err != nil {
		return false
	}
	program, err := runtime.Compile(wide, opts)
	if err != nil {
		return false
	}
	f := wide.Funcs[0]
	logits, err := program.NewInstance().Run(ctx, f, []ir.Tensor{integers(f.Inputs[0].Type, trialTokens)})
	return err == nil && s.agrees(logits[0].Floats())
}

// widener builds the wide function from the ops of a step.
type widener struct {
	*step
	length int
	ops    graph.Replacement
	// stacks holds, for each value that differs by token, one with the elements of all tokens in turn.
	// It is nil while the value's loop is still open.
	stacks map[*ir.Value]*ir.Value
	// carried holds the output that follows each input of state which goes from token to token in a loop.
	carried  map[*ir.Value]*ir.Value
	lastRead map[*ir.Value]int
	// open lists the ops of the loop that is being gathered.
	open []*ir.Op
}

func (s *step) widen(ctx context.Context, length int, sharesCaches bool, opts *runtime.Options) (*ir.Module, error) {
	w := &widener{step: s, length: length, stacks: map[*ir.Value]*ir.Value{}, carried: map[*ir.Value]*ir.Value{}, lastRead: map[*ir.Value]int{}}
	tokens := &ir.Value{Name: "tokens", Tensor: ir.Tensor{Type: ir.Type{DType: ir.Int32, Shape: ir.Shape{1, length}}}}
	if err := w.stackInputs(tokens, sharesCaches); err != nil {
		return nil, err
	}
	logits, custom := s.Outputs[s.logits], map[string]runtime.CustomOp{}
	maps.Copy(custom, opts.Custom)
	opts.Custom = custom
	for i, op := range s.Ops {
		for _, v := range slices.Concat(op.Inputs, op.Outputs) {
			w.lastRead[v] = i
		}
	}
	w.lastRead[logits] = len(s.Ops)
	looped := -1 // Up to there, some state is on its way from one token to the next.
	for i, op := range s.Ops {
		for _, v := range op.Inputs {
			if next := w.carried[v]; next != nil {
				looped = max(looped, w.lastRead[v], w.lastRead[next])
			}
		}
		if batch := w.batched(op); i > looped && batch != nil {
			w.closeLoop(ctx, i, opts)
			batch()
		} else if slices.ContainsFunc(op.Inputs, w.varies) {
			w.open = append(w.open, op)
			for _, v := range op.Outputs {
				w.stacks[v] = nil
			}
		} else {
			w.ops = append(w.ops, op)
		}
	}
	w.closeLoop(ctx, len(s.Ops), opts)
	all := w.reshaped(w.stacks[logits], 1, length, graph.Channels(logits))
	f := &ir.Func{Name: graph.TextKey, Inputs: []*ir.Value{tokens}, Outputs: []*ir.Value{all}, Ops: w.ops}
	signature := ir.Signature{Key: graph.TextKey, Func: f, Inputs: []ir.Port{{Name: "tokens"}}, Outputs: []ir.Port{{Name: "logits"}}}
	wide := (&ir.Module{Funcs: graph.Reachable(f), Signatures: []ir.Signature{signature}}).Clone()
	graph.Number(wide)
	return wide, nil
}

func (w *widener) stackInputs(tokens *ir.Value, sharesCaches bool) error {
	links := graph.Link(w.Func)
	for i, v := range w.Inputs {
		next, isState := w.next[i]
		switch write := links.OnlyUser(v); {
		case isState && sharesCaches && write != nil && write.Inputs[0] == v && graph.CacheAxis(write) >= 0 && write.Outputs[0] == w.Outputs[next]:
		case isState:
			w.carried[v], w.stacks[v] = w.Outputs[next], nil
		case w.names[i] == "tokens":
			w.stacks[v] = w.ops.Add(w.stackOf(v), "CAST", nil, w.reshaped(tokens, w.length, 1))
		default:
			w.stacks[v] = w.stackOf(v)
			for position := range w.length {
				t, err := inputFor(w.names[i], v.Type, []int{0}, position)
				if err != nil {
					return err
				}
				w.stacks[v].Data = append(w.stacks[v].Data, t.Data...)
			}
		}
	}
	return nil
}

func (w *widener) varies(v *ir.Value) bool {
	_, varies := w.stacks[v]
	return varies
}

// stackOf returns a new matrix for the rows of v, of all tokens.
func (w *widener) stackOf(v *ir.Value) *ir.Value {
	t, width := v.Type, max(graph.Channels(v), 1)
	t.Shape = ir.Shape{w.length * v.Shape.Elements() / width, width}
	return &ir.Value{Name: v.Name, Tensor: ir.Tensor{Type: t}, Origin: v.Origin}
}

func (w *widener) add(kind string, options ir.Options, shape ir.Shape, x *ir.Value, others ...*ir.Value) *ir.Value {
	y := graph.Like(x, x, "wide")
	y.Shape = shape
	return w.ops.Add(y, kind, options, append([]*ir.Value{x}, others...)...)
}

func (w *widener) reshaped(x *ir.Value, shape ...int) *ir.Value {
	return w.add("RESHAPE", nil, shape, x, graph.Indices(x, "shape", shape...))
}

// swapped takes x for a list of rows, each of columns runs of elements, and lists the runs by column.
func (w *widener) swapped(x *ir.Value, rows, columns int) *ir.Value {
	run := x.Shape.Elements() / rows / columns
	return w.add("TRANSPOSE", nil, ir.Shape{columns, rows, run}, w.reshaped(x, rows, columns, run), graph.Indices(x, "order", 1, 0, 2))
}

// batched returns what adds the form of op that takes all tokens at once, or nil if it has none.
func (w *widener) batched(op *ir.Op) func() {
	at := slices.IndexFunc(op.Inputs, w.varies)
	if at < 0 || len(op.Outputs) != 1 {
		return nil
	}
	x, y, inputs, alone := op.Inputs[at], op.Outputs[0], slices.Clone(op.Inputs), !slices.ContainsFunc(op.Inputs[at+1:], w.varies)
	whole := func(options ir.Options, shape ...int) func() {
		return func() {
			inputs[at] = w.reshaped(w.stacks[x], shape...)
			inputs[at].Origin = &ir.Origin{} // Its place says nothing of what it stands for, since a loop may have rotated it.
			w.stacks[y] = w.ops.Add(w.stackOf(y), op.Kind, options, inputs...)
		}
	}
	switch axis, batch := graph.CacheAxis(op), x.Shape[:max(len(x.Shape)-2, 0)]; {
	case axis >= 0 && at == 1 && slices.Contains(w.Inputs, op.Inputs[0]):
		return func() {
			shape, padding := slices.Clone(x.Shape), make([]int32, 2*len(x.Shape))
			shape[axis], padding[2*axis+1] = w.length, int32(y.Shape[axis]-w.length)
			entries := w.reshaped(w.swapped(w.stacks[x], w.length, x.Shape[:axis].Elements()), shape...)
			w.ops.Add(y, "PAD", nil, entries, graph.Constant(y, "padding", ir.Shape{len(shape), 2}, padding...))
		}
	case !alone:
	case op.Kind == "FULLY_CONNECTED" && at == 0:
		options := maps.Clone(op.Options)
		delete(options, "keep_num_dims")
		depth := graph.Channels(op.Inputs[1])
		return whole(options, w.length*x.Shape.Elements()/depth, depth)
	case graph.Rows(op) != nil && graph.Rows(op) != x:
		return whole(op.Options, w.length*x.Shape.Elements())
	case op.Kind == "BATCH_MATMUL" && at == 0 && !op.Bool("adj_x") && slices.Equal(batch, y.Shape[:len(y.Shape)-2]):
		return func() {
			rows := w.length * x.Shape[len(batch)]
			inputs[0] = w.reshaped(w.swapped(w.stacks[x], w.length, batch.Elements()), slices.Concat(batch, []int{rows, graph.Channels(x)})...)
			product := graph.Like(y, y, "wide")
			product.Shape = slices.Concat(batch, []int{rows, graph.Channels(y)})
			byToken, stack := w.swapped(w.ops.Add(product, op.Kind, op.Options, inputs...), batch.Elements(), w.length), w.stackOf(y)
			w.stacks[y] = w.ops.Add(stack, "RESHAPE", nil, byToken, graph.Indices(y, "shape", stack.Shape...))
		}
	}
	return nil
}

// closeLoop makes the open ops one custom op, whose results are what the ops from a position on read.
func (w *widener) closeLoop(ctx context.Context, position int, opts *runtime.Options) {
	var results, carried []*ir.Value
	for _, op := range w.open {
		results = append(results, slices.DeleteFunc(slices.Clone(op.Outputs), func(v *ir.Value) bool { return w.lastRead[v] < position })...)
		for _, v := range op.Inputs {
			if w.carried[v] != nil && !slices.Contains(carried, v) {
				carried = append(carried, v)
			}
		}
	}
	ops := w.open
	if w.open = nil; results == nil {
		return
	}
	body, inputs := graph.Outline(ops, carried, slices.Concat(lists.Map(carried, func(v *ir.Value) *ir.Value { return w.carried[v] }), results))
	op := &ir.Op{Kind: "CUSTOM", Outputs: lists.Map(results, w.stackOf)}
	for _, v := range inputs[len(carried):] {
		op.Inputs = append(op.Inputs, cmp.Or(w.stacks[v], v))
	}
	for i, v := range results {
		w.stacks[v] = op.Outputs[i]
	}
	op.Custom = fmt.Sprintf("loop %d, of %d ops", len(opts.Custom), len(ops))
	opts.Custom[op.Custom], w.ops = newLoop(ctx, body, w.length, len(carried), *opts).run, append(w.ops, op)
}
