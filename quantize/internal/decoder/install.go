package decoder

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/hadamard"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
)

// installer gives the ops of one function their integers, and the ops that bring values into a basis and out of it.
type installer struct {
	*graph.Editor
	// changed holds each value in each basis that it has been brought into.
	changed map[[2]any]*ir.Value
	// rotations holds weights by their size and direction.
	rotations map[[2]any]*ir.Value
	// turns lists the results of the layers that turn, which must stay float.
	turns []*ir.Value
}

// install edits m, and returns the results of the float layers that it adds.
func install(m *ir.Module, matrices []*Matrix, stored func(*Matrix) ir.Tensor) []*ir.Value {
	in, matrixOf := &installer{changed: map[[2]any]*ir.Value{}, rotations: map[[2]any]*ir.Value{}}, byWeights(matrices)
	for _, f := range m.Funcs {
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			if op.Kind == "GATHER" && matrixOf(op) != nil { // It has no hybrid kernel.
				lower.GatherToLookup(e, op)
			}
		})
		graph.Edit(f, func(e *graph.Editor, op *ir.Op) {
			if matrix := matrixOf(op); matrix != nil {
				in.Editor = e
				in.install(op, matrix.basis, &ir.Value{Name: op.Inputs[1].Name, Tensor: stored(matrix)})
			}
		})
	}
	return in.turns
}

func (in *installer) install(op *ir.Op, b *basis, weights *ir.Value) {
	x := op.Inputs[0]
	if in.SetInput(op, 1, weights); b.turned == 0 && b.scales == nil {
		return
	}
	if op.Kind == "EMBEDDING_LOOKUP" {
		y := op.Outputs[0]
		rows := in.scale(in.turn(in.Add(in.like(y, "rows"), op.Kind, op.Options, op.Inputs...), b.turned, true), b.inverse())
		last := in.Producer[rows]
		in.Become(op, last.Kind, last.Options, last.Inputs...)
		in.Drop(last)
		return
	}
	key := [2]any{x, b}
	if in.changed[key] == nil {
		in.changed[key] = in.turn(in.scale(x, b.inverse()), b.turned, false)
	}
	in.SetInput(op, 0, in.changed[key])
}

// like names a value briefly: exporters' names are hundreds of bytes long, and a model gets a thousand new values.
func (in *installer) like(v *ir.Value, name string) *ir.Value {
	return &ir.Value{Name: fmt.Sprint(name, "_", len(in.changed)), Tensor: ir.Tensor{Type: v.Type}}
}

func (in *installer) scale(x *ir.Value, factors []float32) *ir.Value {
	if factors == nil {
		return x
	}
	return in.Add(in.like(x, "smoothed"), "MUL", nil, x, &ir.Value{Name: "smoothing", Tensor: ir.NewTensor(ir.Shape{len(factors)}, factors)})
}

// turn is a dense layer between two reshapes, which every backend runs, and which compilers for NPUs know for a rotation.
func (in *installer) turn(x *ir.Value, run int, back bool) *ir.Value {
	if run == 0 {
		return x
	}
	runs := in.like(x, "runs")
	if runs.Shape, runs.Dynamic = (ir.Shape{x.Shape.Elements() / run, run}), nil; slices.Contains(x.Dynamic, -1) {
		runs.Dynamic = ir.Shape{-1, run}
	}
	shape := func(sizes ...int) *ir.Value { return graph.Indices(&ir.Value{Name: "rotation"}, "shape", sizes...) }
	in.Add(runs, "RESHAPE", nil, x, shape(-1, run))
	key := [2]any{run, back}
	if in.rotations[key] == nil {
		in.rotations[key] = rotation(run, back)
	}
	turned := in.Add(in.like(runs, "turned_runs"), "FULLY_CONNECTED", nil, runs, new(*in.rotations[key]), nil)
	in.turns = append(in.turns, turned)
	return in.Add(in.like(x, "turned"), "RESHAPE", nil, turned, shape(graph.Pattern(x)...))
}

// rotation gives the weights of a layer that turns a run, or turns it back.
func rotation(run int, back bool) *ir.Value {
	rows := lists.Map(lists.Below(run*run), func(i int) float32 { return map[bool]float32{true: 1}[i/run == i%run] })
	if hadamard.Turn(rows, run); !back {
		rows = lists.Transposed(rows, run)
	}
	return &ir.Value{Name: "rotation", Tensor: ir.NewTensor(ir.Shape{run, run}, rows)}
}
