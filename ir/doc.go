// Package ir is qtool's picture of a model: a [Module] of functions, each a list of ops over values.
//
// These hold in every module that [Verify] accepts:
//   - Ops are listed in execution order, and a value is defined once: as a function's input, a constant,
//     a state tensor or an op's output.
//   - A value belongs to one function. Functions share constants by sharing their bytes.
//   - Constant bytes, shapes and [Quant] values are never changed in place, so clones share them.
//     An edit assigns a new one.
//
// Ops and their options carry the names that the TFLite schema gives them.
package ir
