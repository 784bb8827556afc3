package runtime

import (
	"cmp"

	"github.com/qtool-dev/qtool/ir"
)

// Options says how to run models. The zero value is ready to use.
type Options struct {
	// FloatRounding follows the reference kernels of current LiteRT, and not those of TensorFlow 2.19, where they
	// differ: in how integer dense layers round, and in the precision of some elementwise ops' multipliers.
	FloatRounding bool
	// Threads is how many samples of a dataset run at once; 0 means one for each core.
	// If there are fewer samples or sequences, they divide their large layers among the spare threads.
	// [Instance.Run] alone uses one thread.
	Threads int
	// Progress, if not nil, is told how far a pass over a dataset has come. Calls do not overlap.
	Progress func(stage string, done, total int)
	// Custom holds the caller's custom ops by name. They take precedence over the built-in ones.
	Custom map[string]CustomOp
	Limits Limits
}

// CustomOp computes the outputs of a custom op, which must have the element types that op declares.
// An absent operand is the zero Tensor. It must not change or keep the inputs, and several instances
// may call it at once.
type CustomOp func(op *ir.Op, inputs []ir.Tensor) ([]ir.Tensor, error)

// Limits bounds what a model may ask of an instance. A field left at zero has its default.
// The size of the graph itself is bounded by [ir.MaxOps] and [ir.MaxCallDepth].
type Limits struct {
	// TensorBytes is the size of one computed tensor: 1 GiB by default.
	TensorBytes int
	// ArenaBytes is all that an instance holds at once besides the module: its tensors and state,
	// and its kernels' scratch memory, tables and packed weights. It is 4 GiB by default.
	ArenaBytes int
	// LoopSteps is how often loop bodies may run in one call of [Instance.Run], over all loops, nested or not:
	// 100,000 times by default.
	LoopSteps int
}

func (l Limits) withDefaults() Limits {
	return Limits{
		TensorBytes: cmp.Or(l.TensorBytes, 1<<30),
		ArenaBytes:  cmp.Or(l.ArenaBytes, 4<<30),
		LoopSteps:   cmp.Or(l.LoopSteps, 100_000),
	}
}

// CanRun reports whether there is a kernel for this kind of op. The kernel may still refuse the op's operands.
func (o Options) CanRun(op *ir.Op) bool { return o.kernel(op) != nil }
