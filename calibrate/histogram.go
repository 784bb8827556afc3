package calibrate

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A bin is named by the leading bits of the float32 values in it: the exponent and mantissaBits more, negated for
// negative values. So bins need no range in advance, and each is at most 1/32 as wide as its distance from zero.
// Bin 0 holds zero, and what is too small to matter: under 2^-131.
const (
	mantissaBits = 5
	binShift     = 23 - mantissaBits
	octave       = 1 << mantissaBits
	infiniteBin  = 0xff * octave
)

func binOf(x float32) int {
	bin := int(math.Float32bits(x) << 1 >> (binShift + 1))
	if x < 0 {
		return -bin
	}
	return bin
}

func bounds(bin int) (lo, hi float32) {
	switch {
	case bin < 0:
		lo, hi = bounds(-bin)
		return -hi, -lo
	case bin == 0:
		return 0, 0
	}
	return math.Float32frombits(uint32(bin) << binShift), min(math.Float32frombits(uint32(bin+1)<<binShift), math.MaxFloat32)
}

// Bin counts the values from Lo to Hi. Exact zeros have a bin of their own, whose bounds are both zero.
type Bin struct {
	Lo, Hi float32
	Count  int64
}

// Histogram counts values in bins whose width is between 1/64 and 1/32 of their distance from zero.
type Histogram struct {
	// filled holds the bins that are not empty, in rising order.
	filled []filledBin
}

type filledBin struct {
	bin   int
	count int64
}

// Bins yields the bins that are not empty, in rising order. The outermost ones may reach past the extreme values.
func (h Histogram) Bins() iter.Seq[Bin] {
	return func(yield func(Bin) bool) {
		for _, b := range h.filled {
			if lo, hi := bounds(b.bin); !yield(Bin{lo, hi, b.count}) {
				return
			}
		}
	}
}

// Total is the number of values, which is 0 for a histogram that was not kept.
func (h Histogram) Total() int64 {
	var total int64
	for _, b := range h.filled {
		total += b.count
	}
	return total
}

// Quantile returns the value that has the given share of all values below it, taking those in a bin as evenly spread.
func (h Histogram) Quantile(share float64) float32 {
	rank, value := share*float64(h.Total()), float32(0)
	for b := range h.Bins() {
		if rank < float64(b.Count) {
			return b.Lo + (b.Hi-b.Lo)*float32(max(rank, 0)/float64(b.Count))
		}
		rank, value = rank-float64(b.Count), b.Hi
	}
	return value
}

func (h *Histogram) count(x float32) {
	at, found := slices.BinarySearchFunc(h.filled, binOf(x), func(b filledBin, bin int) int { return cmp.Compare(b.bin, bin) })
	if !found {
		h.filled = slices.Insert(h.filled, at, filledBin{bin: binOf(x)})
	}
	h.filled[at].count++
}

// extend adds to a bin that no filled one lies above.
func (h *Histogram) extend(bin int, count int64) {
	if last := len(h.filled) - 1; last >= 0 && h.filled[last].bin == bin {
		h.filled[last].count += count
	} else if count > 0 {
		h.filled = append(h.filled, filledBin{bin, count})
	}
}

func (h Histogram) plus(other Histogram) Histogram {
	a, b := h.filled, other.filled
	sum := Histogram{make([]filledBin, 0, max(len(a), len(b))*9/8)}
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].bin < a[0].bin {
			a, b = b, a
		}
		sum.extend(a[0].bin, a[0].count)
		a = a[1:]
	}
	return sum
}

// within returns the part of h that lies in the bins of lo and hi or between them.
func (h Histogram) within(lo, hi float32) Histogram {
	return Histogram{slices.DeleteFunc(slices.Clone(h.filled), func(b filledBin) bool { return b.bin < binOf(lo) || b.bin > binOf(hi) })}
}
