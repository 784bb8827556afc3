package lower

import (
	"maps"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// fusePairs turns DEQUANTIZE, op, QUANTIZE into the integer op, for all ops but calls.
func (l *lowering) fusePairs(m *ir.Module) error {
	for _, f := range m.Funcs {
		for _, op := range f.Ops {
			if len(op.Calls) == 0 {
				l.fuse(op)
			}
		}
		l.dropConversions(f)
		graph.Edit(f, suitBlockKernel, l.lookUp)
	}
	return nil
}

// convertSignatures does the same for calls, and for the two ends of every function.
func (l *lowering) convertSignatures(m *ir.Module) error {
	for _, f := range m.Funcs {
		for _, op := range f.Ops {
			if len(op.Calls) > 0 {
				l.fuse(op)
			}
		}
		l.makeStored(f.Inputs)
		l.readStored(f.Outputs, plan.Use{Func: f})
		l.dropConversions(f)
		graph.Edit(f, l.dropIdle)
		nameCopies(f)
	}
	return nil
}

func (l *lowering) fuse(op *ir.Op) {
	l.readStored(op.Inputs, plan.Use{Op: op})
	l.makeStored(op.Outputs)
	for i, v := range slices.Concat(op.Inputs, op.Intermediates) {
		if format, ok := l.Produced[v]; ok && (i >= len(op.Inputs) || ops.Named(op.Kind).Role(i) == ops.State) {
			v.DType, v.Quant = format.DType, format.Quant
		}
	}
	switch {
	case (op.Kind == "ADD" || op.Kind == "SUB") && op.Outputs[0].DType == ir.Int16:
		// The default takes a stricter path when the scales happen to be powers of two.
		setOption(op, "pot_scale_int16", false)
	case ops.Named(op.Kind).Field("asymmetric_quantize_inputs") != nil && graph.IsFloat(op.Inputs[0]) && slices.ContainsFunc(op.Inputs, isQuantized):
		// The optimized kernel for 4-bit channels rounds its input symmetrically whatever the option says.
		// Saying so has the check of the file see what the least accurate kernel set computes.
		w := op.Inputs[1]
		setOption(op, "asymmetric_quantize_inputs", w == nil || w.DType != ir.Int4 || inBlocks(w))
	}
}

func isQuantized(v *ir.Value) bool { return v != nil && v.Quant != nil }

func setOption(op *ir.Op, name string, value any) {
	options := ir.Options{}
	maps.Copy(options, op.Options)
	options[name], op.Options = value, options
}

func (l *lowering) readStored(values []*ir.Value, use plan.Use) {
	for i, v := range values {
		use.Index = i
		if format, ok := l.Consumed[use]; ok && !format.Expanded {
			values[i] = l.stored[v]
		}
	}
}

func (l *lowering) makeStored(values []*ir.Value) {
	for i, v := range values {
		if _, ok := l.Produced[v]; ok {
			values[i] = l.stored[v]
		}
	}
}

// dropConversions removes each QUANTIZE whose output is now made directly, has one that follows a DEQUANTIZE
// requantize the integers themselves, and removes what is left unused.
func (l *lowering) dropConversions(f *ir.Func) {
	made := map[*ir.Value]*ir.Op{}
	for _, v := range f.Inputs {
		made[v] = &ir.Op{}
	}
	f.Ops = slices.DeleteFunc(f.Ops, func(op *ir.Op) bool {
		if op.Kind == "QUANTIZE" && made[op.Outputs[0]] != nil {
			return true
		}
		for _, v := range op.Outputs {
			made[v] = op
		}
		if source := made[op.Input(0)]; op.Kind == "QUANTIZE" && source != nil && source.Kind == "DEQUANTIZE" {
			if from := source.Inputs[0]; l.requantizes(from, op.Outputs[0]) {
				op.Inputs[0] = from
			}
		}
		return false
	})
	graph.Prune(f)
}

// requantizes reports whether one QUANTIZE can go from integers to integers without overflowing.
func (l *lowering) requantizes(from, to *ir.Value) bool {
	if from.Const() || from.Quant == nil || from.Scale()/to.Scale() > 1<<14 {
		return false
	}
	if from.DType == ir.Int16 {
		return to.DType != ir.Uint8
	}
	return to.DType != ir.Int16 || l.widensDirectly && from.DType == ir.Int8
}

// nameCopies leaves a value's name with the function's ports or else with the form that is computed, and names
// the other forms for their type.
func nameCopies(f *ir.Func) {
	owners := slices.Concat(f.Inputs, f.Outputs)
	for _, op := range f.Ops {
		if op.Kind != "QUANTIZE" && op.Kind != "DEQUANTIZE" {
			owners = append(owners, op.Outputs...)
		}
	}
	owns, named, taken := map[*ir.Value]bool{}, map[int]bool{}, map[string]bool{}
	for i, v := range owners {
		owns[v] = owns[v] || !named[v.ID] || i < len(f.Inputs)+len(f.Outputs)
		named[v.ID] = true
	}
	values := f.Values()
	for _, v := range values {
		taken[v.Name] = true
	}
	for _, v := range values {
		if !owns[v] && named[v.ID] && v.ID != 0 && v.Name != "" {
			v.Name = graph.FreeName(v.Name+"/"+v.DType.String(), taken)
		}
		named[v.ID] = true
	}
}
