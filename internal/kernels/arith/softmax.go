package arith

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"sync"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// rowLength gives the output the input's shape, and returns the size of the last axis.
func rowLength(n *kernels.Node) (int, error) {
	shape := n.In[0].Shape
	if len(shape) == 0 {
		return 0, errors.New("the input is a scalar; want rank 1 or more")
	}
	n.Out[0].Shape = shape
	return shape[len(shape)-1], nil
}

// rowwise prepares an op that works on each row along the last axis. The work slice is as long as a row.
func rowwise[O, T ir.Element](n *kernels.Node, f func(dst []O, x []T, work []int32) error) (kernels.Eval, error) {
	length, err := rowLength(n)
	if err != nil {
		return nil, err
	}
	scratch := kernels.Scratch[int32](n, length)
	return func() error {
		dst, x, work := out[O](n), in[T](n, 0), scratch()
		for at := 0; at < len(x); at += length {
			if err := f(dst[at:][:length], x[at:][:length], work); err != nil {
				return fmt.Errorf("row %d: %w", at/length, err)
			}
		}
		return nil
	}, nil
}

// greatest returns the greatest element of a row, using the first of spare.
func greatest[T vec.Number](row, spare []T) T {
	vec.Max(spare[:1], row, len(row), 1)
	return spare[0]
}

func softmax(n *kernels.Node) (kernels.Eval, error) {
	form := map[[2]ir.DType]kernels.Prepare{
		{ir.Float32, ir.Float32}: floatSoftmax,
		{ir.Int8, ir.Int8}:       scaled(1, softmax8[int8, int8]),
		{ir.Int8, ir.Int16}:      scaled(1, softmax8[int16, int8]),
		{ir.Uint8, ir.Uint8}:     scaled(1, softmax8[uint8, uint8]),
		{ir.Uint8, ir.Int16}:     scaled(1, softmax8[int16, uint8]),
		{ir.Int16, ir.Int16}:     scaled(1, softmax16),
	}[[2]ir.DType{n.In[0].DType, n.Out[0].DType}]
	if form == nil {
		return nil, n.Unsupported()
	}
	return form(n)
}

// exponentials sets dst to e^(beta * (x - max)), and returns that max and their sum. It uses the first of spare.
func exponentials(dst, x, spare []float32, beta float32) (top, sum float32) {
	top = greatest(x, spare)
	vec.Affine(top, beta).Apply(dst, x)
	vec.Exp.Apply(dst, dst)
	vec.Sum(spare[:1], dst, len(dst), 1)
	return top, spare[0]
}

// floatSoftmax divides its rows among threads, since in a long sequence's attention it costs as much as a layer.
func floatSoftmax(n *kernels.Node) (kernels.Eval, error) {
	const cost, partElements = 40, 1 << 14
	length, err := rowLength(n)
	if err != nil {
		return nil, err
	}
	beta, size, step := n.Float("beta"), n.In[0].Shape.Elements(), max(partElements/max(length, 1), 1)*max(length, 1)
	return kernels.Divide(n, kernels.ThreadsFor(n, cost*size), (size+step-1)/step, func() func(int) {
		spare := kernels.Scratch[float32](n, 1)
		return func(part int) {
			dst, x, spare := out[float32](n), in[float32](n, 0), spare()
			for at := part * step; at < min((part+1)*step, size); at += length {
				row := dst[at:][:length]
				_, sum := exponentials(row, x[at:][:length], spare, beta)
				vec.Affine(0, 1/sum).Apply(row, row)
			}
		}
	}), nil
}

func floatLogSoftmax(n *kernels.Node) (kernels.Eval, error) {
	spare := make([]float32, 1)
	return rowwise(n, func(dst, x []float32, _ []int32) error {
		top, sum := exponentials(dst, x, spare, 1)
		vec.Affine(top, 1).Apply(dst, x)
		vec.Affine(float32(math.Log(float64(sum))), 1).Apply(dst, dst)
		return nil
	})
}

// decay holds, for each distance of a byte below the greatest of its row, what the softmax kernels make of it.
type decay struct {
	toExponent fixed.Multiplier // from steps to a Q5.26
	reach      int32            // distances beyond this count as infinite
	powers     [256]int32       // e^-distance as a Q0.31
	terms      [256]int32       // the same as a Q12.19
}

func newDecay(stepSize float64) (*decay, error) {
	if !(stepSize > 1.0/(1<<26)) {
		return nil, aborts("beta times the input scale", stepSize, 1.0/(1<<26))
	}
	d := &decay{toExponent: fixed.NewMultiplier(min(stepSize*(1<<26), math.MaxInt32))}
	d.reach = min(int32(31<<26)>>d.toExponent.Shift, 255)
	for distance := range d.reach + 1 {
		d.powers[distance] = fixed.Exp(d.toExponent.Apply(-distance))
		d.terms[distance] = fixed.RoundShift(d.powers[distance], 12)
	}
	return d, nil
}

// decayRow sets powers from a row, and returns their sum as a Q12.19, which may be too large for one.
func decayRow[T int8 | uint8](d *decay, powers []int32, row []T, top T) (sum int64) {
	powers = powers[:len(row)]
	for i, x := range row {
		powers[i] = d.powers[uint8(top-x)]
		sum += int64(d.terms[uint8(top-x)])
	}
	return sum
}

func tooFlat(sum int64, limit float64) error {
	return aborts("the sum of the exponentials, with the greatest as 1,", float64(sum)/(1<<19), limit)
}

func softmax8[O vec.Stored, T int8 | uint8](n *kernels.Node) (kernels.Eval, error) {
	lo, hi := vec.Limits[O]()
	outputBits := int32(8 * sizeOf[O]())
	if n.Out[0].DType == ir.Int8 {
		if err := wantOutput(n, 1.0/256, lo); err != nil {
			return nil, err
		}
	}
	d, err := newDecay(float64(n.Float("beta")) * float64(n.In[0].Scale()))
	if err != nil {
		return nil, err
	}
	spare, limit := make([]T, 1), min(int64(2)<<outputBits, 4096)
	return rowwise(n, func(dst []O, x []T, powers []int32) error {
		sum := decayRow(d, powers, x, greatest(x, spare))
		if sum >= limit<<19 {
			return tooFlat(sum, float64(limit))
		}
		inverse, shift := fixed.Reciprocal(int32(sum), 12)
		scale := fixed.Multiplier{M: inverse, Shift: outputBits - 31 - shift}
		vec.Requantize(dst, powers, 0, vec.Output{Scale: scale, Zero: lo, Lo: lo, Hi: hi})
		return nil
	})
}

var logSoftmax = forms{
	ir.Float32: floatLogSoftmax, ir.Int8: scaled(1, logSoftmax8[int8]), ir.Uint8: scaled(1, logSoftmax8[uint8]),
}.uniform(1)

func logSoftmax8[T int8 | uint8](n *kernels.Node) (kernels.Eval, error) {
	lo, hi := vec.Limits[T]()
	if err := wantOutput(n, 1.0/16, hi); err != nil {
		return nil, err
	}
	d, err := newDecay(float64(n.In[0].Scale()))
	if err != nil {
		return nil, err
	}
	spare := make([]T, 1)
	toSteps := fixed.NewMultiplier(math.Ldexp(1/float64(d.toExponent.M), int(31-d.toExponent.Shift)))
	return rowwise(n, func(dst, x []T, powers []int32) error {
		top := greatest(x, spare)
		sum := decayRow(d, powers, x, top)
		if sum > math.MaxInt32 {
			return tooFlat(sum, 4096)
		}
		log := fixed.Log(int32(sum))
		floor := max(-d.reach-1, toSteps.Apply(log+math.MinInt32))
		for i, x := range x {
			dst[i] = T(lo)
			if below := int32(x) - int32(top); below > floor {
				dst[i] = T(max(fixed.RoundShift(d.toExponent.Apply(below)-log, 22)+hi, lo))
			}
		}
		return nil
	})
}

// The int16 softmax has curves of e^x on [-10, 0] and of 1/(1+x) on [0, 1].
var (
	expCurve = sync.OnceValue(func() *curve {
		return newCurve(math.Exp, 10.0/65535, math.MaxInt16, 2.0/65535, 0)
	})
	inverseCurve = sync.OnceValue(func() *curve {
		return newCurve(func(x float64) float64 { return 1 / (1 + x) }, 1.0/65535, math.MinInt16, 2.0/65535, 0)
	})
)

func softmax16(n *kernels.Node) (kernels.Eval, error) {
	if err := wantOutput(n, 1.0/32768, 0); err != nil {
		return nil, err
	}
	toCurve := fixed.NewMultiplier(float64(n.In[0].Scale()*n.Float("beta")) / (10.0 / 65535))
	exp, inverse := expCurve(), inverseCurve()
	return rowwise(n, func(dst, x []int16, _ []int32) error {
		top, sum := int32(greatest(x, dst)), int64(0)
		for i, x := range x {
			dst[i] = exp.at(saturated[int16](toCurve.Apply(int32(x)-top) + math.MaxInt16))
			sum += int64(dst[i])
		}
		if sum > math.MaxInt32 {
			return tooFlat(sum<<4, 65536)
		}
		shift := bits.Len64(uint64(sum)) - 1
		mantissa := (sum<<(30-shift) + 1<<13) >> 14
		factor := int64(inverse.at(saturated[int16](int32(mantissa) - 3<<15)))
		for i, power := range dst {
			dst[i] = int16(min((int64(power)*factor+1<<(shift-1))>>shift, math.MaxInt16))
		}
		return nil
	})
}
