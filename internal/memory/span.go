// Package memory identifies bytes by where they lie, which is how constants share them.
package memory

import "unsafe"

// Span is a map key that is equal for two slices if they are the very same bytes.
type Span struct {
	start *byte
	size  int
}

// SpanOf returns the span of data.
func SpanOf(data []byte) Span { return Span{unsafe.SliceData(data), len(data)} }
