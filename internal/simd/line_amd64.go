//go:build !purego

package simd

// lineKernels goes by the kernel's width, the stride and the block.
var lineKernels = [2][2][2]lineKernel{
	{{line3Stride1Block7, line3Stride1Block8}, {line3Stride2Block7, line3Stride2Block8}},
	{{line5Stride1Block7, line5Stride1Block8}, {line5Stride2Block7, line5Stride2Block8}},
}

func line3Stride1Block7(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)
func line3Stride1Block8(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)
func line3Stride2Block7(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)
func line3Stride2Block8(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)
func line5Stride1Block7(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)
func line5Stride1Block8(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)
func line5Stride2Block7(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)
func line5Stride2Block8(out, in, weights, bias *float32, channels, inWidth, outWidth, rows, before int, lo, hi float32)
