// Package layout has the kernels of the ops that move, select, index or make values without computing on them.
package layout

import "github.com/qtool-dev/qtool/internal/kernels"

// Kernels holds this family's kernels.
var Kernels = kernels.Table{}
