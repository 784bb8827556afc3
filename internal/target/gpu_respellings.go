package target

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// gpuRespellings holds, by kind, the ways to spell an op that the GPU lacks with ones that give the same values.
var gpuRespellings = byKind(map[string]func(speller){
	"ADD MUL " + gpuBinary: speller.liftScalars,
	"DEQUANTIZE":           speller.expandInFourAxes,
	"EXPAND_DIMS SQUEEZE":  func(s speller) { s.finishAsView(s.x) },
	"FULLY_CONNECTED":      ofFloats(speller.addBiasAfter),
	"GATHER":               speller.gatherByList,
	"MIRROR_PAD PAD PADV2": speller.padInThreeAxes,
	"RELU_0_TO_1":          func(s speller) { s.finish("RELU_N1_TO_1", s.step("positive", "RELU", "", s.x)) },
	"SELECT":               speller.selectV2,
	"SPLIT SPLIT_V UNPACK": speller.sliceEachPart,
	"STRIDED_SLICE":        speller.sliceThenDrop,
	"TRANSPOSE_CONV":       speller.activateAfter,
})

// squeezeToRows serves a file for LiteRT, which may come to run on a GPU. The batch stays open, since apps resize it.
func (s speller) squeezeToRows() {
	if len(s.y.Shape) == 2 && s.y.Shape[0] == s.x.Shape[0] && s.y.Shape[1] == graph.Channels(s.x) {
		s.finish("RESHAPE", s.x, graph.Indices(s.y, "shape", -1, s.y.Shape[1]))
	}
}

// liftScalars gives a computed scalar the dimensions of the output.
func (s speller) liftScalars() {
	for i, v := range s.op.Inputs {
		if rank := len(s.y.Shape); len(v.Shape) == 0 && !v.Const() && rank > 0 {
			s.SetInput(s.op, i, s.view(v, "scalar", slices.Repeat([]int{1}, rank)...))
		}
	}
}

// expandInFourAxes puts axes of size 1 after a constant's first, which is how the GPU holds any shorter shape.
func (s speller) expandInFourAxes() {
	rank := len(s.x.Shape)
	if !s.x.Const() || s.x.Quant == nil || s.x.Quant.BlockSize > 0 || rank == 0 || rank > 3 {
		return
	}
	shape := slices.Insert(slices.Clone(s.x.Shape), 1, slices.Repeat([]int{1}, 4-rank)...)
	stored := s.view(s.x, "stored", shape...)
	if stored.Quant = new(*s.x.Quant); stored.Quant.Axis > 0 {
		stored.Quant.Axis += 4 - rank
	}
	s.finishAsView(s.Add(s.shaped(s.y, "expanded", shape...), s.op.Kind, nil, stored))
}

func (s speller) addBiasAfter() {
	if b := bias(s.op); b != nil && !weights(s.op).Const() {
		product := s.Add(graph.Like(s.y, s.y, "product"), s.op.Kind, graph.Activated(s.op.Options, ""), s.x, weights(s.op), nil)
		s.Become(s.op, "ADD", graph.Activated(nil, graph.Activation(s.op)), product, b)
	}
}

func (s speller) gatherByList() {
	s.narrowIndices()
	indices, axis := s.op.Inputs[1], s.op.Int("axis")
	if axis < 0 {
		axis += len(s.x.Shape)
	}
	if indices.DType != ir.Int32 || len(indices.Shape) == 1 || s.op.Int("batch_dims") != 0 || axis < 0 || axis >= len(s.x.Shape) {
		return
	}
	shape := slices.Clone(s.x.Shape)
	shape[axis] = indices.Shape.Elements()
	s.finishAsView(s.Add(s.shaped(s.y, "gathered", shape...), s.op.Kind, s.op.Options, s.x, s.view(indices, "list", shape[axis])))
}

func (s speller) padInThreeAxes() {
	amounts, ones := graph.ConstantInts(s.op.Inputs[1]), slices.Repeat([]int{1}, max(3-len(s.x.Shape), 0))
	if len(ones) == 0 || len(amounts) != 2*len(s.x.Shape) {
		return
	}
	longer := graph.Indices(s.y, "amounts", append(make([]int, 2*len(ones)), amounts...)...)
	longer.Shape = ir.Shape{3, 2}
	inputs := append([]*ir.Value{s.view(s.x, "input", slices.Concat(ones, s.x.Shape)...), longer}, s.op.Inputs[2:]...)
	s.finishAsView(s.Add(s.shaped(s.y, "padded", slices.Concat(ones, s.y.Shape)...), s.op.Kind, s.op.Options, inputs...))
}

// sliceEachPart gives a SLICE to each part of a split that is read.
func (s speller) sliceEachPart() {
	rank, axes := len(s.x.Shape), []int{s.op.Int("axis")}
	if at, found := map[string]int{"SPLIT": 0, "SPLIT_V": 2}[s.op.Kind]; found {
		axes = graph.ConstantInts(s.op.Inputs[at])
	}
	if len(axes) != 1 || axes[0] < -rank || axes[0] >= rank {
		return
	}
	axis, begin := (axes[0]+rank)%rank, make([]int, rank)
	for _, y := range s.op.Outputs {
		part, size := speller{s.Editor, s.op, s.x, y}, slices.Clone(y.Shape)
		if len(size) < rank {
			size = slices.Insert(size, axis, 1)
		}
		if len(s.Uses[y]) > 0 {
			sliced := s.Add(part.shaped(y, "sliced", size...), "SLICE", nil, s.x, graph.Indices(y, "begin", begin...), graph.Indices(y, "size", size...))
			s.Add(y, "RESHAPE", nil, part.viewOperands(sliced)...)
		}
		begin[axis] += size[axis]
	}
	s.Drop(s.op)
}

// sliceThenDrop keeps each axis that a slice would drop at size 1, and reshapes.
func (s speller) sliceThenDrop() {
	dropped, begin, end := s.op.Int("shrink_axis_mask"), graph.ConstantInts(s.op.Inputs[1]), graph.ConstantInts(s.op.Inputs[2])
	if dropped == 0 || !slicesForwards(s.op) || s.op.Bool("offset") || len(begin) != len(s.x.Shape) || len(end) != len(begin) {
		return
	}
	shape := slices.Clone(s.y.Shape)
	for axis, size := range s.x.Shape {
		if dropped>>axis&1 == 0 {
			continue
		}
		if s.op.Int("begin_mask")>>axis&1 != 0 {
			begin[axis] = 0
		} else if begin[axis] < 0 {
			begin[axis] += size
		}
		end[axis], shape = begin[axis]+1, slices.Insert(shape, axis, 1)
	}
	options := s.options(ir.Options{"shrink_axis_mask": 0, "end_mask": s.op.Int("end_mask") &^ dropped})
	inputs := []*ir.Value{s.x, graph.Indices(s.y, "begin", begin...), graph.Indices(s.y, "end", end...), s.op.Inputs[3]}
	s.finishAsView(s.Add(s.shaped(s.y, "sliced", shape...), s.op.Kind, options, inputs...))
}

// activateAfter makes a fused clamp an op of its own. With the same scale on both sides, it gives the same integers.
func (s speller) activateAfter() {
	if activation := graph.Activation(s.op); slices.Contains(clamps, activation) {
		s.finish(activation, s.Add(graph.Like(s.y, s.y, "linear"), s.op.Kind, graph.Activated(s.op.Options, ""), s.op.Inputs...))
	}
}
