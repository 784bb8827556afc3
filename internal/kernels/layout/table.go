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
	"BATCH_TO_SPACE_ND":       moving(batchToSpace, 0),
	"BITCAST":                 bitcast,
	"BROADCAST_ARGS":          broadcastArgs,
	"BROADCAST_TO":            moving(broadcastTo, 0),
	"BUCKETIZE":               byType(bucketizers),
	"COMPLEX_ABS":             ofComplex(cmplx.Abs),
	"CONCATENATION":           moving(concatenation),
	"DENSIFY":                 densify,
	"DEPTH_TO_SPACE":          moving(depthToSpace, 0),
	"DILATE":                  moving(dilate, 0, 2),
	"DYNAMIC_UPDATE_SLICE":    moving(dynamicUpdateSlice, 0, 1),
	"EMBEDDING_LOOKUP":        embeddingLookup,
	"EXPAND_DIMS":             moving(expandDims, 0),
	"FILL":                    moving(fillShape, 1),
	"GATHER":                  moving(gather, 0),
	"GATHER_ND":               moving(gatherND, 0),
	"IMAG":                    ofComplex(func(z complex128) float64 { return imag(z) }),
	"MATRIX_DIAG":             moving(matrixDiag),
	"MATRIX_SET_DIAG":         moving(matrixSetDiag),
	"MIRROR_PAD":              moving(mirrorPad, 0),
	"MULTINOMIAL":             multinomial,
	"ONE_HOT":                 moving(oneHot, 2, 3),
	"PACK":                    moving(pack),
	"PAD":                     moving(pad, 0, 2),
	"PADV2":                   moving(pad, 0, 2),
	"RANDOM_STANDARD_NORMAL":  randomTensor(normalPair),
	"RANDOM_UNIFORM":          randomTensor(uniformPair),
	"RANGE":                   byType(ranges),
	"RANK":                    rankOf,
	"REAL":                    ofComplex(func(z complex128) float64 { return real(z) }),
	"RESHAPE":                 moving(reshape, 0),
	"RESIZE_NEAREST_NEIGHBOR": moving(resizeNearest, 0),
	"REVERSE_SEQUENCE":        moving(reverseSequence, 0),
	"REVERSE_V2":              moving(reverse, 0),
	"RFFT2D":                  rfft2D,
	"SCATTER_ND":              scatterND,
	"SEGMENT_SUM":             segmentSum,
	"SELECT":                  moving(selectRows, 1, 2),
	"SELECT_V2":               moving(selectV2, 1, 2),
	"SHAPE":                   shapeOf,
	"SLICE":                   moving(slice, 0),
	"SPACE_TO_BATCH_ND":       moving(spaceToBatch, 0),
	"SPACE_TO_DEPTH":          moving(spaceToDepth, 0),
	"SPARSE_TO_DENSE":         moving(sparseToDense, 2, 3),
	"SPLIT":                   moving(split, 1),
	"SPLIT_V":                 moving(splitV, 0),
	"SQUEEZE":                 moving(squeeze, 0),
	"STRIDED_SLICE":           moving(stridedSlice, 0),
	"TILE":                    moving(tile, 0),
	"TOPK_V2":                 byType(topKs),
	"TRANSPOSE":               moving(transpose, 0),
	"UNIQUE":                  byType(uniques),
	"UNPACK":                  moving(unpack, 0),
	"UNSORTED_SEGMENT_MAX":    maxima.unsortedSegments,
	"UNSORTED_SEGMENT_MIN":    minima.unsortedSegments,
	"UNSORTED_SEGMENT_PROD":   products.unsortedSegments,
	"UNSORTED_SEGMENT_SUM":    sums.unsortedSegments,
	"WHERE":                   where,
	"ZEROS_LIKE":              moving(zerosLike, 0),
}
