package matrix

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// fullyConnected takes weights [output channels, input channels], and cuts its input into rows to suit them.
func fullyConnected(n *kernels.Node) (kernels.Eval, error) {
	l := &layer{Node: n, x: n.In[0], weights: n.In[1], weightsAt: 1, biasAt: 2, batches: 1, groups: 1, dense: true}
	if format := n.Text("weights_format"); format != "DEFAULT" {
		return nil, fmt.Errorf("the weights are in the format %s; want DEFAULT", format)
	}
	if len(l.weights.Shape) != 2 {
		return nil, fmt.Errorf("the weights have shape %v; want rank 2", l.weights.Shape)
	}
	l.width, l.depth = l.weights.Shape[0], l.weights.Shape[1]
	l.xBatch, l.weightsBatch, l.depthStride, l.widthStride = l.x.Shape.Elements(), l.width*l.depth, 1, l.depth

	last := len(l.x.Shape) - 1
	aligned := last >= 0 && l.x.Shape[last] == l.depth
	var shape ir.Shape
	switch keep := n.Bool("keep_num_dims"); {
	case aligned && keep:
		shape = append(slices.Clone(l.x.Shape[:last]), l.width)
	case aligned:
		shape = ir.Shape{l.x.Shape[:last].Elements(), l.width}
	case !keep && l.depth > 0 && l.xBatch%l.depth == 0:
		shape = ir.Shape{l.xBatch / l.depth, l.width}
	default:
		return nil, l.mismatch(fmt.Sprintf("rows of %d elements", l.depth))
	}
	l.sweeps = rowsAxis(shape[:len(shape)-1].Elements(), l.width)
	return l.prepare(shape)
}

// Product multiplies rows by the transpose of a matrix of weights, and overwrites out.
type Product func(out, x []float32)

// NewProduct prepares, for a kernel of another family, the product of x [rows, depth] and its operand [width, depth].
// The weights are float, or else integers, for which each row of x is quantized as in a hybrid dense layer.
// The product allocates nothing.
func NewProduct(n *kernels.Node, weights, rows int) (Product, error) {
	w := n.In[weights]
	if len(w.Shape) != 2 {
		return nil, fmt.Errorf("operand %d has shape %v; want rank 2", weights, w.Shape)
	}
	in, result := &ir.Tensor{Type: ir.Type{Shape: ir.Shape{rows, w.Shape[1]}}}, &ir.Tensor{}
	eval, err := fullyConnected(&kernels.Node{
		Op: &ir.Op{Kind: "FULLY_CONNECTED", Inputs: []*ir.Value{nil, n.Input(weights)},
			Options: ir.Options{"asymmetric_quantize_inputs": n.Bool("asymmetric_quantize_inputs")}},
		Host: &productHost{Host: n.Host, operand: weights},
		In:   []*ir.Tensor{in, w}, Out: []*ir.Tensor{result},
	})
	if err != nil {
		return nil, err
	}
	return func(out, x []float32) {
		in.Data, result.Data = asBytes(x[:in.Shape.Elements()]), asBytes(out[:result.Shape.Elements()])
		_ = eval() // The products of this package fail only in prepare.
	}, nil
}

// productHost keeps the products of one op apart.
type productHost struct {
	kernels.Host
	operand int
}

func (h *productHost) Shared(key any, build func() any) any {
	return h.Host.Shared([2]any{h.operand, key}, build)
}
