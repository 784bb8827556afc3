//go:build !linux && !darwin && !windows

package dataset

import "math"

// freeBytes is not known here, so only a failed write tells that a disk is full.
func freeBytes(string) int64 { return math.MaxInt64 }
