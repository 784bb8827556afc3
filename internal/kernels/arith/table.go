// Package arith has the kernels of the ops that compute element by element or along axes: arithmetic, activations, reductions and pools.
package arith

import "github.com/qtool-dev/qtool/internal/kernels"

// Kernels holds this family's kernels.
var Kernels = kernels.Table{}
