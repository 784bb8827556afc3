package plan

import (
	"slices"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// worthStoring is the least number of elements for which a narrow constant and its scales save anything.
const worthStoring = 256

// storeConstants narrows the constants of a float op, under the schemes that need no samples.
func (p *planner) storeConstants(s *step) {
	if s.kind == "" || s.tied && !s.has(ops.SameScale) || s.choice.Activations != ir.Float32 || s.choice.Weights == ir.Float32 {
		return
	}
	op, row := s.ops[0], ops.Named(s.kind)
	for i, v := range op.Inputs {
		if !isFloat(v) || !v.Const() || row.Role(i) == ops.Param || !extremes(v).finite() {
			continue
		}
		use, span := Use{Op: op, Index: i}, extremes(v)
		isTable := slices.Contains([]string{"GATHER", "EMBEDDING_LOOKUP", "BATCH_MATMUL"}, s.kind)
		switch {
		case s.choice.Weights == ir.Float16:
			if peak := max(span.Hi, -span.Lo); v.Shape.Elements() >= 16 && peak <= 65504 && peak >= 0x1p-10 {
				p.Read[use] = Format{DType: ir.Float16, Expanded: true, Reason: "half floats"}
			}
		case (row.Role(i) == ops.Weights || isTable) && len(v.Shape) > 1 && v.Shape.Elements() >= worthStoring:
			p.Read[use] = s.storedWeights(v)
		}
	}
}

// storedWeights picks the format of a float op's integer weights.
func (s *step) storedWeights(w *ir.Value) Format {
	dtype, elements, block := s.choice.Weights, w.Shape.Elements(), s.choice.BlockSize
	axis, count := ops.Named(s.kind).WeightAxis, 1
	if !s.choice.PerTensor {
		count = w.Shape[axis]
	}
	run := elements / count
	if count > 1 {
		run = w.Shape[axis+1:].Elements()
	}
	blockwise := block > 0 && axis == 0 && run%block == 0 && run > block
	if blockwise {
		run, count = block, elements/block
	}
	scales := weightScales(w, dtype, run, count)
	for c := range scales {
		scales[c] = max(scales[c], leastScale)
	}
	format := symmetric(dtype, scales, axis, "weights")
	format.Expanded = !s.multipliesBy(dtype, w, blockwise)
	if blockwise {
		format.Quant.BlockSize = block
	}
	if blockwise && !format.Expanded {
		for c, scale := range scales {
			scales[c] = max(float16.Fromfloat32(scale).Float32(), 0x1p-14)
		}
	}
	return format
}

// multipliesBy reports whether LiteRT has a kernel for the step's float input and such weights.
func (s *step) multipliesBy(dtype ir.DType, w *ir.Value, blockwise bool) bool {
	switch {
	case !s.choice.Dynamic:
		return false
	case s.kind == "FULLY_CONNECTED" && blockwise:
		return dtype == ir.Int4 && s.choice.BlockSize%32 == 0
	case s.kind == "FULLY_CONNECTED":
		return dtype == ir.Int8 || w.Shape[1]%2 == 0
	case s.kind == "CONV_2D":
		input := s.operand(ops.Data).Shape
		return dtype == ir.Int8 && !blockwise && len(input) == 4 && input[3] == w.Shape[3]
	}
	return s.kind == "DEPTHWISE_CONV_2D" && dtype == ir.Int8 && !s.choice.PerTensor && w.Shape[3] > 1
}
