package heads

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// Exporters cut a layer's output into heads in too many ways to list. So each element is labelled with its channel, and
// the labels are run through the ops that move it.

// route is the way from a dense layer to an operand of a product.
type route struct {
	layer *graph.Layer
	// values lists the layer's output, and then each that is made of the one before.
	values []*ir.Value
	// gain is the product of the numbers that the route multiplies by.
	gain float32
	// labels holds the channel of each element of the last value.
	labels ir.Tensor
}

// moved returns the one operand that an op only rearranges, repeats or multiplies by a number, and that number.
func moved(op *ir.Op) (x *ir.Value, gain float32) {
	if x, constant, ok := graph.WithConstant(op); ok && op.Kind == "MUL" && graph.Activation(op) == "" && graph.Fits(constant, x) {
		if gain, uniform := graph.Uniform(constant); uniform && gain > 0 {
			return x, gain
		}
	}
	if row := ops.Named(op.Kind); row.Has(ops.Reshapes) || row.Has(ops.Splits) || slices.Contains([]string{"TRANSPOSE", "BROADCAST_TO", "TILE"}, op.Kind) {
		return graph.Operand(op, ops.Data), 1
	}
	return nil, 0
}

// routeTo returns nil unless v comes from a dense layer whose weights may change.
func (f finder) routeTo(v *ir.Value) *route {
	r := &route{values: []*ir.Value{v}, gain: 1}
	for r.layer = f.dense(f.Producer[v]); r.layer == nil; r.layer = f.dense(f.Producer[v]) {
		if f.Producer[v] == nil {
			return nil
		}
		x, gain := moved(f.Producer[v])
		if x == nil {
			return nil
		}
		v, r.values, r.gain = x, slices.Insert(r.values, 0, x), r.gain*gain
	}
	if graph.Activation(r.layer.Op) != "" {
		return nil
	}
	labels := make([]float32, v.Shape.Elements())
	for i := range labels {
		labels[i] = float32(i % r.layer.Out)
	}
	if r.labels = f.follow(ir.NewTensor(v.Shape, labels), r.values); len(r.labels.Data) == 0 {
		return nil
	}
	return r
}

// follow takes the labels of the first value to the last. The result is empty if an op depends on more than constants.
func (f finder) follow(labels ir.Tensor, values []*ir.Value) ir.Tensor {
	for i, y := range values[1:] {
		op := *f.Producer[y]
		if op.Kind == "MUL" || ops.Named(op.Kind).Has(ops.Reshapes) {
			if y.Shape.Elements() != labels.Shape.Elements() {
				return ir.Tensor{}
			}
			labels.Shape = y.Shape
			continue
		}
		op.Inputs = slices.Clone(op.Inputs)
		op.Inputs[slices.Index(op.Inputs, values[i])] = &ir.Value{Tensor: labels}
		alone := &ir.Func{Ops: []*ir.Op{&op}, Outputs: []*ir.Value{y}}
		if slices.ContainsFunc(op.Inputs, func(v *ir.Value) bool { return !v.Const() }) {
			return ir.Tensor{}
		}
		program, err := runtime.Compile(&ir.Module{Funcs: []*ir.Func{alone}}, runtime.Options{Threads: 1})
		if err != nil {
			return ir.Tensor{}
		}
		results, err := program.NewInstance().Run(context.Background(), alone, nil)
		if err != nil || !slices.Equal(results[0].Shape, y.Shape) {
			return ir.Tensor{}
		}
		labels = results[0].Clone()
	}
	return labels
}

// sheets views labels as matrices, with a row for each token and a column for each channel of a head.
type sheets struct {
	labels            []float32
	count, rows, size int
	transposed        bool
}

func sheetsOf(labels ir.Tensor, transposed bool) sheets {
	shape := append(ir.Shape{1}, labels.Shape...)
	last := len(shape) - 1
	s := sheets{labels.Floats(), shape[:last-1].Elements(), shape[last-1], shape[last], transposed}
	if transposed {
		s.rows, s.size = s.size, s.rows
	}
	return s
}

// head returns the first channel of a row, or -1 unless that is a multiple of the size and the others follow it in order.
func (s sheets) head(sheet, row int) int {
	start, stride := row*s.size, 1
	if s.transposed {
		start, stride = row, s.rows
	}
	labels := s.labels[sheet%s.count*s.rows*s.size+start:]
	for j := range s.size {
		if labels[j*stride] != labels[0]+float32(j) || int(labels[0])%s.size != 0 {
			return -1
		}
	}
	return int(labels[0])
}

// soleHead returns the head of all rows of a sheet, or -1.
func (s sheets) soleHead(sheet int) int {
	for row := range s.rows {
		if s.head(sheet, row) != s.head(sheet, 0) {
			return -1
		}
	}
	return s.head(sheet, 0)
}
