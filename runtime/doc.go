// Package runtime runs a module, giving the results of LiteRT's reference kernels: exactly for integers,
// and within rounding for floats.
//
// [Compile] makes a [Program], which goroutines may share. Each goroutine runs an [Instance] of its own,
// which holds the working memory and the model's state.
//
// These hold:
//   - The module must have passed [ir.Verify], and must not change while a program uses it.
//   - Inputs are read in place and never changed. Results last until the instance's next run.
//   - Shapes may change from run to run, or depend on data. Once they stop changing, a run allocates nothing,
//     unless it handles strings or tensor lists, or calls a [CustomOp].
//   - Ops on constants alone run once for a program.
//   - State carries over from run to run until it is reset.
//   - A model that goes past the [Limits] gets an error.
//   - A run stops soon after its context is cancelled, even within a long op.
package runtime
