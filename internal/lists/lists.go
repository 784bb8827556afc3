// Package lists has what the package slices lacks.
package lists

import (
	"cmp"
	"slices"
)

// Map returns f of each item, or nil if there are none.
func Map[From, To any](items []From, f func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = f(item)
	}
	return result
}

// Sum adds up f of each item, in their order.
func Sum[T any, Number int | int64 | float64](items []T, f func(T) Number) (sum Number) {
	for _, item := range items {
		sum += f(item)
	}
	return sum
}

// Count tells how many items pass a test.
func Count[T any](items []T, passes func(T) bool) (n int) {
	for _, item := range items {
		if passes(item) {
			n++
		}
	}
	return n
}

// Set returns a map that is true for each item.
func Set[T comparable](items ...T) map[T]bool {
	set := map[T]bool{}
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Below returns 0, 1, ... n-1.
func Below(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// Median returns the middle of some items, or the greater of the two in the middle.
func Median[T cmp.Ordered](items []T) T { return slices.Sorted(slices.Values(items))[len(items)/2] }

// Transposed returns the columns of a matrix that has so many rows.
func Transposed[T any](matrix []T, rows int) []T {
	const strip = 16
	result, columns := make([]T, len(matrix)), len(matrix)/rows
	for top := 0; top < rows; top += strip {
		for j := range columns {
			for i := top; i < min(top+strip, rows); i++ {
				result[j*rows+i] = matrix[i*columns+j]
			}
		}
	}
	return result
}
