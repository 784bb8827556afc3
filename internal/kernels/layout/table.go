// Package layout has the kernels of the ops that move, select, index or make values without computing on them.
//
// Most are written once, over bytes: they describe views of their operands, and a transfer copies between views.
package layout

import "github.com/qtool-dev/qtool/internal/kernels"

// Kernels holds this family's kernels.
var Kernels = kernels.Table{
	"BITCAST":              bitcast,
	"BROADCAST_ARGS":       broadcastArgs,
	"CONCATENATION":        moving(concatenation),
	"DILATE":               moving(dilate, 0, 2),
	"DYNAMIC_UPDATE_SLICE": moving(dynamicUpdateSlice, 0, 1),
	"EXPAND_DIMS":          moving(expandDims, 0),
	"GATHER":               moving(gather, 0),
	"MIRROR_PAD":           moving(mirrorPad, 0),
	"PACK":                 moving(pack),
	"PAD":                  moving(pad, 0, 2),
	"PADV2":                moving(pad, 0, 2),
	"RANK":                 rankOf,
	"RESHAPE":              moving(reshape, 0),
	"REVERSE_SEQUENCE":     moving(reverseSequence, 0),
	"REVERSE_V2":           moving(reverse, 0),
	"SHAPE":                shapeOf,
	"SLICE":                moving(slice, 0),
	"SPLIT":                moving(split, 1),
	"SPLIT_V":              moving(splitV, 0),
	"SQUEEZE":              moving(squeeze, 0),
	"STRIDED_SLICE":        moving(stridedSlice, 0),
	"TRANSPOSE":            moving(transpose, 0),
	"UNPACK":               moving(unpack, 0),
}
