package matrix

import (
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// depthwiseLines returns a float depthwise convolution that neither stages its input nor packs its weights,
// or nil if there is no vector code for that.
func (f *floatForm) depthwiseLines() kernels.Eval {
	if f.Kind != "DEPTHWISE_CONV_2D" || !f.depthwise() || !f.plainKernel() {
		return nil
	}
	down, across := f.sweeps[0][0], f.sweeps[0][1]
	geometry := simd.Line{
		Bias: f.biases, InWidth: across.size, OutWidth: across.steps,
		Kernel: len(across.taps), Stride: across.stride, Before: -across.taps[0].shift,
	}
	if geometry.Lo, geometry.Hi = kernels.Clamp(f.Op); !geometry.HasKernel() {
		return nil
	}
	return kernels.Divide(f, f.threads(len(down.taps)*len(across.taps)), f.batches*down.steps, func() func(int) {
		line := geometry
		return func(part int) {
			top := part%down.steps*down.stride + down.taps[0].shift
			first, end := max(top, 0), min(top+len(down.taps), down.size)
			line.In = ir.View[float32](f.x.Data)[part/down.steps*f.xBatch+first*across.size*f.groups:]
			line.Weights, line.Rows = ir.View[float32](f.weights.Data)[down.taps[first-top].weight:], end-first
			simd.MultiplyLine(ir.View[float32](f.out.Data)[part*down.outStride:], &line)
		}
	})
}
