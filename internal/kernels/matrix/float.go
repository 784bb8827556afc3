package matrix

import (
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// floatForm is the form of a layer that is all float.
type floatForm struct {
	*layer
	biases   []float32
	finishes []simd.FloatFinish
}

func prepareFloat(l *layer) (kernels.Eval, error) {
	f, panels, err := newFloatForm(l)
	if err != nil {
		return nil, err
	}
	if eval := f.depthwiseLines(); eval != nil {
		return eval, nil
	}
	if w := newWinograd(f, panels); w != nil {
		return w.prepare()
	}
	return newRunner(l, panels, f)
}

func newFloatForm(l *layer) (*floatForm, []panel, error) {
	biases, err := l.floatBias()
	if err != nil {
		return nil, nil, err
	}
	panels := planPanels(l)
	f := &floatForm{l, biases, make([]simd.FloatFinish, len(panels))}
	lo, hi := kernels.Clamp(l.Op)
	for i, p := range panels {
		f.finishes[i].Lo, f.finishes[i].Hi = lo, hi
		copy(f.finishes[i].Bias[:p.count], biases[p.channel:])
	}
	return f, panels, nil
}

func (f *floatForm) Abilities() (dots, sums bool) { return true, false }

func (f *floatForm) ReadInput(dst []float32, start int) {
	copy(dst, ir.View[float32](f.x.Data)[start:])
}

func (f *floatForm) ReadWeights(dst []float32, start int) {
	copy(dst, ir.View[float32](f.weights.Data)[start:])
}

func (f *floatForm) Multiply(out []byte, t *simd.Tile[float32], p int, _ *workspace) {
	simd.MultiplyFloats(ir.View[float32](out), t, &f.finishes[p])
}

func (f *floatForm) Dot(out []byte, x []float32, weights, channel, count int, _ *workspace) {
	sums, lo, hi := ir.View[float32](out)[:count], f.finishes[0].Lo, f.finishes[0].Hi
	simd.DotFloats(sums, x, ir.View[float32](f.weights.Data)[weights:], f.widthStride)
	for c, bias := range f.biases[channel:][:count] {
		sums[c] = min(max(sums[c]+bias, lo), hi)
	}
}
