package decoder

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/hadamard"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// basis is how some layers see their input: each channel is divided by a scale, and then each run of channels is turned
// by a Hadamard matrix. Their weights undo both. That leaves no outlier in the weights, nor in what the layers round.
//
// The model does it as it runs, in ops of their own. So it suits any architecture, and the caches hold what they did.
type basis struct {
	// scales is nil, and turned 0, for a part that is left out.
	scales []float32
	turned int
}

// turnedFor is the length of the runs. Longer ones spread an outlier further, and cost as many multiply-adds a channel.
func turnedFor(depth int) int {
	const shortest, longest = 8, 64
	if run := min(depth&-depth, longest); run >= shortest {
		return run
	}
	return 0
}

// smooth divides the difficulty between the input and the weights. GPTQ already spares the strong inputs, so weights of
// 4 bits gain most from columns of one size. With 8, the rounding of the input matters as much.
func (b *basis) smooth(energies []float32, matrices []*Matrix) {
	const widestRatio = 32
	columns, squares, share := make([]float32, len(energies)), make([]float32, len(energies)), 0.5
	for _, m := range matrices {
		for row := range slices.Chunk(m.weights, m.Depth) {
			vec.Mul.Apply(squares, row, row)
			vec.Add.Apply(columns, columns, squares)
		}
		if m.DType == ir.Int4 || m.widened() {
			share = 0.25
		}
	}
	const tiny = 1e-30
	scales := lists.Map(lists.Below(len(columns)), func(c int) float64 {
		return math.Sqrt(math.Pow(float64(energies[c])+tiny, share) / math.Sqrt(float64(columns[c])+tiny))
	})
	usual := lists.Median(scales)
	b.scales = lists.Map(scales, func(scale float64) float32 { return float32(min(max(scale/usual, 1.0/widestRatio), widestRatio)) })
}

func (b *basis) inverse() []float32 {
	return lists.Map(b.scales, func(scale float32) float32 { return 1 / scale })
}

// apply multiplies each row by some factors and turns it, in place: by the scales for weights, and by their inverse for inputs.
func (b *basis) apply(rows, factors []float32) {
	for rest := rows; len(rest) > 0 && factors != nil; rest = rest[len(factors):] {
		vec.Mul.Apply(rest[:len(factors)], rest, factors)
	}
	if b.turned > 0 {
		hadamard.Turn(rows, b.turned)
	}
}
