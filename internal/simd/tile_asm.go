//go:build (amd64 || arm64) && !purego

package simd

import "unsafe"

var (
	floatTiles = tileKernels{[2]tileKernel{floatMatrix8, floatMatrix16}, [2]tileKernel{floatDepthwise8, floatDepthwise16}}
	sumTiles   = tileKernels{[2]tileKernel{sumMatrix8, sumMatrix16}, [2]tileKernel{sumDepthwise8, sumDepthwise16}}
	byteTiles  = tileKernels{[2]tileKernel{byteMatrix8, byteMatrix16}, [2]tileKernel{byteDepthwise8, byteDepthwise16}}
	wordTiles  = tileKernels{[2]tileKernel{wordMatrix8, wordMatrix16}, [2]tileKernel{wordDepthwise8, wordDepthwise16}}
)

func floatMatrix8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func floatMatrix16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func floatDepthwise8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func floatDepthwise16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func sumMatrix8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func sumMatrix16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func sumDepthwise8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func sumDepthwise16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func byteMatrix8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func byteMatrix16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func byteDepthwise8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func byteDepthwise16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func wordMatrix8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func wordMatrix16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func wordDepthwise8(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)
func wordDepthwise16(in, panel, out, finish unsafe.Pointer, rows, places, taps []int32)

func dotFloats(sums, x []float32, weights *float32, stride int)
func dotInts(sums []int32, x []int16, weights *int8, stride int)

// widenBytes sets dst[i] = src[i]^flip - zero, for 16 elements or more.
//
//go:noescape
func widenBytes(dst []int16, src *byte, flip, zero int16)

// transposeStrip sets to[k*width+c] = from[c*depth+k] for c < 8, and a depth of 4 or more.
//
//go:noescape
func transposeStrip(to, from *uint32, depth, width int)
