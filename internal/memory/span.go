// Package memory knows how much memory the process may have, and identifies bytes by where they lie.
package memory

import "unsafe"

// Span is a map key that is equal for two slices if they are the very same bytes, which is how constants share them.
type Span struct {
	start *byte
	size  int
}

// SpanOf returns the span of data.
func SpanOf(data []byte) Span { return Span{unsafe.SliceData(data), len(data)} }
