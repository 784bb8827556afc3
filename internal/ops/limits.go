package ops

import "math"

// ByWidth holds a fact about the int8 form of an op, and then about the int16 form.
type ByWidth[T any] [2]T

// At returns the fact for activations of so many bits. Float ones count as the wider.
func (b ByWidth[T]) At(bits int) T { return b[min(bits/16, 1)] }

// Fixed holds an op's fixed output parameters. The zero point of int16 is always 0.
type Fixed struct {
	Scale8     float32
	ZeroPoint8 int64
	Scale16    float32
}

// Ratio bounds a measure of the operands' scales over the output's scale.
type Ratio struct {
	Measure
	// Most is 0 for a form that has no bound.
	Most ByWidth[float64]
	// Fatal says that a runtime aborts or computes noise from Most on. Such a file is faulty, and a plan keeps to half.
	Fatal bool
}

// Measure is a number that follows from the scales of an op's first and last real-valued operand.
type Measure struct {
	Name string
	Of   func(a, b float64) float64
}

var (
	larger  = Measure{"an input's scale", func(a, b float64) float64 { return max(a, b) }}
	squared = Measure{"an input's squared scale", func(a, b float64) float64 { return max(a*a, b*b) }}
	sum     = Measure{Of: func(a, b float64) float64 { return a + b }}
	product = Measure{Of: func(a, b float64) float64 { return a * b }}
	sloped  = Measure{Of: func(a, b float64) float64 { return max(a, a*b) }}
	rsqrt   = Measure{Of: func(a, _ float64) float64 { return 1 / math.Sqrt(a) }}
)

// Limits that whole families of kernels share.
const (
	// A layer's multiplier is its input's scale times its weights', over its output's. XNNPACK refuses one of
	// MostMultiplier8, and the int16 kernels one of MostMultiplier16.
	MostMultiplier8, MostMultiplier16 = 256, 128
	// LeastLogitStep is the scale of an int8 softmax's input, times beta, at which LiteRT aborts.
	LeastLogitStep = 0x1p-26
)

// Domain names an operand, and says whether it may not be zero, and whether it may not be negative.
type Domain struct {
	Operand        int
	Zero, Negative bool
}

func (op *Op) ratio(m Measure, most8, most16 float64) *Op {
	op.Ratios = append(op.Ratios, Ratio{m, ByWidth[float64]{most8, most16}, false})
	return op
}

func (op *Op) fatalRatio(m Measure, most8, most16 float64) *Op {
	op.Ratios = append(op.Ratios, Ratio{m, ByWidth[float64]{most8, most16}, true})
	return op
}

func (op *Op) ranks(most8, most16 int) *Op {
	op.MostRank = ByWidth[int]{most8, most16}
	return op
}

func (op *Op) exponentials(most8, most16 float64) *Op {
	op.MostExponentials = ByWidth[float64]{most8, most16}
	return op
}

func (op *Op) saturates(lo8, hi8, lo16, hi16 float64) *Op {
	op.Saturation = &ByWidth[[2]float64]{{lo8, hi8}, {lo16, hi16}}
	return op
}

func (op *Op) excludes(d Domain) *Op {
	op.Domain = &d
	return op
}

func (op *Op) fixed(scale8 float32, zeroPoint8 int64) *Op {
	op.Fixed = &Fixed{Scale8: scale8, ZeroPoint8: zeroPoint8}
	if op.Has(Int16) {
		op.Fixed.Scale16 = 1.0 / 32768
	}
	return op
}
