package graph

import (
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Operand returns the first operand of op that is present and has the given role, or nil.
func Operand(op *ir.Op, role ops.Role) *ir.Value {
	row := ops.Named(op.Kind)
	for i, v := range op.Inputs {
		if v != nil && row.Role(i) == role {
			return v
		}
	}
	return nil
}
