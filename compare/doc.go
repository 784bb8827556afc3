// Package compare runs a float model and a quantized one on the same samples, and reports how they differ.
// The quantized model may come from any tool.
//
//   - Neither module is changed.
//   - Memory does not grow with the number of samples.
//   - A report is the same for any number of threads.
//   - Figures are in real values: integer inputs and outputs are converted by their own scales.
package compare
