// Package series has the polynomials by which the loops of all instruction sets approximate functions.
// Coefficients run from the constant term up.
package series

import "math"

// Exp is (e^r - 1 - r) / r², for r within half a doubling of 0.
var Exp = interpolate(expTail, -math.Ln2/2, math.Ln2/2, 4)

// Log is (log(1+f) - f) / f², for 1+f between the roots of a half and of two.
var Log = interpolate(func(f float64) float64 { return (math.Log1p(f) - f) / (f * f) }, math.Sqrt2/2-1, math.Sqrt2-1, 7)

// Tail is a polynomial in t = 1 / (1 + TailBend*x), for x from 0 to TailReach.
const TailReach, TailBend = 14, 0.25

// Tail is what lies beyond x of the normal distribution, divided by e^(-x²/2) / 2.
var Tail = interpolate(func(t float64) float64 {
	x := (1/t - 1) / TailBend
	return math.Erfc(x/math.Sqrt2) * math.Exp(x*x/2)
}, 1/(1+TailBend*TailReach), 1, 9)

// expTail is (e^r - 1 - r) / r², by its series, which has no gap at 0.
func expTail(r float64) float64 {
	sum := 0.0
	for k := 20.0; k >= 2; k-- {
		sum = (1 + sum*r) / k
	}
	return sum
}

// interpolate returns the polynomial of a degree that meets f at the Chebyshev points of [lo, hi].
func interpolate(f func(float64) float64, lo, hi float64, degree int) []float64 {
	x, c := make([]float64, degree+1), make([]float64, degree+1)
	for i := range x {
		x[i] = (lo+hi)/2 + (hi-lo)/2*math.Cos(math.Pi*(float64(i)+0.5)/float64(len(x)))
		c[i] = f(x[i])
	}
	for order := 1; order <= degree; order++ { // divided differences
		for i := degree; i >= order; i-- {
			c[i] = (c[i] - c[i-1]) / (x[i] - x[i-order])
		}
	}
	for order := degree - 1; order >= 0; order-- { // from Newton's form to powers
		for i := order; i < degree; i++ {
			c[i] -= x[order] * c[i+1]
		}
	}
	return c
}
