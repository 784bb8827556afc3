package plan

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/grid"
)

// worthStoring is the least number of elements for which a narrow constant and its scales save anything.
const worthStoring = 256

// masking is the mildest number with which attention masks hide a position. Beside it, all others would round to 0.
const masking = -1e4

// storeConstants narrows the constants of a float op, if its choice has narrower weights.
func (p *planner) storeConstants(s *step) {
	if !s.isOp() || s.choice.Activations != ir.Float32 || s.choice.Weights == ir.Float32 {
		return
	}
	op := s.ops[0]
	if matrices := s.hybridRecurrentWeights(); matrices != nil {
		for _, i := range matrices {
			p.Consumed[Use{Op: op, Index: i}] = p.storedAs(op.Inputs[i], grid.Grid{DType: ir.Int8}, op.Inputs[i].Shape.Elements(), 1, 0)
		}
		return
	}
	for i, v := range op.Inputs {
		if !graph.IsFloat(v) || !v.Const() || ops.Named(s.kind).Role(i) == ops.Param || !extremes(v).finite() {
			continue
		}
		if format, ok := p.storedFormat(s, i); ok {
			p.Consumed[Use{Op: op, Index: i}] = format
		}
	}
}

// storedFormat picks the format of the finite constant at operand i, unless it is to stay float32.
func (p *planner) storedFormat(s *step, i int) (Format, bool) {
	v, row := s.ops[0].Inputs[i], ops.Named(s.kind)
	isWeights := row.Role(i) == ops.Weights || row.Has(ops.Picks) || s.kind == "BATCH_MATMUL"
	switch {
	case s.choice.Weights == ir.Float16:
		return Format{DType: ir.Float16, Expanded: true, Reason: "half floats"}, s.takesHalves(v)
	case s.kind == ops.Composite:
		return p.handedIn(v, s.ops[0].Calls[0].Inputs[i], map[*ir.Value]bool{})
	case row.Has(ops.Picks) && extremes(v).Lo <= masking:
		return Format{}, false
	case isWeights && len(v.Shape) > 1 && v.Shape.Elements() >= worthStoring:
		return p.storedWeights(s, i), true
	}
	return Format{}, false
}

// handedIn picks the format of a composite's constant operand w, for the first op inside that has it as weights.
// The composite gets them expanded, since a delegate that knows it by name expects the operands that it had.
func (p *planner) handedIn(w, inside *ir.Value, seen map[*ir.Value]bool) (format Format, ok bool) {
	if seen[inside] {
		return format, false
	}
	seen[inside] = true
	for _, use := range p.Uses[inside] {
		switch op := use.Op; {
		case op == nil:
		case op.Kind == ops.Composite:
			format, ok = p.handedIn(w, op.Calls[0].Inputs[use.Index], seen)
		case slices.Contains(Rearrangers, op.Kind):
			format, ok = p.handedIn(w, op.Outputs[0], seen)
		case p.Choose(op).Weights != ir.Float32:
			view := *op
			view.Inputs = slices.Clone(op.Inputs)
			view.Inputs[use.Index] = w
			consumer := &step{kind: op.Kind, ops: []*ir.Op{&view}, choice: p.Choose(op)}
			consumer.choice.Dynamic = false
			if ops.Named(op.Kind).WeightAxis < len(w.Shape) {
				format, ok = p.storedFormat(consumer, use.Index)
			}
		}
		if ok {
			break
		}
	}
	return format, ok
}

// hybridRecurrentWeights lists the operands that the hybrid kernel of a fused recurrent op takes as int8, which must be
// all or none. LiteRT's bidirectional kernels are wrong for some layouts.
func (s *step) hybridRecurrentWeights() (operands []int) {
	op, elements := s.ops[0], 0
	wanted := s.choice.Dynamic && s.choice.Weights == ir.Int8 && s.choice.BlockSize == 0
	if !wanted || s.operand(ops.State) == nil || strings.HasPrefix(s.kind, "BIDIRECTIONAL") || op.Bool("diagonal_recurrent_tensors") {
		return nil
	}
	for i, v := range op.Inputs[:min(len(op.Inputs), ops.LSTMNorms)] {
		if v == nil || ops.Named(s.kind).Role(i) != ops.Weights {
			continue
		}
		if !graph.IsFloatConstant(v) || !extremes(v).finite() {
			return nil
		}
		operands, elements = append(operands, i), elements+v.Shape.Elements()
	}
	if elements < worthStoring {
		return nil
	}
	return operands
}

// Obstacle is why a float op does not multiply by its integer weights, or does not have them in blocks.
type Obstacle int

// The obstacles. Under those from BlocksUnsuited on, blocks are expanded to float.
const (
	Steep          Obstacle = iota + 1 // the layer must not round its input
	Indivisible                        // a scale serves a whole channel
	BlocksUnsuited                     // the scheme, the bits or the block size
	BlocksInOtherOp
	BlocksInNarrowLayer
	BlocksTooSmall
)

func (o Obstacle) String() string {
	return [...]string{
		0:                   "weights",
		Steep:               "a logarithm, root or division would magnify the rounding of the layer's input",
		Indivisible:         "its channels do not divide into blocks",
		BlocksUnsuited:      "kernels for blocks need dynamic weights of 4 bits, and a block size that is a multiple of 32",
		BlocksInOtherOp:     "only dense layers and embeddings have kernels for blocks",
		BlocksInNarrowLayer: "the kernel for blocks needs 4 outputs or more and no fused SIGN_BIT",
		BlocksTooSmall:      "kernels for blocks need scales that half floats hold",
	}[o]
}

// storedWeights picks the format of the integer weights at operand i of a float op.
func (p *planner) storedWeights(s *step, i int) Format {
	w, block, axis := s.ops[0].Inputs[i], s.choice.BlockSize, ops.Named(s.kind).WeightAxis
	run, count := w.Shape.Elements(), 1
	if !s.choice.PerTensor && w.Shape[axis] > 1 {
		run, count = w.Shape[axis+1:].Elements(), w.Shape[axis]
	}
	steps, obstacle := grid.Grid{DType: s.choice.Weights}, Obstacle(0)
	blockwise, direct := block > 0 && axis == 0 && run%block == 0 && run > block, s.multipliesBy(i)
	switch {
	case blockwise:
		obstacle = s.blockObstacle(w)
		run, count, direct = block, w.Shape.Elements()/block, obstacle == 0
		steps.HalfScales = direct
	case block > 0 && run > block:
		obstacle = Indivisible
	}
	if direct && !s.has(ops.Picks) && p.meetsSteepOp(s.ops[0].Outputs[0], map[*ir.Value]bool{}) {
		direct, obstacle = false, Steep
	}
	if direct && s.kind == "BATCH_MATMUL" {
		run, count = w.Shape.Elements(), 1
	}
	// All ops of the scheme keep to one grid, so that those which share weights share their stored form too.
	steps.Narrow = s.choice.Dynamic && steps.DType == ir.Int4 && !blockwise
	format := p.storedAs(w, steps, run, count, axis)
	format.Expanded, format.Obstacle, format.Reason = !direct, obstacle, obstacle.String()
	if blockwise {
		format.Quant.BlockSize = block
	}
	return format
}

// storedAs searches once for the scales of weights that several ops or signatures share.
func (p *planner) storedAs(w *ir.Value, steps grid.Grid, run, count, axis int) Format {
	key := [...]any{memory.RegionOf(w.Data), steps, run, count}
	scales := p.peaks[key]
	if scales == nil {
		scales = scalesOn(steps, w, run, count, p.Trained)
		for c := range scales {
			scales[c] = steps.Held(max(scales[c], leastScale))
		}
		p.peaks[key] = scales
	}
	format := symmetric(steps.DType, scales, axis, "weights")
	format.Narrow = steps.Narrow
	return format
}

// blockObstacle says why LiteRT has no kernel that reads the step's weights w in blocks.
func (s *step) blockObstacle(w *ir.Value) Obstacle {
	switch op := s.ops[0]; {
	case !s.choice.Dynamic || s.choice.Weights != ir.Int4 || s.choice.BlockSize%32 != 0:
		return BlocksUnsuited
	case len(w.Shape) != 2 || s.kind != "FULLY_CONNECTED" && s.kind != "EMBEDDING_LOOKUP" && !looksUpRows(op):
		return BlocksInOtherOp
	case s.kind == "FULLY_CONNECTED" && (w.Shape[0] < 4 || graph.Activation(op) == "SIGN_BIT"):
		return BlocksInNarrowLayer
	case !suitsHalves(w, 0x1p-10):
		return BlocksTooSmall
	}
	return 0
}

// looksUpRows reports whether op is a GATHER that an EMBEDDING_LOOKUP between two reshapes can stand for.
func looksUpRows(op *ir.Op) bool {
	if op.Kind != "GATHER" || op.Int("axis") != 0 || op.Int("batch_dims") != 0 {
		return false
	}
	ids, rows := op.Inputs[1], op.Outputs[0]
	open := slices.Index(rows.Dynamic, -1)
	return len(rows.Shape) == len(ids.Shape)+1 && !ids.Unranked && !slices.Contains(rows.Dynamic[open+1:], -1)
}

// meetsSteepOp reports whether v, at most clamped, shifted, scaled and moved, goes into a function that is steep at 0.
// A hybrid kernel rounds the small elements of its input to 0, and each kernel set other ones.
func (p *planner) meetsSteepOp(v *ir.Value, seen map[*ir.Value]bool) bool {
	if seen[v] || !graph.IsFloat(v) {
		return false
	}
	seen[v] = true
	return slices.ContainsFunc(p.Uses[v], func(use graph.Use) bool {
		op := use.Op
		if op == nil {
			return false
		}
		_, _, withConstant := graph.WithConstant(op)
		switch {
		case op.Kind == "LOG", op.Kind == "RSQRT", op.Kind == "DIV" && use.Index == 1:
			return true
		case op.Kind == ops.Composite:
			return p.meetsSteepOp(op.Calls[0].Inputs[use.Index], seen)
		case ops.Named(op.Kind).Has(ops.SameScale), op.Kind == "RELU", op.Kind == "ABS", withConstant && (op.Kind == "ADD" || op.Kind == "MUL"):
			return slices.ContainsFunc(op.Outputs, func(v *ir.Value) bool { return p.meetsSteepOp(v, seen) })
		}
		return false
	})
}

// multipliesBy reports whether LiteRT has a kernel for the step's float input and the integer weights at operand i.
// That of a depthwise layer is left out: XNNPACK does not take it, but does fold a DEQUANTIZE of the weights.
func (s *step) multipliesBy(i int) bool {
	w, plain := s.ops[0].Inputs[i], s.choice.Weights == ir.Int8
	if !s.choice.Dynamic {
		return false
	}
	switch s.kind {
	case "FULLY_CONNECTED":
		return plain || w.Shape[1]%2 == 0
	case "CONV_2D":
		input := s.operand(ops.Data).Shape
		return plain && len(input) == 4 && input[3] == w.Shape[3]
	case "BATCH_MATMUL":
		return plain && i == 1 && !s.ops[0].Inputs[0].Const()
	}
	return s.kind == "EMBEDDING_LOOKUP" && (plain || w.Shape[1:].Elements()%2 == 0)
}

// takesHalves reports whether a constant operand is to be stored as half floats. A layer's weights and bias go
// together: given one of each type, the XNNPACK of TensorFlow 2.19 fails or misreads the bias.
func (s *step) takesHalves(v *ir.Value) bool {
	if w, bias := s.weights(), s.operand(ops.Bias); s.operand(ops.State) == nil && bias != nil && (v == w || v == bias) {
		if v = w; !graph.IsFloatConstant(w) || !bias.Const() || !suitsHalves(bias, 0x1p-16) {
			return false
		}
	}
	return v.Shape.Elements() >= 16 && suitsHalves(v, 0x1p-10)
}

// suitsHalves reports whether the largest element of a constant is zero, or from least up and within half floats.
func suitsHalves(v *ir.Value, least float64) bool {
	peak := extremes(v).peak()
	return peak == 0 || peak >= least && peak <= 65504
}
