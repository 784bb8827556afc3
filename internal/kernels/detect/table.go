// Package detect has the kernels of non-max suppression and detection post-processing.
package detect

import "github.com/qtool-dev/qtool/internal/kernels"

// Kernels holds this family's kernels.
var Kernels = kernels.Table{}
