// Package layout has the kernels of the ops that move, select, index or make values, and of the Fourier transform.
//
// Most are written once, over bytes: they describe views of their operands, and a transfer copies between views.
package layout

import (
	"math/cmplx"

	"github.com/qtool-dev/qtool/internal/kernels"
)

// Kernels holds this family's kernels.
var Kernels = kernels.Table{
	"BATCH_TO_SPACE_ND":       moving(batchToSpace),
	"BITCAST":                 bitcast,
	"BROADCAST_ARGS":          broadcastArgs,
	"BROADCAST_TO":            moving(broadcastTo),
	"BUCKETIZE":               kernels.ByType(bucketizers),
	"COMPLEX_ABS":             ofComplex(cmplx.Abs),
	"CONCATENATION":           moving(concatenation),
	"DENSIFY":                 densify,
	"DEPTH_TO_SPACE":          moving(depthToSpace),
	"DILATE":                  moving(dilate),
	"DYNAMIC_UPDATE_SLICE":    moving(dynamicUpdateSlice),
	"EMBEDDING_LOOKUP":        embeddingLookup,
	"EMBEDDING_LOOKUP_SPARSE": embeddingLookupSparse,
	"EXPAND_DIMS":             moving(expandDims),
	"FILL":                    moving(fillShape),
	"GATHER":                  moving(gather),
	"GATHER_ND":               moving(gatherND),
	"IMAG":                    ofComplex(func(z complex128) float64 { return imag(z) }),
	"MATRIX_DIAG":             moving(matrixDiag),
	"MATRIX_SET_DIAG":         moving(matrixSetDiag),
	"MIRROR_PAD":              moving(mirrorPad),
	"MULTINOMIAL":             multinomial,
	"ONE_HOT":                 moving(oneHot),
	"PACK":                    moving(pack),
	"PAD":                     moving(pad),
	"PADV2":                   moving(pad),
	"RANDOM_STANDARD_NORMAL":  randomTensor(normalPair),
	"RANDOM_UNIFORM":          randomTensor(uniformPair),
	"RANGE":                   kernels.ByType(ranges),
	"RANK":                    rankOf,
	"REAL":                    ofComplex(func(z complex128) float64 { return real(z) }),
	"RESHAPE":                 moving(reshape),
	"RESIZE_NEAREST_NEIGHBOR": moving(resizeNearest),
	"REVERSE_SEQUENCE":        moving(reverseSequence),
	"REVERSE_V2":              moving(reverse),
	"RFFT2D":                  rfft2D,
	"SCATTER_ND":              scatterND,
	"SEGMENT_SUM":             segmentSum,
	"SELECT":                  moving(selectRows),
	"SELECT_V2":               moving(selectV2),
	"SHAPE":                   shapeOf,
	"SLICE":                   moving(slice),
	"SPACE_TO_BATCH_ND":       moving(spaceToBatch),
	"SPACE_TO_DEPTH":          moving(spaceToDepth),
	"SPARSE_TO_DENSE":         moving(sparseToDense),
	"SPLIT":                   moving(split),
	"SPLIT_V":                 moving(splitV),
	"SQUEEZE":                 moving(squeeze),
	"STRIDED_SLICE":           moving(stridedSlice),
	"TILE":                    moving(tile),
	"TOPK_V2":                 kernels.ByType(topKs),
	"TRANSPOSE":               moving(transpose),
	"UNIQUE":                  kernels.ByType(uniques),
	"UNPACK":                  moving(unpack),
	"UNSORTED_SEGMENT_MAX":    maxima.unsortedSegments,
	"UNSORTED_SEGMENT_MIN":    minima.unsortedSegments,
	"UNSORTED_SEGMENT_PROD":   products.unsortedSegments,
	"UNSORTED_SEGMENT_SUM":    sums.unsortedSegments,
	"WHERE":                   where,
	"ZEROS_LIKE":              moving(zerosLike),
}
