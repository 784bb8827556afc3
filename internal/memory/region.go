// Package memory knows how much memory the process may have, and identifies bytes by where they lie.
package memory

import "unsafe"

// Region is a map key that is equal for two slices if they are the very same bytes, which is how constants share them.
type Region struct {
	start *byte
	size  int
}

// RegionOf returns the span of data.
func RegionOf(data []byte) Region { return Region{unsafe.SliceData(data), len(data)} }
