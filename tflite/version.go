package tflite

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// version applies the version rules of an op's row.
func version(op *ir.Op, row *ops.Op) int {
	if len(row.Versions) == 0 {
		return 1
	}
	number, holds := 1, facts(op, row)
	for _, rule := range row.Versions {
		if !slices.ContainsFunc(rule.Facts, func(fact string) bool { return !holds[fact] }) {
			number = max(number, rule.Number)
		}
	}
	return number
}

// facts says what version rules can ask about: the type of the op's data, each option that is set, and those named here.
func facts(op *ir.Op, row *ops.Op) map[string]bool {
	data, output := op.Inputs[row.Find(ops.Data)], op.Outputs[0]
	holds := map[string]bool{
		"always":                                 true,
		data.DType.String():                      true,
		"output=" + output.DType.String():        true,
		fmt.Sprintf("inputs=%d", len(op.Inputs)): true,
		"rank=3":                                 len(data.Shape) == 3,
		"rank>4":                                 max(len(data.Shape), len(output.Shape)) > 4,
		"enlarges":                               op.Input(1) != nil && data.Scale()*op.Inputs[1].Scale() >= output.Scale(),
	}
	for name, value := range op.Options {
		holds[name] = row.Field(name).Wire < ops.String && value != row.Default(name)
	}
	for i, v := range op.Inputs {
		if v != nil && row.Role(i) == ops.Weights {
			holds["weights="+v.DType.String()] = true
			holds["hybrid"] = data.DType == ir.Float32 && v.Quant != nil
			holds["per_channel"] = v.Quant != nil && len(v.Quant.Scales) > 1
			holds["sparse"] = v.Sparsity != nil
			holds["grouped"] = len(v.Shape) == 4 && len(data.Shape) == 4 && v.Shape[3] != data.Shape[3]
			break
		}
	}
	return holds
}
