package vec

// FiniteRange returns the least and greatest finite element, and how many are not finite.
// With no finite element, lo is +Inf and hi is -Inf. Negative zero counts as zero.
func FiniteRange(x []float32) (lo, hi float32, nonFinite int) {
	lo, hi = infinity, -infinity
	if loop := vectorLoop[func([]float32) (float32, float32, int32)](opFiniteRange); loop != nil {
		for len(x) >= 2*lanes {
			length := min(len(x)&^(2*lanes-1), 1<<30)
			least, most, count := loop(x[:length])
			lo, hi, nonFinite, x = min(lo, least), max(hi, most), nonFinite+int(count), x[length:]
		}
	}
	for _, x := range x {
		if x-x == 0 {
			lo, hi = smaller(x+0, lo), larger(x+0, hi)
		} else {
			nonFinite++
		}
	}
	return lo, hi, nonFinite
}

// WidenRanges takes x as whole rows of len(lo), and widens each column's range to hold its finite elements.
// Negative zero counts as zero.
func WidenRanges(lo, hi, x []float32) {
	if len(lo) == 0 {
		return
	}
	hi, x = first(hi, len(lo)), x[:len(x)-len(x)%len(lo)]
	if loop := vectorLoop[func(lo, hi, x []float32) (rest []float32)](opWidenRanges); loop != nil {
		x = loop(lo, hi, x)
	}
	for ; len(x) > 0; x = x[len(lo):] {
		for c, x := range x[:len(lo)] {
			if x-x == 0 {
				lo[c], hi[c] = smaller(x+0, lo[c]), larger(x+0, hi[c])
			}
		}
	}
}
