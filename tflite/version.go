package tflite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// version applies the version rules of an op's row.
func version(op *ir.Op, row *ops.Op) int {
	if len(row.Versions) == 0 {
		return 1
	}
	number, holds := 1, facts(op, row)
	fails := func(fact string) bool {
		fact, negated := strings.CutPrefix(fact, "!")
		return holds[fact] == negated
	}
	for _, rule := range row.Versions {
		if !slices.ContainsFunc(rule.Facts, fails) {
			number = max(number, rule.Number)
		}
	}
	return number
}

// facts says what version rules can ask about: the type of the op's data, each flag that is true and each other option
// that is set, each operand that is present, OPERAND=TYPE, output=TYPE, and those named here.
func facts(op *ir.Op, row *ops.Op) map[string]bool {
	data, second := op.Inputs[max(row.Find(ops.Data), 0)], op.Input(1)
	holds := map[string]bool{
		"always":                                 true,
		data.DType.String():                      true,
		fmt.Sprintf("inputs=%d", len(op.Inputs)): true,
		"quantized":                              data.Quant != nil,
		"rank=3":                                 len(data.Shape) == 3,
		"rank>4":                                 max(len(data.Shape), len(op.Outputs[0].Shape)) > 4,
		"broadcasts":                             second != nil && !slices.Equal(data.Shape, second.Shape),
		"output_per_channel":                     perChannel(op.Outputs[0]),
		"enlarges":                               second != nil && data.Quant != nil && data.Scale()*second.Scale() >= op.Outputs[0].Scale(),
	}
	addScaleFacts(holds, data)
	for _, field := range row.Fields() {
		if value, set := op.Options[field.Name]; field.Wire == ops.Bool {
			holds[field.Name] = op.Bool(field.Name)
		} else if set && field.Wire < ops.String {
			holds[field.Name] = value != field.Default
		}
	}
	for i, operand := range row.Operands {
		if v := op.Input(i); v != nil {
			holds[operand.Name], holds[operand.Name+"="+v.DType.String()] = true, true
			if operand.Role == ops.Weights && !holds["weighted"] {
				addWeightFacts(holds, data, v)
			}
		}
	}
	for _, v := range op.Outputs {
		holds["output="+v.DType.String()] = true
	}
	return holds
}

func addWeightFacts(holds map[string]bool, data, weights *ir.Value) {
	holds["weighted"] = true
	holds["hybrid"] = data.DType == ir.Float32 && weights.Quant != nil
	addScaleFacts(holds, weights)
	holds["sparse"] = weights.Sparsity != nil
	holds["grouped"] = len(weights.Shape) == 4 && len(data.Shape) == 4 && weights.Shape[3] != data.Shape[3]
}

// addScaleFacts describes the scales of an op's weights or, if it has none, of its data.
func addScaleFacts(holds map[string]bool, v *ir.Value) {
	holds["per_channel"], holds["blocks"] = perChannel(v), v.Quant != nil && v.Quant.BlockSize > 0
}

func perChannel(v *ir.Value) bool { return v.Quant != nil && len(v.Quant.Scales) > 1 }
