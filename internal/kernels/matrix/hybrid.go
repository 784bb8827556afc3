package matrix

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// hybridForm is the form of a layer with float activations and integer weights.
// It rounds each item of the input to int8 by that item's range, leaves the sums in the output, and scales them there.
type hybridForm struct {
	*summer
	biases, scales []float32
	lo, hi         float32
	asymmetric     bool
	itemSize       int
	items          []item
	rounded        []int8
}

func prepareHybrid(l *layer) (kernels.Eval, error) {
	if l.Kind == "FULLY_CONNECTED" && (l.weights.DType.Bits() < 8 || l.weights.Quant != nil && l.weights.Quant.BlockSize > 0) {
		return prepareExpanding(l)
	}
	s, err := newSummer(l)
	if err != nil {
		return nil, err
	}
	if l.weights.DType == ir.Int16 {
		return nil, l.Unsupported()
	}
	f := &hybridForm{summer: s, itemSize: l.xBatch}
	s.unsigned = false // Early converters marked symmetric int8 weights as uint8.
	if f.biases, err = l.floatBias(); err != nil {
		return nil, err
	}
	if err := f.planScales(); err != nil {
		return nil, err
	}
	f.lo, f.hi = kernels.Clamp(l.Op)
	if l.dense {
		f.itemSize = l.depth
	}
	if f.itemSize == 0 {
		return nil, l.mismatch("an input that is not empty")
	}
	items := kernels.Scratch[item](l, l.x.Shape.Elements()/f.itemSize)
	rounded, steps := kernels.Scratch[int8](l, l.x.Shape.Elements()), kernels.Scratch[float32](l, roundingBlock)
	multiply, err := newRunner(l, s.panels, f)
	if err != nil {
		return nil, err
	}
	return func() error {
		f.items, f.rounded = items(), rounded()
		for i := range f.items {
			values := ir.View[float32](l.x.Data)[i*f.itemSize:][:f.itemSize]
			f.items[i] = measure(values, f.asymmetric)
			f.items[i].round(f.rounded[i*f.itemSize:], values, steps())
		}
		err := multiply()
		f.scaleSums()
		return err
	}, nil
}

// planScales reads the weights' scales, and follows LiteRT in which layers give their input a zero point.
func (f *hybridForm) planScales() (err error) {
	if f.scales, err = f.channelScales(); err != nil {
		return err
	}
	switch {
	case f.dense:
		f.asymmetric = f.Bool("asymmetric_quantize_inputs")
	case f.Kind == "CONV_2D":
		f.asymmetric = f.groups > 1 || slices.Min(f.scales) != slices.Max(f.scales)
	default:
		f.asymmetric = true
	}
	return nil
}

func (f *hybridForm) ReadInput(dst []int16, start int) {
	for len(dst) > 0 {
		count := min(len(dst), f.itemSize-start%f.itemSize)
		simd.Widen(dst[:count], asBytes(f.rounded[start:]), false, int16(f.items[start/f.itemSize].zero))
		dst, start = dst[count:], start+count
	}
}

func (f *hybridForm) Abilities() (dots, sums bool) { return true, false }

func (f *hybridForm) Multiply(out []byte, t *simd.Tile[int16], _ int, _ *workspace) {
	simd.MultiplySums(ir.View[int32](out), t)
}

func (f *hybridForm) Dot(out []byte, x []int16, weights, _, count int, _ *workspace) {
	simd.DotInts(ir.View[int32](out)[:count], x, ir.View[int8](f.storedWeights())[weights:], f.widthStride)
}

// scaleSums turns the sums in the output into real values.
func (f *hybridForm) scaleSums() {
	results, sums, channels := ir.View[float32](f.out.Data), ir.View[int32](f.out.Data), f.channels()
	rows := len(results) / channels / f.batches
	for batch := range f.batches {
		x, _ := f.source(batch)
		for row := range rows {
			it, at := x, (batch*rows+row)*channels
			if f.dense {
				it = x*rows + row
			}
			vec.ScaleSums(results[at:][:channels], sums[at:], f.scales, f.biases, f.items[it].scale, f.lo, f.hi)
		}
	}
}
