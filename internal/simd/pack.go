package simd

import "unsafe"

// Widen turns stored int8 or uint8 values into lanes: dst[i] = src[i] - zero.
func Widen(dst []int16, src []byte, unsigned bool, zero int16) {
	var flip int16
	if !unsigned {
		flip, zero = 128, zero+128
	}
	src = src[:len(dst):len(src)]
	if active != PureGo && len(dst) >= 16 {
		widenBytes(dst, &src[0], flip, zero)
		return
	}
	for i, stored := range src {
		dst[i] = int16(stored) ^ flip - zero
	}
}

// Interleave makes a panel from the weights of its channels, which rows holds one channel after another.
// The width is WidePanel or NarrowPanel.
func Interleave[T Lane](panel, rows []T, width int) {
	Transpose(groups(panel), groups(rows[:len(panel):len(rows)]), width)
}

// Transpose stores the columns of a matrix with the given number of rows one after another.
func Transpose(to, from []uint32, rows int) {
	columns := len(from) / rows
	to = to[:len(from):len(to)]
	if active != PureGo && rows >= NarrowPanel && columns >= 4 {
		for next := 0; next < rows; next += NarrowPanel {
			r := min(next, rows-NarrowPanel)
			transposeStrip(&to[r], &from[r*columns], columns, rows)
		}
		return
	}
	for r := range rows {
		for c, element := range from[r*columns:][:columns] {
			to[c*rows+r] = element
		}
	}
}

func groups[T Lane](lanes []T) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(lanes))), len(lanes)/Group[T]())
}
