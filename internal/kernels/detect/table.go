// Package detect has the kernels that turn a detector's boxes and scores into detections.
//
// Among equal scores the lower index comes first. LiteRT leaves some of those orders to its C++ library.
package detect

import "github.com/qtool-dev/qtool/internal/kernels"

// Kernels holds this family's kernels.
var Kernels = kernels.Table{
	"NON_MAX_SUPPRESSION_V4":       nonMaxSuppression,
	"NON_MAX_SUPPRESSION_V5":       nonMaxSuppression,
	"TFLite_Detection_PostProcess": postProcess,
}
