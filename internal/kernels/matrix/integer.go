package matrix

import (
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd"
	"github.com/qtool-dev/qtool/ir"
)

// exactLanes is how many products of an int16 and a byte always add up within 32 bits.
const exactLanes = 256

// integerTypes lists the input, weights and output that there are kernels for. Narrower weights count as int8.
var integerTypes = [][3]ir.DType{
	{ir.Int8, ir.Int8, ir.Int8}, {ir.Int8, ir.Int8, ir.Int32},
	{ir.Uint8, ir.Uint8, ir.Uint8}, {ir.Uint8, ir.Uint8, ir.Int16},
	{ir.Int16, ir.Int8, ir.Int16}, {ir.Int16, ir.Int16, ir.Int16},
}

// integerForm is the form of a layer that is all integer. It equals LiteRT's reference kernels bit for bit.
type integerForm struct {
	*summer
	biases      []int
	reals       []float64
	multipliers []fixed.Multiplier
	inZero      int16
	// The output's zero point and bounds.
	outZero, lo, hi int32
	// wide says that the reference adds in 64 bits, and floatRounding that it scales in float64.
	wide, floatRounding bool
	// With one of these, for each panel, the tiles finish their own sums.
	bytes []simd.ByteFinish
	words []simd.WordFinish
}

func prepareInteger(l *layer) (kernels.Eval, error) {
	s, err := newSummer(l)
	if err != nil {
		return nil, err
	}
	f := &integerForm{summer: s, floatRounding: l.FloatRounding && l.Kind == "FULLY_CONNECTED"}
	if err := f.checkTypes(); err != nil {
		return nil, err
	}
	if f.biases = make([]int, l.channels()); l.bias() != nil {
		f.biases = l.bias().Ints()
	}
	narrowBias := l.Text("quantized_bias_type") == ir.Int32.String() || l.bias() != nil && l.bias().DType == ir.Int32
	if f.wide = l.x.DType == ir.Int16 && !narrowBias; f.wide {
		s.piece = exactLanes
	}
	if l.out.DType == ir.Int32 { // LiteRT then multiplies the stored values, whatever their zero points.
		s.finish = storeTotals
		return f.prepareRunner()
	}
	if err := f.planScaling(); err != nil {
		return nil, err
	}
	f.fuse()
	return f.prepareRunner()
}

func (f *integerForm) checkTypes() error {
	types := [3]ir.DType{f.x.DType, f.weights.DType, f.out.DType}
	if f.unpacked != nil {
		types[1] = ir.Int8
	}
	if bias := f.bias(); !slices.Contains(integerTypes, types) || types[2] == ir.Int32 && f.Kind != "BATCH_MATMUL" ||
		bias != nil && bias.DType != ir.Int32 && (bias.DType != ir.Int64 || types[0] != ir.Int16) {
		return f.Unsupported()
	}
	if types[0] == ir.Int16 && (f.x.ZeroPoint() != 0 || f.out.ZeroPoint() != 0 || f.weights.ZeroPoint() != 0) {
		return fmt.Errorf("the zero points of the input, the weights and the output are %d, %d and %d; want 0 with int16",
			f.x.ZeroPoint(), f.weights.ZeroPoint(), f.out.ZeroPoint())
	}
	return nil
}

func (f *integerForm) planScaling() error {
	scales, err := f.channelScales()
	if err != nil {
		return err
	}
	// The reference has kernels of their own for uint8 and for dense layers with one scale.
	// Only those heed the weights' zero point, and they round the product of the scales to float32.
	whole := len(f.weights.Quant.Scales) == 1 && (f.dense || f.unsigned)
	if whole {
		f.zero = int16(f.weights.ZeroPoint())
	}
	for _, scale := range scales {
		product := float64(f.x.Scale()) * float64(scale)
		if whole && !f.floatRounding {
			product = float64(float32(product))
		}
		real := product / float64(f.out.Scale())
		if f.x.Quant == nil || !(real >= 0 && real < 1<<30) {
			return fmt.Errorf("the scales of the input, the weights and the output are %g, %g and %g; want positive ones, "+
				"with input*weights/output under 2^30", f.x.Scale(), scale, f.out.Scale())
		}
		f.reals, f.multipliers = append(f.reals, real), append(f.multipliers, fixed.NewMultiplier(real))
	}
	f.inZero, f.outZero = int16(f.x.ZeroPoint()), f.out.ZeroPoint()
	f.lo, f.hi = kernels.StoredClamp(f.Op, f.out.Type)
	if f.finish = requantizer[uint8](f); f.out.DType == ir.Int16 {
		f.finish = requantizer[int16](f)
	}
	return nil
}

// fuse has the tiles finish their own sums, if they can do so exactly.
func (f *integerForm) fuse() {
	switch {
	case f.floatRounding:
	case f.outSize() == 1:
		finishes := slices.Repeat([]simd.ByteFinish{simd.NewByteFinish(f.unsigned, f.outZero, f.lo, f.hi)}, len(f.panels))
		for i, p := range f.panels {
			for c := range p.count {
				if !finishes[i].Set(c, int32(f.biases[p.channel+c]), f.multipliers[p.channel+c]) {
					return
				}
			}
		}
		f.bytes = finishes
	case f.wide && f.sumsFit():
		f.words = slices.Repeat([]simd.WordFinish{{Lo: int16(f.lo), Hi: int16(f.hi)}}, len(f.panels))
		for i, p := range f.panels {
			for c := range p.count {
				f.words[i].Set(c, int64(f.biases[p.channel+c]), f.multipliers[p.channel+c])
			}
		}
	}
}

// sumsFit reports whether no input of int16 takes a channel's sum beyond 32 bits.
func (f *integerForm) sumsFit() bool {
	if f.weights.DType == ir.Int16 {
		return false
	}
	depth := f.weightsBatch / f.channels()
	if depth <= exactLanes || !f.constant(f.weightsAt) || f.widthStride != depth {
		return depth <= exactLanes
	}
	return f.Shared("sums fit", func() any {
		for channel := range slices.Chunk(ir.View[int8](f.storedWeights()), depth) {
			magnitude := 0
			for _, w := range channel {
				magnitude += max(int(w), -int(w))
			}
			if magnitude >= 1<<16 {
				return false
			}
		}
		return true
	}).(bool)
}

func (f *integerForm) Abilities() (dots, sums bool) {
	dots, _ = f.summer.Abilities()
	return dots, f.bytes == nil && f.words == nil
}

func (f *integerForm) ReadInput(dst []int16, start int) {
	if f.x.DType == ir.Int16 {
		copy(dst, ir.View[int16](f.x.Data)[start:])
		return
	}
	simd.Widen(dst, f.x.Data[start:], f.unsigned, f.inZero)
}

func (f *integerForm) Multiply(out []byte, t *simd.Tile[int16], p int, w *workspace) {
	switch {
	case f.bytes != nil:
		simd.MultiplyBytes(out, t, &f.bytes[p])
	case f.words != nil:
		simd.MultiplyWords(ir.View[int16](out), t, &f.words[p])
	default:
		f.summer.Multiply(out, t, p, w)
	}
}

// requantizer returns the finish for outputs of type T. Those of int8 are stored as uint8, which has the same bits.
func requantizer[T uint8 | int16](f *integerForm) func(out []byte, totals []float64, channel int) {
	return func(out []byte, totals []float64, channel int) {
		results := ir.View[T](out)
		for i, total := range totals {
			c := channel + i
			sum := int64(total) + int64(f.biases[c])
			if !f.wide {
				sum = int64(int32(sum))
			}
			var scaled int32
			switch {
			case f.floatRounding:
				scaled = int32(min(max(math.Round(float64(sum)*f.reals[c]), -1<<30), 1<<30))
			case f.wide:
				scaled = f.multipliers[c].Apply64(sum)
			default:
				scaled = f.multipliers[c].Apply(int32(sum))
			}
			results[i] = T(min(max(scaled+f.outZero, f.lo), f.hi))
		}
	}
}

func storeTotals(out []byte, totals []float64, _ int) {
	results := ir.View[int32](out)
	for i, total := range totals {
		results[i] = int32(total)
	}
}
