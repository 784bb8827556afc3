// Package dataset turns files into samples for a model's signatures.
//
// A [Set] has a length, access by index and sequence boundaries, and is never held in memory whole.
// What can be read only once, such as a compressed array or a text file, is unpacked to a temporary file
// that the system deletes however the process ends. Source files are never changed.
//
// Every sample that [Set.Read] returns has one tensor for each input, of a shape that the input accepts,
// with no NaN or infinity. A quantized input gets real values, as float32; any other gets its own type.
// The same sources and options give the same samples in the same order.
package dataset
