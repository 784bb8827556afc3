// Package tflite turns .tflite files into modules and back.
//
// [Read] trusts nothing in a file: every offset, index and size is checked, the work it does is bounded by a multiple
// of the file's size, and the module that it returns has passed [ir.Verify]. What it cannot represent it refuses by
// name: StableHLO ops other than STABLEHLO_COMPOSITE, options newer than its op table, and weights in other files.
//
// Reading and then encoding keeps all that a runtime or an app can see: ops, options, names, signatures, the order of
// inputs and outputs, metadata, appended files and NPU bytecode. It does not keep tensor and buffer numbers, tensors that
// nothing mentions, or the metadata that describes one particular file, such as an offline memory plan. A module's Lost
// lists what a user may miss. [Encode] works out operator versions anew, and stores equal buffers and vectors once.
// In a model over 2 GB, the large buffers follow the FlatBuffer. It refuses a model that Vela compiled, which works only with its memory plan.
package tflite
