package target

import (
	"slices"

	"github.com/qtool-dev/qtool/cost"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// Precision is a way to run a float op.
type Precision struct {
	Activations, Weights ir.DType
	// Expanded has an op with float activations read its weights through a DEQUANTIZE. PerTensor gives them one scale.
	Expanded, PerTensor bool
}

// Takes reports whether the target itself would run a float op in a precision.
func (t *Target) Takes(op *ir.Op, p Precision) bool {
	broken, _ := t.foresee(op, p)
	return broken == nil && t.Has(op.Kind, p.Activations)
}

// RunsOp is like Runs, but counts a kernel that the host lacks only if this very op meets the target's rules.
func (t *Target) RunsOp(op *ir.Op, activations ir.DType) bool {
	return t.Runs(op.Kind, activations) &&
		(t.host == nil || t.host.Runs(op.Kind, activations) || t.Takes(op, Precision{Activations: activations, Weights: ir.Int8}))
}

// Offloads reports whether the target would leave such an op to its host.
func (t *Target) Offloads(op *ir.Op, p Precision) bool {
	broken, refused := t.foresee(op, p)
	return broken != nil && !refused
}

// RefusesInFloat reports whether a float op would stop the model from running, where its int8 form would not.
func (t *Target) RefusesInFloat(op *ir.Op) bool {
	_, inFloat := t.foresee(op, Precision{})
	_, inInt8 := t.foresee(op, Precision{Activations: ir.Int8, Weights: ir.Int8})
	return inFloat && !inInt8
}

func (t *Target) foresee(op *ir.Op, p Precision) (broken *rule, refused bool) {
	for _, part := range t.standIn(op, p) {
		if broken, refused = t.judge(part); broken != nil {
			break
		}
	}
	return broken, refused
}

// OpCost estimates the time, the constants and the operands of a float op in a precision. If that is not the precision
// around it, the time has one conversion of its result: neighbours that are widened too share the other.
func (t *Target) OpCost(op *ir.Op, p Precision, around ir.DType) (c cost.Estimate) {
	f := &ir.Func{Ops: t.standIn(op, p)}
	standIn := f.Ops[len(f.Ops)-1]
	if len(op.Outputs) > 0 && graph.IsFloat(op.Outputs[0]) && around != p.Activations {
		conversion := map[bool]string{false: "QUANTIZE", true: "DEQUANTIZE"}[around == ir.Float32]
		f.Ops = append(f.Ops, &ir.Op{Kind: conversion, Inputs: standIn.Outputs[:1], Outputs: []*ir.Value{typed(op.Outputs[0], around)}})
	}
	for _, s := range t.device.schedule(t, f) {
		c.Time += s.time
	}
	for _, v := range f.Values() {
		if v.Const() {
			c.FlashBytes += v.Bytes()
		} else if slices.Contains(standIn.Outputs, v) || slices.Contains(standIn.Inputs, v) {
			c.ArenaBytes += v.Bytes()
		}
	}
	return c
}

// standIn returns the op as it would be quantized, after any DEQUANTIZE that it needs. It has the types and the number
// of scales, and no real numbers.
func (t *Target) standIn(op *ir.Op, p Precision) (parts []*ir.Op) {
	row, standIn := ops.Named(op.Kind), *op
	standIn.Inputs, standIn.Outputs = slices.Clone(op.Inputs), slices.Clone(op.Outputs)
	for i, v := range op.Inputs {
		role, float := row.Role(i), p.Activations == ir.Float32
		if float && v.Const() && len(v.Shape) > 1 && (row.Has(ops.Picks) || op.Kind == "BATCH_MATMUL") {
			role = ops.Weights
		}
		switch {
		case role == ops.Bias:
			standIn.Inputs[i] = typed(v, t.biasType(op, p.Activations))
		case role != ops.Weights || float && !v.Const():
			standIn.Inputs[i] = typed(v, p.Activations)
		default:
			w := typed(v, p.Weights)
			if w != v && v.Const() && row.Has(ops.PerChannel) && !p.PerTensor && (op.Kind != "FULLY_CONNECTED" || !t.PerTensorDense) {
				w.Quant = &ir.Quant{Scales: []float32{1, 1}, ZeroPoints: []int64{0, 0}, Axis: row.WeightAxis}
			}
			if standIn.Inputs[i] = w; w != v && float && (p.Expanded || !row.Has(ops.Hybrid) || op.Kind == "DEPTHWISE_CONV_2D") {
				standIn.Inputs[i] = &ir.Value{Tensor: ir.Tensor{Type: v.Type}}
				parts = append(parts, &ir.Op{Kind: "DEQUANTIZE", Inputs: []*ir.Value{w}, Outputs: []*ir.Value{standIn.Inputs[i]}})
			}
		}
	}
	for i, v := range op.Outputs {
		standIn.Outputs[i] = typed(v, p.Activations)
	}
	return append(parts, &standIn)
}

// biasType takes it that the sums of an int16 layer fit 32 bits, as most do.
func (t *Target) biasType(op *ir.Op, activations ir.DType) ir.DType {
	if !t.Embedded && activations == ir.Int16 && (op.Kind == "FULLY_CONNECTED" || op.Kind == "CONV_2D") {
		return ir.Int32
	}
	return map[ir.DType]ir.DType{ir.Int8: ir.Int32, ir.Int16: ir.Int64}[activations]
}

func typed(v *ir.Value, dtype ir.DType) *ir.Value {
	if !graph.IsFloat(v) || dtype == ir.Float32 {
		return v
	}
	copied := *v
	if copied.DType = dtype; dtype != ir.Float16 {
		copied.Quant = ir.PerTensor(1, 0)
	}
	if v.Const() {
		copied.Data = []byte{}
	}
	return &copied
}
