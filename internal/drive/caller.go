package drive

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// caller calls an entry in one instance.
type caller struct {
	*entry
	instance *runtime.Instance
	// results goes by the set's output ports, and arguments by the function's inputs.
	arguments, results []ir.Tensor
	// carried holds each fed-back output, and spare the one before it, which a result may still refer to.
	carried, spare []ir.Tensor
}

func (e *entry) newCaller() *caller {
	return &caller{
		entry: e, instance: e.program.NewInstance(), results: make([]ir.Tensor, len(e.outputs)),
		arguments: make([]ir.Tensor, len(e.f.Inputs)),
		carried:   make([]ir.Tensor, len(e.feedBack)), spare: make([]ir.Tensor, len(e.feedBack)),
	}
}

// call takes real values by port. Unless the sample is the first of its sequence, the last results are fed back.
func (c *caller) call(ctx context.Context, inputs []ir.Tensor, first bool) ([]ir.Tensor, error) {
	for port, at := range c.inputs {
		c.pass(at, inputs[port])
	}
	if !first {
		for i, link := range c.feedBack {
			c.passBack(c.inputs[link.Input], c.carried[i])
		}
	}
	results, err := c.instance.Run(ctx, c.f, c.arguments)
	if err != nil {
		return nil, err
	}
	for port, at := range c.outputs {
		c.results[port] = results[at]
	}
	c.carried, c.spare = c.spare, c.carried
	for i, link := range c.feedBack {
		keep(&c.carried[i], c.results[link.Output])
	}
	return c.results, nil
}

func (c *caller) pass(at int, t ir.Tensor) {
	if origin := c.origins[at]; origin != nil && t.DType == ir.Float32 {
		t = ir.NewTensor(t.Shape, metric.Rescale(slices.Clone(t.Floats()), origin))
	}
	switch v := c.f.Inputs[at]; {
	case v.Quant == nil || t.DType != ir.Float32:
	case len(v.Quant.Scales) == 1 && slices.Contains([]ir.DType{ir.Int8, ir.Uint8, ir.Int16}, v.DType):
		t = metric.Store(v.Type, t.Shape, t.Floats())
	case slices.Equal(t.Shape, v.Shape): // Scales along an axis fit only the declared shape. The instance refuses any other.
		t = ir.Quantize(ir.Type{DType: v.DType, Shape: t.Shape, Quant: v.Quant}, t.Floats())
	}
	c.arguments[at] = t
}

// passBack replaces an argument with a stored output.
func (c *caller) passBack(at int, t ir.Tensor) {
	if shape := c.arguments[at].Shape; shape.Elements() == t.Shape.Elements() && c.f.Inputs[at].Dynamic == nil {
		t.Shape = shape
	}
	if v := c.f.Inputs[at]; t.Quant != nil && (t.DType != v.DType || !t.Quant.Equal(v.Quant) || c.origins[at] != nil) {
		t = ir.NewTensor(t.Shape, t.Floats())
	}
	c.pass(at, t)
}
