//go:build !purego

package simd

import "unsafe"

var (
	rawSumTiles  = rawKernels{rawSumMatrix8, rawSumMatrix16}
	rawByteTiles = rawKernels{rawByteMatrix8, rawByteMatrix16}
)

func rawSumMatrix8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32, zero int8)
func rawSumMatrix16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32, zero int8)
func rawByteMatrix8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32, zero int8)
func rawByteMatrix16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32, zero int8)

func dotRaw(sums []int32, x []int8, weights *int8, stride int, zero int8)
