package diagnose

import (
	"math"
	"math/bits"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// Bins is the size of a layer's histogram. The quantized range covers its middle half, and the first and last bin
// also count all that lies beyond them.
const Bins = 128

// Tally holds the sums of one layer. But for the errors, it is in the quantized model's terms.
type Tally struct {
	// Own is the error that the layer makes on flawless operands, and Accumulated the one it has in the quantized model.
	Own, Accumulated metric.Sums
	// Count is how many of the float model's values were seen. Min and Max are the extremes of the finite ones.
	Count    int
	Min, Max float32
	// Clipped counts the values that lie over a step outside the range.
	Clipped   int
	Histogram [Bins]int

	// nonzero counts the values that are not 0, and erased those of them that round to it.
	nonzero, erased int
	// roundingNoise is what storing the float values costs, and clippingNoise the part of that due to clipped ones.
	roundingNoise, clippingNoise float64
	// channels holds the sums of each index of the last axis, in steps.
	channels []moments
	// levels has a bit for each stored integer that occurred.
	levels []uint64
}

type moments struct{ count, sum, squares float64 }

func (m moments) deviation() float64 {
	return math.Sqrt(max(m.squares/m.count-m.sum*m.sum/(m.count*m.count), 0))
}

// Levels is how many different integers the quantized model stored.
func (t *Tally) Levels() int {
	return lists.Sum(t.levels, bits.OnesCount64)
}

func (t *Tally) widen(lo, hi float32, count int) {
	if t.Count == 0 {
		t.Min, t.Max = lo, hi
	}
	t.Min, t.Max, t.Count = min(t.Min, lo), max(t.Max, hi), t.Count+count
}

// addTruth takes in the float model's values of a layer.
func (t *Tally) addTruth(l *Layer, tensor ir.Tensor) {
	truth := tensor.Floats()
	values := l.rescaled(truth)
	lo, hi, _ := vec.FiniteRange(values)
	t.widen(lo, hi, len(values))
	if l.Type.Quant == nil || len(values) == 0 {
		return
	}
	if shape := tensor.Shape; t.channels == nil {
		t.channels = make([]moments, shape[max(len(shape)-1, 0):].Elements())
	}
	rounded := l.read(metric.Store(l.Type, tensor.Shape, values), tensor.Floats())
	least, most := l.Type.DType.Limits()
	first, last := float64(least)-float64(l.Type.ZeroPoint()), float64(most)-float64(l.Type.ZeroPoint())
	perStep, binsPerStep := 1/float64(l.Type.Scale()), Bins/2/(last-first+1)
	channel := 0
	for i, x := range values {
		c := &t.channels[channel]
		if channel++; channel == len(t.channels) {
			channel = 0
		}
		steps, miss := float64(x)*perStep, float64(truth[i])-float64(rounded[i])
		if !metric.Finite(steps) {
			continue
		}
		c.count, c.sum, c.squares = c.count+1, c.sum+steps, c.squares+steps*steps
		t.roundingNoise += miss * miss
		if steps < first-1 || steps > last+1 {
			t.Clipped++
			t.clippingNoise += miss * miss
		}
		if x != 0 {
			t.nonzero++
			if math.Abs(steps) < 0.5 {
				t.erased++
			}
		}
		t.Histogram[int(min(max((steps-first+0.5)*binsPerStep+Bins/4, 0), Bins-1))]++
	}
}

// addLevels notes the integers that the quantized model stored.
func (t *Tally) addLevels(stored ir.Tensor) {
	if stored.Quant == nil {
		return
	}
	if t.levels == nil {
		t.levels = make([]uint64, 1<<stored.DType.Bits()/64)
	}
	if stored.DType == ir.Int16 {
		mark(t.levels, ir.View[uint16](stored.Data))
	} else {
		mark(t.levels, stored.Data)
	}
}

func mark[T uint8 | uint16](levels []uint64, stored []T) {
	for _, level := range stored {
		levels[level/64] |= 1 << (level % 64)
	}
}

func (t *Tally) merge(other *Tally) {
	if other.Count == 0 {
		return
	}
	t.Own.Add(other.Own)
	t.Accumulated.Add(other.Accumulated)
	t.widen(other.Min, other.Max, other.Count)
	t.Clipped, t.nonzero, t.erased = t.Clipped+other.Clipped, t.nonzero+other.nonzero, t.erased+other.erased
	t.roundingNoise += other.roundingNoise
	t.clippingNoise += other.clippingNoise
	for i, n := range other.Histogram {
		t.Histogram[i] += n
	}
	t.levels = combine(t.levels, other.levels, func(a, b uint64) uint64 { return a | b })
	t.channels = combine(t.channels, other.channels, func(a, b moments) moments {
		return moments{a.count + b.count, a.sum + b.sum, a.squares + b.squares}
	})
}

// combine joins two lists item by item, as far as the first goes, unless that is nil.
func combine[T any](into, other []T, join func(a, b T) T) []T {
	if into == nil {
		return other
	}
	for i, item := range other[:min(len(into), len(other))] {
		into[i] = join(into[i], item)
	}
	return into
}
