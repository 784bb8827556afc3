package vec

// The folds take x as [outer, count, inner] and dst as [outer, inner]. Both count and inner must be positive.

// Sum adds along the middle axis.
func Sum[Wide, T Number](dst []Wide, x []T, count, inner int) {
	if !vectorFold(opSum, dst, x, count, inner) {
		Fold(dst, x, count, inner, func(sum Wide, x T) Wide { return sum + Wide(x) })
	}
}

// Max takes the greatest along the middle axis. Whether a NaN shows in the result is not defined.
func Max[T Number](dst, x []T, count, inner int) {
	if !vectorFold(opMax, dst, x, count, inner) {
		Fold(dst, x, count, inner, larger)
	}
}

// Min takes the least along the middle axis. Whether a NaN shows in the result is not defined.
func Min[T Number](dst, x []T, count, inner int) {
	if !vectorFold(opMin, dst, x, count, inner) {
		Fold(dst, x, count, inner, smaller)
	}
}

// Fold starts from the first element along the middle axis, and takes in the others in order by f.
func Fold[Wide, T Number](dst []Wide, x []T, count, inner int, f func(Wide, T) Wide) {
	for at := range dst {
		start := at/inner*inner*(count-1) + at
		total := Wide(x[start])
		for k := 1; k < count; k++ {
			total = f(total, x[start+k*inner])
		}
		dst[at] = total
	}
}

func vectorFold[Wide, T Number](op operation, dst []Wide, x []T, count, inner int) bool {
	return false
}

// FiniteRange returns the least and greatest finite element, and how many are not finite.
// With no finite element, lo is +Inf and hi is -Inf. Negative zero counts as zero.
func FiniteRange(x []float32) (lo, hi float32, nonFinite int) {
	if loop := vectorLoop[func(x []float32) (lo, hi float32, nonFinite int)](opFiniteRange); loop != nil {
		return loop(x)
	}
	lo, hi = infinity, -infinity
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
	if loop := vectorLoop[func(lo, hi, x []float32)](opWidenRanges); loop != nil {
		loop(lo, hi, x)
		return
	}
	for ; len(x) > 0; x = x[len(lo):] {
		for c, x := range x[:len(lo)] {
			if x-x == 0 {
				lo[c], hi[c] = smaller(x+0, lo[c]), larger(x+0, hi[c])
			}
		}
	}
}
