package runtime

import (
	"maps"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/arith"
	"github.com/qtool-dev/qtool/internal/kernels/detect"
	"github.com/qtool-dev/qtool/internal/kernels/layout"
	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/kernels/recurrent"
	"github.com/qtool-dev/qtool/internal/kernels/signal"
	"github.com/qtool-dev/qtool/internal/kernels/tensorlist"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

var allKernels = kernels.Table{}

func init() {
	own := kernels.Table{
		"WHILE":               intrinsic(prepareWhile),
		"IF":                  intrinsic(prepareIf),
		"STABLEHLO_CASE":      intrinsic(prepareCase),
		"CALL_ONCE":           intrinsic(prepareCallOnce),
		"STABLEHLO_COMPOSITE": intrinsic(prepareComposite),
		"VAR_HANDLE":          intrinsic(prepareVarHandle),
		"READ_VARIABLE":       intrinsic(prepareReadVariable),
		"ASSIGN_VARIABLE":     intrinsic(prepareAssignVariable),
		"HASHTABLE":           intrinsic(prepareTableHandle),
		"HASHTABLE_IMPORT":    intrinsic(prepareTableImport),
		"HASHTABLE_FIND":      intrinsic(prepareTableFind),
		"HASHTABLE_SIZE":      intrinsic(prepareTableSize),
	}
	for _, family := range []kernels.Table{
		own, arith.Kernels, detect.Kernels, layout.Kernels, matrix.Kernels, recurrent.Kernels, signal.Kernels, tensorlist.Kernels,
	} {
		maps.Copy(allKernels, family)
	}
}

// intrinsic adapts a kernel that needs the interpreter itself.
func intrinsic(prepare func(*step) (kernels.Eval, error)) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) { return prepare(n.Host.(*step)) }
}

func (o Options) kernel(op *ir.Op) kernels.Prepare {
	switch {
	case op.Kind != "CUSTOM":
		return allKernels[op.Kind]
	case o.Custom[op.Custom] != nil:
		return intrinsic(o.Custom[op.Custom].prepare)
	case ops.Named(op.Custom) != nil: // Nothing has checked its operands against those of the builtin.
		return nil
	}
	return allKernels[op.Custom]
}

func (compute CustomOp) prepare(s *step) (kernels.Eval, error) {
	inputs := make([]ir.Tensor, len(s.node.In))
	return func() error {
		results, err := compute(s.op, gather(inputs, s.node.In))
		if err != nil {
			return err
		}
		for i, t := range results {
			if err := checkContents(t); err != nil {
				return placeIn(err, "result", i, nil)
			}
		}
		return s.deliver(results...)
	}, nil
}
