package vec

import "unsafe"

// The folds take x as [outer, count, inner] and dst as [outer, inner]. Both count and inner must be positive.

// Sum adds along the middle axis.
func Sum[Wide, T Number](dst []Wide, x []T, count, inner int) {
	if !vectorFold(opSumColumns, opSumRows, dst, x, count, inner) {
		Fold(dst, x, count, inner, func(sum Wide, x T) Wide { return sum + Wide(x) })
	}
}

// Max takes the greatest along the middle axis. Whether a NaN shows in the result is not defined.
func Max[T Number](dst, x []T, count, inner int) {
	if !vectorFold(opMaxColumns, opMaxRows, dst, x, count, inner) {
		Fold(dst, x, count, inner, larger)
	}
}

// Min takes the least along the middle axis. Whether a NaN shows in the result is not defined.
func Min[T Number](dst, x []T, count, inner int) {
	if !vectorFold(opMinColumns, opMinRows, dst, x, count, inner) {
		Fold(dst, x, count, inner, smaller)
	}
}

// Fold starts from the first element along the middle axis, and takes in the others in order by f.
func Fold[Wide, T Number](dst []Wide, x []T, count, inner int, f func(Wide, T) Wide) {
	for ; len(dst) > 0; dst, x = dst[inner:], x[count*inner:] {
		for i := range inner {
			total := Wide(x[i])
			for at := i + inner; at < count*inner; at += inner {
				total = f(total, x[at])
			}
			dst[i] = total
		}
	}
}

// vectorFold reports whether there was a vector loop: one for rows if inner is 1, and otherwise one for columns.
func vectorFold[Wide, T Number](columns, rows operation, dst []Wide, x []T, count, inner int) bool {
	type fold = func(dst []Wide, x []T, count int)
	x = first(x, len(dst)*count)
	if inner == 1 {
		loop := vectorLoop[fold](rows)
		if loop == nil || count < lanes {
			return false
		}
		loop(dst, x, count)
		return true
	}
	loop := vectorLoop[fold](columns)
	if loop == nil || count < 1 || inner < lanes || inner*int(unsafe.Sizeof(dst[0])) < halfVector {
		return false
	}
	for ; len(dst) > 0; dst, x = dst[inner:], x[count*inner:] {
		loop(first(dst, inner), first(x, count*inner), count)
	}
	return true
}
