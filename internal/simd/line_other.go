//go:build purego || !amd64

package simd

// Only AVX2 has assembly for lines, so these are never called.
var lineKernels [2][2][2]lineKernel
