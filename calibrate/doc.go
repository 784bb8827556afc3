// Package calibrate runs samples through a float model and keeps statistics of every float32 value,
// from which an [Estimator] chooses the range to quantize.
//
// These hold:
//   - Statistics are counts and extremes, so they merge exactly: they do not depend on the number of threads,
//     and the shards of a dataset, once merged, equal one run over all of it.
//   - Their size does not grow with the number of samples.
//   - They belong to one module, which they know by its hash, and refer to its values by ID.
//   - They cover every iteration of a loop and every time step of a fused LSTM. A value that no sample
//     reached has none.
//   - Infinities and NaN inside a graph are counted and left out of everything else.
package calibrate
