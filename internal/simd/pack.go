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
	to, from := groups(panel), groups(rows[:len(panel):len(rows)])
	depth := len(to) / width
	if active != PureGo && depth >= 4 {
		for c := 0; c+NarrowPanel <= width; c += NarrowPanel {
			transposeStrip(&to[c], &from[c*depth], depth, width)
		}
		return
	}
	for c := range width {
		for k, group := range from[c*depth:][:depth] {
			to[k*width+c] = group
		}
	}
}

func groups[T Lane](lanes []T) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(lanes))), len(lanes)/Group[T]())
}
