package simd

import "slices"

// Offsets is a list of positions in a slice. It cannot be changed and knows its greatest entry,
// so that one comparison shows a whole list to be in bounds.
type Offsets struct {
	// The last entry is repeated past the end of list, so that assembly always works on whole tiles.
	list     []int32
	greatest int
}

// NewOffsets copies a list, which must not be empty or hold a negative number.
func NewOffsets(list []int32) Offsets {
	if slices.Min(list) < 0 {
		panic("simd: negative offset")
	}
	padded := slices.Concat(list, slices.Repeat(list[len(list)-1:], TileRows-1))
	return Offsets{padded[:len(list)], int(slices.Max(list))}
}

// Strided returns the offsets 0, stride, 2*stride and so on.
func Strided(count, stride int) Offsets {
	list := make([]int32, count)
	for i := range list {
		list[i] = int32(i * stride)
	}
	return NewOffsets(list)
}

// Len is the number of entries.
func (o Offsets) Len() int { return len(o.list) }

// At returns entry i.
func (o Offsets) At(i int) int { return int(o.list[i]) }

// Slice returns the entries from start up to end. Rows and places must be cut at whole tiles, or at their end.
func (o Offsets) Slice(start, end int) Offsets { return Offsets{o.list[start:end], o.greatest} }
