package fixed

import (
	"math"
	"testing"
)

// The recorded LiteRT cases pin the exact bits; these tests bound the error over each whole domain.

func near(t *testing.T, name string, x, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance {
		t.Fatalf("%s(%v) = %v; want %v within %v", name, x, got, want, tolerance)
	}
}

func TestGates(t *testing.T) {
	for q := math.MinInt16; q <= math.MaxInt16; q++ {
		x := float64(q) / 4096
		near(t, "Logistic16", x, float64(Logistic16(int16(q)))/32768, 1/(1+math.Exp(-x)), 3e-4)
		for integerBits := range 7 {
			x := math.Ldexp(float64(q), integerBits-15)
			near(t, "Tanh16", x, float64(Tanh16(int16(q), integerBits))/32768, math.Tanh(x), 5e-4)
		}
	}
}

func TestWideFunctions(t *testing.T) {
	for wide := int64(2); wide <= math.MaxInt32; wide += 1 + wide/997 {
		q, x := int32(wide), float64(wide)
		near(t, "Exp", -x, float64(Exp(-q))/(1<<31), math.Exp(-x/(1<<26)), 5e-7)
		fraction, shift := Reciprocal(q, 31)
		near(t, "Reciprocal", x, x*math.Ldexp(float64(fraction), int(-31-shift)), 1, 1e-8)
		root := InvSqrt(q)
		near(t, "InvSqrt", x, math.Sqrt(x)*math.Ldexp(float64(root.M), int(root.Shift-31)), 1, 1e-4)
		if q >= 1<<19 {
			near(t, "Log", x, float64(Log(q))/(1<<26), math.Log(x/(1<<19)), 1e-6)
		}
	}
}

func TestMultiplierRounding(t *testing.T) {
	for _, c := range []struct {
		m       float64
		a, want int32
	}{
		{0.5, 3, 2}, {0.5, -3, -1}, // The first rounding sends ties up,
		{0.25, 6, 2}, {0.25, -6, -2}, // the second away from zero,
		{0.25, 5, 2}, // and one may push the other over the edge.
		{3, -7, -21}, {1e-11, math.MaxInt32, 0},
	} {
		if got := NewMultiplier(c.m).Apply(c.a); got != c.want {
			t.Errorf("%d * %v = %d; want %d", c.a, c.m, got, c.want)
		}
	}
}
