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

func (h *Histogram) add(bin int, count int64) {
	at, found := slices.BinarySearchFunc(h.filled, bin, func(b filledBin, bin int) int { return cmp.Compare(b.bin, bin) })
	if !found {
		h.filled = slices.Insert(h.filled, at, filledBin{bin: bin})
	}
	h.filled[at].count += count
}

func (h Histogram) plus(other Histogram) Histogram {
	sum := Histogram{slices.Clone(h.filled)}
	for _, b := range other.filled {
		sum.add(b.bin, b.count)
	}
	return sum
}

// within returns the part of h that lies in the bins of lo and hi or between them.
func (h Histogram) within(lo, hi float32) Histogram {
	return Histogram{slices.DeleteFunc(slices.Clone(h.filled), func(b filledBin) bool { return b.bin < binOf(lo) || b.bin > binOf(hi) })}
}

// tally is a histogram in the form that is fastest to count in: a page of bins for each sign and exponent that occurs.
type tally [512]*[octave]int64

func (t *tally) add(values []float32) {
	for _, x := range values {
		bits := math.Float32bits(x)
		page := t[bits>>23]
		if page == nil {
			page = new([octave]int64)
			t[bits>>23] = page
		}
		page[bits>>binShift%octave]++
	}
}

func (t *tally) histogram() Histogram {
	var h Histogram
	for bin := 1 - infiniteBin; bin < infiniteBin; bin++ {
		if count := t.count(bin); count > 0 {
			h.filled = append(h.filled, filledBin{bin, count})
		}
	}
	return h
}

func (t *tally) count(bin int) (count int64) {
	for sign, magnitude := range [2]int{bin, -bin} {
		if magnitude >= 0 && t[sign<<8+magnitude/octave] != nil {
			count += t[sign<<8+magnitude/octave][magnitude%octave]
		}
	}
	return count
}
