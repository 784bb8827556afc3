package matrix

import (
	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// rawForm is an integerForm whose int8 operands are multiplied as they are stored, without widening.
// The layer's padding is the input's zero point, which the tiles take off.
type rawForm struct{ *integerForm }

// prepareRunner takes the raw form where the instruction set and the layer allow it.
func (f *integerForm) prepareRunner() (kernels.Eval, error) {
	zero := int8(f.inZero)
	if simd.HasRawKernels() && f.x.DType == ir.Int8 && int16(zero) == f.inZero && f.zero == 0 && !f.depthwise() {
		f.padding = zero
		return newRunner(f.layer, f.panels, &rawForm{f})
	}
	return newRunner(f.layer, f.panels, f)
}

func (f *rawForm) ReadInput(dst []int8, start int) { copy(asBytes(dst), f.x.Data[start:]) }

func (f *rawForm) ReadWeights(dst []int8, start int) { copy(asBytes(dst), f.storedWeights()[start:]) }

func (f *rawForm) Multiply(out []byte, t *simd.Tile[int8], index int, w *workspace) {
	if f.bytes != nil {
		simd.MultiplyRawBytes(out, t, f.padding, &f.bytes[index])
		return
	}
	w.rawPart = *t
	w.rawPart.Places = w.spill
	simd.MultiplyRawSums(w.sums, &w.rawPart, f.padding)
	p := f.panels[index]
	for row := range t.Rows.Len() {
		f.finishSums(out[t.Places.At(row)*f.outSize():], w.sums[w.spill.At(row):][:p.count], p.channel, w)
	}
}

func (f *rawForm) Dot(out []byte, x []int8, weights, channel, count int, w *workspace) {
	sums := w.sums[:count]
	simd.DotRaw(sums, x, ir.View[int8](f.storedWeights())[weights:], f.widthStride, f.padding)
	f.finishSums(out, sums, channel, w)
}

func (f *rawForm) finishSums(out []byte, sums []int32, channel int, w *workspace) {
	totals := w.totals[:len(sums)]
	clear(totals)
	addSums(totals, sums, 1)
	f.finish(out, totals, channel)
}
