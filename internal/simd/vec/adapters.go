//go:build (amd64 || arm64) && !purego

package vec

import "github.com/qtool-dev/qtool/internal/kernels/fixed"

// These functions fit the assembly of any instruction set to the types in vectorLoops.

// stage is an Input or an Output as the assembly reads it.
type stage = [7]int32

func newStage(zero, headroom int32, m fixed.Multiplier, lo, hi int32) stage {
	right := max(-m.Shift, 0)
	return stage{zero, headroom + max(m.Shift, 0), m.M, int32(uint32(1) << right >> 1), right, lo, hi}
}

func (in Input) stage(headroom int32) stage { return newStage(in.Zero, headroom, in.Scale, 0, 0) }

func (o Output) stage() stage { return newStage(o.Zero, 0, o.Scale, o.Lo, o.Hi) }

func combining[T Stored](loop func(dst, a, b []T, inA, inB, out stage)) func(dst, a, b []T, p *Arithmetic) {
	return func(dst, a, b []T, p *Arithmetic) {
		loop(dst, a, b, p.A.stage(p.Headroom), p.B.stage(p.Headroom), p.Out.stage())
	}
}

func requantizing[T Stored](loop func([]T, []int32, int32, stage)) func([]T, []int32, int32, Output) {
	return func(dst []T, x []int32, offset int32, out Output) { loop(dst, x, offset, out.stage()) }
}

// widenInPieces goes down the columns of as many rows at a time as stay in the first cache.
// It takes short rows eight as one, and returns any that are left over.
func widenInPieces(lo, hi, x []float32) (rest []float32) {
	const cached = 4096
	if len(lo) >= lanes {
		for rows := max(cached/len(lo), 1); len(x) > 0; x = x[rows*len(lo):] {
			rows = min(rows, len(x)/len(lo))
			widenColumns(lo, hi, x, rows)
		}
		return nil
	}
	var least, most [lanes * lanes]float32
	width := lanes * len(lo)
	for i := range width {
		least[i], most[i] = infinity, -infinity
	}
	whole := len(x) - len(x)%width
	widenInPieces(least[:width], most[:width], x[:whole])
	for i := range width {
		c := i % len(lo)
		lo[c], hi[c] = smaller(least[i], lo[c]), larger(most[i], hi[c])
	}
	return x[whole:]
}
