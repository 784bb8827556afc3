package plan

import (
	"math"

	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// Span is a closed range of real values.
type Span struct{ Lo, Hi float64 }

var (
	infinity   = math.Inf(1)
	everything = Span{-infinity, infinity}
)

func (s Span) hull(t Span) Span { return Span{min(s.Lo, t.Lo), max(s.Hi, t.Hi)} }

// within is the range that s has once its values are clipped to t.
func (s Span) within(t Span) Span {
	return Span{min(max(s.Lo, t.Lo), t.Hi), min(max(s.Hi, t.Lo), t.Hi)}
}

// width includes zero, which every quantized range does.
func (s Span) width() float64 { return max(s.Hi, 0) - min(s.Lo, 0) }

// peak is the greatest magnitude.
func (s Span) peak() float64 { return max(s.Hi, -s.Lo) }

func (s Span) finite() bool { return !math.IsInf(s.Hi-s.Lo, 0) && !math.IsNaN(s.Hi-s.Lo) }

// orEverything mends the difference of two infinities.
func (s Span) orEverything() Span {
	if !(s.Lo <= s.Hi) {
		return everything
	}
	return s
}

// extremes gives the range of a constant. Where it holds infinities, they are taken for a mask's.
func extremes(v *ir.Value) Span {
	if v == nil || len(v.Data) == 0 {
		return Span{}
	}
	return spanOf(vec.FiniteRange(v.Floats()))
}

func spanOf[Count int | int64 | uint64](lo, hi float32, nonFinite Count) Span {
	s := Span{float64(lo), float64(hi)}
	if lo > hi {
		s = Span{}
	}
	if nonFinite > 0 {
		s.Lo = -infinity
	}
	return s
}
