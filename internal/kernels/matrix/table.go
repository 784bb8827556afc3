// Package matrix has the kernels of the ops built on matrix products: convolutions, dense layers and batched products.
//
// Each op only describes its geometry, as a [layer]. One mechanism can run them all. It cuts the output into bands
// of lines, stages the input of a band (padded, and widened if it is of integers) unless that can be read in place,
// and multiplies it by panels of 8 or 16 channels of weights, on the tiles of package simd.
// All that depends on element types is in a [form].
//
// Two kinds of float convolution have a faster way of their own: [winograd], and [floatForm.depthwiseLines].
package matrix

import "github.com/qtool-dev/qtool/internal/kernels"

// Kernels holds this family's kernels.
var Kernels = kernels.Table{
	"BATCH_MATMUL":               batchMatMul,
	"CONV_2D":                    conv2D,
	"CONV_3D":                    conv3D,
	"CONV_3D_TRANSPOSE":          conv3DTranspose,
	"DEPTHWISE_CONV_2D":          depthwiseConv2D,
	"FULLY_CONNECTED":            fullyConnected,
	"TRANSPOSE_CONV":             transposeConv,
	"Convolution2DTransposeBias": transposeConvBias,
}
