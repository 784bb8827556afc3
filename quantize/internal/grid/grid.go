// Package grid chooses the scales of symmetric integer weights.
package grid

import (
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// LeastHalf is the least positive half float. XNNPACK refuses a scale of 0.
const LeastHalf = 0x1p-24

// Grid is the set of values that stored weights may take.
type Grid struct {
	DType ir.DType
	// Narrow leaves −8 out of 4-bit integers. HalfScales allows only the scales that both kinds of half float hold:
	// a file stores those of blocks as float16, and XNNPACK turns them into bfloat16.
	Narrow, HalfScales bool
}

// Bounds gives the least and the greatest integer. Optimized kernels rely on there being no −128.
func (g Grid) Bounds() (least, most int) {
	lo, hi := g.DType.Limits()
	if g.Narrow || g.DType == ir.Int8 {
		lo = -hi
	}
	return int(lo), int(hi)
}

// Held returns the allowed scale that is nearest to a positive one.
func (g Grid) Held(scale float32) float32 {
	if !g.HalfScales {
		return scale
	}
	brain := math.Float32frombits((math.Float32bits(scale) + 0x8000) &^ 0xffff)
	return max(float16.Fromfloat32(brain).Float32(), LeastHalf)
}

// Scale is that of some weights which share one, or 0 if all are zero. With only 15 steps it pays to clip the largest.
// Their errors count by their importance, or all alike if that is nil.
func (g Grid) Scale(weights, importance []float32) float32 {
	least, most := g.Bounds()
	widest := peak(weights) / float32(most)
	if g.DType != ir.Int4 || widest == 0 {
		return widest
	}
	best, leastError := widest, math.Inf(1)
	for share := float32(1); share > 0.45; share -= 0.05 {
		scale := g.Held(widest * share)
		if sum := float64(missesOf(weights, importance, scale, int32(least))) * float64(scale) * float64(scale); sum < leastError {
			best, leastError = scale, sum
		}
	}
	return best
}

func peak(weights []float32) float32 {
	lo, hi, _ := vec.FiniteRange(weights)
	return max(-lo, hi, 0)
}

// missesOf sums the squares, in steps, by which weights miss the 4-bit integers from least on.
func missesOf(weights, importance []float32, scale float32, least int32) (sum float32) {
	const lift = 32 // It makes every number positive, so that cutting off its fraction rounds it.
	inverse := 1 / max(scale, 0x1p-62)
	for i, w := range weights {
		steps := float32(w * inverse)
		miss := steps - float32(min(max(int32(steps+lift+0.5)-lift, least), 7))
		if miss = float32(miss * miss); importance != nil {
			miss = float32(miss * importance[i])
		}
		sum += miss
	}
	return sum
}

// Recover finds a scale for each run of weights that training has put on the grid, of which they are whole multiples.
// It returns nil unless all are. Checkpoints in half floats hold such multiples only nearly.
func (g Grid) Recover(weights []float32, run int) (scales []float32) {
	const slack = 1.0 / 16 // of a step
	least, most := g.Bounds()
	for part := range slices.Chunk(weights, run) {
		top, scale := peak(part), float32(0)
		for steps := 1; top > 0 && scale == 0; steps++ {
			if steps > -least {
				return nil
			}
			var products, squares float64
			if !slices.ContainsFunc(part, func(w float32) bool {
				x := float64(w / top * float32(steps))
				whole := math.RoundToEven(x)
				products, squares = products+whole*float64(w), squares+whole*whole
				return !(math.Abs(x-whole) <= slack*min(math.Abs(x)+slack, 1)) || whole > float64(most)
			}) {
				scale = float32(products / squares)
			}
		}
		scales = append(scales, scale)
	}
	return scales
}

// Exact is the finest scale that holds some weights exactly, if training has put them on a grid, and else [Grid.Scale].
func (g Grid) Exact(weights []float32) float32 {
	scales := g.Recover(weights, len(weights))
	if scales == nil || scales[0] == 0 {
		return g.Scale(weights, nil)
	}
	_, most := g.Bounds()
	return scales[0] / float32(max(most/int(peak(weights)/scales[0]+0.5), 1))
}
