// Package quantize turns a float model and samples into a quantized .tflite file, and says what was lost.
//
// These hold for [Run]:
//   - The model is not changed. Signatures, and the names and order of inputs and outputs, survive.
//   - The same model, samples and options give the same bytes on one machine, whatever the number of threads.
//   - The bytes have been read back, checked against the rules that runtimes do not check, and run.
//   - Every choice is made on calibration samples. Evaluation samples are only reported on.
package quantize
