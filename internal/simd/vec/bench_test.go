package vec

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/qtool-dev/qtool/internal/kernels/fixed"
)

// BenchmarkLoops runs on data in the first cache. Its MB/s are millions of elements a second.
func BenchmarkLoops(b *testing.B) {
	const n = 2048
	r := rand.New(rand.NewPCG(1, 2))
	x, y, floats := draw[float32](r, n), draw[float32](r, n), make([]float32, n)
	p, q, bytes, sums := draw[int8](r, n), draw[int8](r, n), make([]int8, n), make([]int32, n)
	keys, table, found := draw[byte](r, n), (*[256]byte)(draw[byte](r, 256)), make([]byte, n)
	m := fixed.NewMultiplier(0.01)
	scales := &Arithmetic{A: Input{1, m}, B: Input{2, m}, Headroom: 20, Out: Output{fixed.NewMultiplier(math.Pi / 1e5), 3, -128, 127}}
	loops := map[string]func(){
		"add":         func() { Add.Apply(floats, x, y) },
		"addInt8":     func() { Combine(Add, bytes, p, q, scales) },
		"mulInt8":     func() { Combine(Mul, bytes, p, q, scales) },
		"lookup":      func() { Lookup(found, keys, table) },
		"quantize":    func() { Quantize(bytes, x, 0.1, 3) },
		"dequantize":  func() { Dequantize(floats, p, 0.1, 3) },
		"sumRows":     func() { Sum(floats[:n/64], x, 64, 1) },
		"sumColumns":  func() { Sum(sums[:64], p, n/64, 64) },
		"maxColumns":  func() { Max(floats[:n/2], x, 2, n/2) },
		"finiteRange": func() { FiniteRange(x) },
		"widenRanges": func() { WidenRanges(floats[:32], floats[32:64], x) },
	}
	for name, u := range unaries {
		loops[name] = func() { u.Apply(floats, x) }
	}
	for _, name := range slices.Sorted(maps.Keys(loops)) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(n)
			for loop := loops[name]; b.Loop(); {
				loop()
			}
		})
	}
}
