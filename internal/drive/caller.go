package drive

import (
	"context"
	"slices"

	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
)

// caller calls an entry in one instance.
type caller struct {
	*entry
	instance *runtime.Instance
	// results goes by the set's output ports, and the others by the function's inputs.
	arguments, unfolded, converted, results []ir.Tensor
	// carried holds each fed-back output, and spare the one before it, which a result may still refer to.
	carried, spare []ir.Tensor
}

func (e *entry) newCaller() *caller {
	return &caller{
		entry: e, instance: e.program.NewInstance(), results: make([]ir.Tensor, len(e.outputs)),
		arguments: make([]ir.Tensor, len(e.f.Inputs)),
		unfolded:  make([]ir.Tensor, len(e.f.Inputs)), converted: make([]ir.Tensor, len(e.f.Inputs)),
		carried: make([]ir.Tensor, len(e.feedBack)), spare: make([]ir.Tensor, len(e.feedBack)),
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
		keep(&c.unfolded[at], t)
		t = c.unfolded[at]
		unfold(t.Floats(), origin)
	}
	c.arguments[at] = t
	v, stored := c.f.Inputs[at], &c.converted[at]
	if v.Quant == nil || t.DType != ir.Float32 {
		return
	}
	stored.Type = ir.Type{DType: v.DType, Shape: t.Shape, Quant: v.Quant}
	stored.Data = slices.Grow(stored.Data[:0], stored.Bytes())[:stored.Bytes()]
	switch whole := len(v.Quant.Scales) == 1; {
	case whole && v.DType == ir.Int8:
		vec.Quantize(ir.View[int8](stored.Data), t.Floats(), v.Scale(), v.ZeroPoint())
	case whole && v.DType == ir.Uint8:
		vec.Quantize(stored.Data, t.Floats(), v.Scale(), v.ZeroPoint())
	case whole && v.DType == ir.Int16:
		vec.Quantize(ir.View[int16](stored.Data), t.Floats(), v.Scale(), v.ZeroPoint())
	case slices.Equal(t.Shape, v.Shape):
		*stored = ir.Quantize(stored.Type, t.Floats())
	default:
		return // Scales along an axis fit only the declared shape, so the instance refuses the floats.
	}
	c.arguments[at] = *stored
}

// unfold turns normalized values into those that they were made from.
func unfold(values []float32, origin *ir.Origin) {
	for i := range values {
		if len(origin.Shift) > 0 {
			values[i] -= origin.Shift[i%len(origin.Shift)]
		}
		if len(origin.Scale) > 0 {
			values[i] /= origin.Scale[i%len(origin.Scale)]
		}
	}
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
