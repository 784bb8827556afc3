// Package recurrent has the kernels of the fused recurrent ops.
package recurrent

import "github.com/qtool-dev/qtool/internal/kernels"

// Kernels holds this family's kernels.
var Kernels = kernels.Table{}
