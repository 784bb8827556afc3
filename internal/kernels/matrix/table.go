// Package matrix has the kernels of the ops built on matrix products: convolutions, dense layers and batched products.
package matrix

import "github.com/qtool-dev/qtool/internal/kernels"

// Kernels holds this family's kernels.
var Kernels = kernels.Table{}
