package vec

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd"
)

// These tests hold the active set's loops to the Go loops, and .ci/kernels runs them on each set.
// LiteRT's recorded results judge both.

const longest = 150 // past the edge of every vector and strip

var (
	nan = float32(math.NaN())
	// Arm's FMINNM and FMAXNM pass over a quiet NaN, but not over a signalling one.
	signalling = math.Float32frombits(0x7fa00000)
	specials   = []float32{0, float32(math.Copysign(0, -1)), nan, infinity, -infinity, math.MaxFloat32, -math.MaxFloat32, 1e-40, signalling}
)

// draw returns n values between fences of further values, which would change a result if a loop read them.
// Integers come from the whole of their type.
func draw[T Number](r *rand.Rand, n int) []T {
	x := make([]T, n+2*wholeVector)
	for i := range x {
		if x[i] = T(r.Uint32()); T(1)/2 != 0 {
			x[i] = T(3 * r.NormFloat64())
		}
	}
	return x[wholeVector:][:n]
}

func drawSpecial(r *rand.Rand, n int) []float32 {
	x := draw[float32](r, n)
	for range n / 4 {
		x[r.IntN(n)] = specials[r.IntN(len(specials))]
	}
	return x
}

// twins runs f on a dirty, fenced dst by both kinds of loop. They may differ by tolerance * max(floor, |wanted|).
func twins[T Number](t *testing.T, name any, n int, tolerance, floor float64, f func(dst []T)) {
	t.Helper()
	if simd.Active() == simd.PureGo {
		t.Skip("the active instruction set has no vector loops")
	}
	run := func() []T {
		fenced := slices.Repeat([]T{77}, n+2*wholeVector)
		f(fenced[wholeVector:][:n])
		return fenced
	}
	got, active := run(), vectorLoops
	vectorLoops = [operations][]any{}
	want := run()
	vectorLoops = active
	for i := range want {
		g, w := float64(got[i]), float64(want[i])
		same := math.Float64bits(g) == math.Float64bits(w) || math.IsNaN(g) && math.IsNaN(w)
		if near := tolerance > 0 && !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*max(floor, math.Abs(w)); !same && !near {
			t.Fatalf("%v: element %d of %d is %v; want %v", name, i-wholeVector, n, got[i], want[i])
		}
	}
}

func sweep(f func(r *rand.Rand, n int)) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := range longest {
		f(r, n)
	}
}

func TestEveryOperationHasVectorLoops(t *testing.T) {
	for op, loops := range vectorLoops {
		if (len(loops) > 0) != (simd.Active() != simd.PureGo) {
			t.Errorf("operation %d has %d vector loops under %s", op, len(loops), simd.Active())
		}
	}
}

// unaries gives each function with the size below which its error counts as absolute.
var unaries = map[string]struct {
	Unary
	floor float64
}{
	"clamp": {Clamp(-1, 2), 0}, "affine": {Affine(0.3, -2), 0}, "leaky": {Leaky(0.2), 0}, "abs": {Abs, 0},
	"square": {Square, 0}, "sqrt": {Sqrt, 0}, "rsqrt": {Rsqrt, 0}, "hardSwish": {HardSwish, 0},
	"exp": {Exp, 1e-31}, "log": {Log, 0}, "logistic": {Logistic, 1e-31}, "tanh": {Tanh, 0}, "gelu": {Gelu, 0.1}, "geluTanh": {GeluTanh, 1},
}

func TestUnary(t *testing.T) {
	var wide []float32
	for size := 1e-30; size < 1e10; size *= 1.001 {
		wide = append(wide, float32(size), float32(-size))
	}
	for name, u := range unaries {
		twins(t, name, len(wide), 1e-6, u.floor, func(dst []float32) { u.Apply(dst, wide) })
		sweep(func(r *rand.Rand, n int) {
			x := drawSpecial(r, n)
			if u.floor >= 0.1 || u.Unary == HardSwish { // These multiply by x, and infinity times 0 is not defined.
				Clamp(-1e30, 1e30).Exact(x, x)
			}
			twins(t, name, n, 1e-6, u.floor, func(dst []float32) { copy(dst, x); u.Apply(dst, dst) })
		})
	}
}

func TestPairwise(t *testing.T) {
	for f := Add; f <= Prelu; f++ {
		sweep(func(r *rand.Rand, n int) {
			a, b := drawSpecial(r, n), drawSpecial(r, n)
			twins(t, f, n, 0, 0, func(dst []float32) { f.Apply(dst, a, b) })
			twins(t, f, n, 0, 0, func(dst []float32) { copy(dst, a); Pairwise(f, dst, dst, b, -1, 2) })
		})
	}
}

func testFold[Wide, T Number](t *testing.T, tolerance float64, fold func(dst []Wide, x []T, count, inner int)) {
	sweep(func(r *rand.Rand, n int) {
		for _, size := range [][2]int{{n + 1, 1}, {1, n + 1}, {5, n + 1}} {
			count, inner := size[0], size[1]
			x := draw[T](r, 3*count*inner)
			twins(t, fmt.Sprintf("%T over %v", fold, size), 3*inner, tolerance, float64(count), func(dst []Wide) {
				fold(dst, x, count, inner)
			})
		}
	})
}

func TestFolds(t *testing.T) {
	testFold(t, 1e-6, Sum[float32, float32])
	testFold(t, 0, Sum[int32, int8])
	testFold(t, 0, Sum[int32, int16])
	testFold(t, 0, Sum[int32, int32])
	testFold(t, 0, Max[float32])
	testFold(t, 0, Max[int8])
	testFold(t, 0, Min[float32])
}

func TestRanges(t *testing.T) {
	lo, hi, nonFinite := FiniteRange([]float32{infinity, -2, nan, specials[1], -infinity})
	if lo != -2 || math.Float32bits(hi) != 0 || nonFinite != 3 {
		t.Errorf("the range is [%v, %v], with %d not finite; want [-2, 0] with 3", lo, hi, nonFinite)
	}
	sweep(func(r *rand.Rand, n int) {
		for _, x := range [][]float32{drawSpecial(r, n), slices.Repeat(specials[1:5], n), slices.Repeat(specials[2:5], n)} {
			twins(t, "FiniteRange", 3, 0, 0, func(dst []float32) {
				lo, hi, nonFinite := FiniteRange(x)
				copy(dst, []float32{lo, hi, float32(nonFinite)})
			})
		}
		for _, rows := range []int{0, 1, 11, 5000 / (n + 1)} {
			x := drawSpecial(r, rows*n)
			twins(t, "WidenRanges", 2*n, 0, 0, func(dst []float32) { clear(dst[n:]); WidenRanges(dst[:n], dst[n:], x) })
		}
	})
}

func drawOutput[T Stored](r *rand.Rand, shift int32) Output {
	lo, hi := Limits[T]()
	multipliers := []int32{1 << 30, 3 << 29, math.MaxInt32, r.Int32(), r.Int32() | 1<<30}
	return Output{
		Scale: fixed.Multiplier{M: multipliers[r.IntN(len(multipliers))], Shift: shift},
		Zero:  lo + r.Int32N(hi-lo+1), Lo: lo + r.Int32N(3), Hi: hi - r.Int32N(3),
	}
}

func testQuantized[T Stored](t *testing.T) {
	_, hi := Limits[T]()
	width := int32(bits.Len32(uint32(hi)))
	sweep(func(r *rand.Rand, n int) {
		x, zero := drawSpecial(r, n), drawOutput[T](r, 0).Zero
		for i := 0; i < n; i += 3 { // ties, and their neighbours
			tie := float32(r.IntN(9)-4)/4 + 0.125
			x[i] = math.Nextafter32(tie, tie*float32(r.IntN(3)))
		}
		a, b := draw[T](r, n), draw[T](r, n)
		for _, scale := range []float32{0.25, 5.3 / float32(hi)} {
			twins(t, "Quantize", n, 0, 0, func(dst []T) { Quantize(dst, x, scale, zero) })
			twins(t, "Dequantize", n, 0, 0, func(dst []float32) { Dequantize(dst, a, scale, zero) })
		}
		for shift := int32(-31); shift < 4; shift++ {
			sums, out := draw[int32](r, n), drawOutput[T](r, shift)
			for i := range sums {
				sums[i] >>= r.IntN(32)
			}
			twins(t, out, n, 0, 0, func(dst []T) { Requantize(dst, sums, -3, out) })
		}
		input := func() Input { o := drawOutput[T](r, -r.Int32N(3)); return Input{o.Zero, o.Scale} }
		for _, c := range []struct {
			f               Binary
			headroom, shift int32
		}{{Add, 27 - width, width - 27}, {Sub, 27 - width, width - 27}, {Add, 0, -1}, {Mul, 0, -width}, {SquaredDifference, 0, -width}} {
			p := &Arithmetic{A: input(), B: input(), Headroom: c.headroom, Out: drawOutput[T](r, c.shift)}
			twins(t, *p, n, 0, 0, func(dst []T) { Combine(c.f, dst, a, b, p) })
		}
	})
}

func TestQuantized(t *testing.T) {
	t.Run("int8", testQuantized[int8])
	t.Run("uint8", testQuantized[uint8])
	t.Run("int16", testQuantized[int16])
}

// The int8 sum is estimated in floats, so this tries every pair of bytes, at scales with many ties and with none.
func TestEverySum(t *testing.T) {
	a, b := make([]int8, 1<<16), make([]int8, 1<<16)
	for i := range a {
		a[i], b[i] = int8(i), int8(i>>8)
	}
	r := rand.New(rand.NewPCG(3, 4))
	for round := range 100 {
		out := drawOutput[int8](r, -21+r.Int32N(8))
		other := drawOutput[int8](r, -1-r.Int32N(4))
		p := &Arithmetic{Input{other.Zero, other.Scale}, Input{out.Zero / 2, fixed.NewMultiplier(0.5)}, 20, out}
		twins(t, *p, len(a), 0, 0, func(dst []int8) { Combine(Add+Binary(round%2), dst, a, b, p) })
	}
}

func TestScaleSums(t *testing.T) {
	sweep(func(r *rand.Rand, n int) {
		sums, scales, biases := draw[int32](r, n), drawSpecial(r, n), drawSpecial(r, n)
		twins(t, "ScaleSums", n, 0, 0, func(dst []float32) { ScaleSums(dst, sums, scales, biases, 3e-10, -1, 2) })
	})
}

func TestLookup(t *testing.T) {
	sweep(func(r *rand.Rand, n int) {
		table, x := (*[256]byte)(draw[byte](r, 256)), draw[byte](r, n)
		twins(t, "Lookup", n, 0, 0, func(dst []byte) { Lookup(dst, x, table) })
	})
}

func testMix[Wide, T Number](t *testing.T) {
	sweep(func(r *rand.Rand, n int) {
		a, b, weights := draw[T](r, n), draw[T](r, n), draw[Wide](r, 2)
		twins(t, "Mix", n, 0, 0, func(dst []Wide) { Mix(dst, a, b, weights[0], weights[1]) })
		x := draw[T](r, 3)
		twins(t, "Repeat", 3*(n+1), 0, 0, func(dst []T) { Repeat(dst, x, n+1) })
	})
}

func TestMixAndRepeat(t *testing.T) {
	testMix[float32, float32](t)
	testMix[int32, int32](t)
	testMix[int32, int8](t)
}

func TestWinogradTransforms(t *testing.T) {
	sweep(func(r *rand.Rand, n int) {
		p := Patches{Count: 1 + n%3, Channels: 1 + n/3}
		p.Line, p.Plane = (2*p.Count+2)*p.Channels+n%5, p.Count*p.Channels+n%7
		pixels, terms := drawSpecial(r, 4*p.Line), draw[float32](r, 16*p.Plane)
		terms[r.IntN(len(terms))] = nan
		twins(t, p, len(terms), 0, 0, func(dst []float32) { ToTerms(dst, pixels, p) })
		twins(t, p, 2*p.Line, 0, 0, func(dst []float32) { FromTerms(dst, terms, p, -9, 12) })
	})
}

func TestShortSourcePanicsBeforeWriting(t *testing.T) {
	ones := slices.Repeat([]float32{1}, 64)
	for name, misuse := range map[string]func(dst []float32){
		"spare capacity": func(dst []float32) { Exp.Apply(dst, ones[:63]) },
		"no rows":        func(dst []float32) { Sum(dst, ones[:0], 0, 64) },
	} {
		t.Run(name, func(t *testing.T) {
			dst := make([]float32, 64)
			defer func() {
				if recover() == nil || slices.Max(dst) != 0 {
					t.Error("a source was read past its length")
				}
			}()
			misuse(dst)
		})
	}
}
