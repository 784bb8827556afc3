package matrix

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// hybridForm is the form of a layer with float activations and integer weights.
// It quantizes each item of the input to int8 by that item's range: a row of a dense layer, a batch of a convolution.
type hybridForm struct {
	*summer
	biases, scales []float32
	lo, hi         float32
	asymmetric     bool
	itemSize       int
	items          []item
}

type item struct{ scale, inverse, zero float32 }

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
	s.unsigned, s.finish = false, f.dequantize // Early converters marked symmetric int8 weights as uint8.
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
	multiply, err := newRunner(l, s.panels, f)
	if err != nil {
		return nil, err
	}
	return func() error {
		f.items = items()
		for i := range f.items {
			f.items[i] = measure(ir.View[float32](l.x.Data)[i*f.itemSize:][:f.itemSize], f.asymmetric)
		}
		return multiply()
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

func measure(values []float32, asymmetric bool) item {
	lo, hi, _ := vec.FiniteRange(values)
	if lo, hi = min(lo, 0), max(hi, 0); lo == hi {
		return item{scale: 1}
	}
	if !asymmetric {
		return item{scale: max(-lo, hi) / 127, inverse: 127 / max(-lo, hi)}
	}
	scale := (float64(hi) - float64(lo)) / 255
	// The zero point is reckoned from the end of the range that gives the smaller rounding error.
	zero := 127 - float64(hi)/scale
	if 128-float64(lo)/scale < 127+float64(hi)/scale {
		zero = -128 - float64(lo)/scale
	}
	return item{float32(scale), 1 / float32(scale), float32(min(max(math.Round(zero), -128), 127))}
}

// round gives the stored integer, less the zero point.
func (it item) round(x float32) int16 {
	steps := float64(it.zero + float32(x*it.inverse))
	return int16(min(max(int32(steps+math.Copysign(0.5, steps)), -128), 127)) - int16(it.zero)
}

func (f *hybridForm) ReadInput(dst []int16, start int) {
	for len(dst) > 0 {
		it, count := f.items[start/f.itemSize], min(len(dst), f.itemSize-start%f.itemSize)
		for i, x := range ir.View[float32](f.x.Data)[start:][:count] {
			dst[i] = it.round(x)
		}
		dst, start = dst[count:], start+count
	}
}

func (f *hybridForm) dequantize(out []byte, totals []float64, channel, start int) {
	results, scale := ir.View[float32](out), f.items[start/f.itemSize].scale
	for i, total := range totals {
		results[i] = min(max(float32(total)*(scale*f.scales[channel+i])+f.biases[channel+i], f.lo), f.hi)
	}
}
