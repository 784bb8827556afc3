package ir

import (
	"fmt"
	"slices"
)

// Sparsity describes the layout of a sparse constant, as the TFLite format does.
type Sparsity struct {
	TraversalOrder, BlockMap []int
	Levels                   []SparseLevel
}

// SparseLevel is dense with DenseSize entries if Segments is nil, and otherwise compressed by rows.
type SparseLevel struct {
	DenseSize         int
	Segments, Indices []int
}

// count checks that every stored element has a place in the dense shape, and returns their number.
func (s *Sparsity) count(shape Shape) (int, error) {
	rank, levels := len(shape), len(shape)+len(s.BlockMap)
	if len(s.TraversalOrder) != levels || len(s.Levels) != levels || levels > 2*rank {
		return 0, fmt.Errorf("has %d levels in an order of %d; want %d", len(s.Levels), len(s.TraversalOrder), levels)
	}
	for axis := range levels {
		if level := slices.Index(s.TraversalOrder, axis); level < 0 || (level < rank) != (axis < rank) {
			return 0, fmt.Errorf("its order %v does not list each axis and then each block axis", s.TraversalOrder)
		}
	}
	sizes := slices.Clone(shape)
	for i, axis := range s.BlockMap {
		block := s.Levels[slices.Index(s.TraversalOrder, rank+i)].DenseSize
		if axis < 0 || axis >= rank || slices.Index(s.BlockMap, axis) != i || block <= 0 || sizes[axis]%block != 0 {
			return 0, fmt.Errorf("its shape %v has no axis %d that divides into blocks of %d", shape, axis, block)
		}
		sizes[axis] /= block
		sizes = append(sizes, block)
	}
	count := 1
	for i, level := range s.Levels {
		size := sizes[s.TraversalOrder[i]]
		if !level.fits(count, size) {
			return 0, fmt.Errorf("level %d does not describe %d rows of %d", i, count, size)
		}
		if count *= size; level.Segments != nil {
			count = len(level.Indices)
		}
	}
	return count, nil
}

func (l SparseLevel) fits(rows, size int) bool {
	if l.Segments == nil {
		return l.DenseSize == size
	}
	return len(l.Segments) == rows+1 && l.Segments[0] == 0 && l.Segments[rows] == len(l.Indices) && slices.IsSorted(l.Segments) &&
		len(l.Indices) <= rows*size && !slices.ContainsFunc(l.Indices, func(i int) bool { return i < 0 || i >= size })
}
