package tflite

import (
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

func (w *writer) tensor(v *ir.Value) offset {
	f := fields{
		tensorShape:      w.ints(v.Shape),
		tensorType:       uint8(v.DType),
		tensorBuffer:     w.buffer(v.Data),
		tensorName:       w.CreateSharedString(v.Name),
		tensorIsVariable: v.State,
		tensorHasRank:    len(v.Shape) == 0 && !v.Unranked, // Only a scalar needs to say so.
	}
	if v.Dynamic != nil {
		f[tensorDynamicShape] = w.ints(v.Dynamic)
	}
	if v.Quant != nil {
		f[tensorQuantization] = w.quantization(v)
	}
	if s := v.Sparsity; s != nil {
		f[tensorSparsity] = w.table(fields{
			sparseOrder:    w.ints(s.TraversalOrder),
			sparseBlockMap: w.ints(s.BlockMap),
			sparseLevels:   tablesOf(w.builder, s.Levels, w.sparseLevel),
		})
	}
	return w.table(lean(f))
}

func (w *writer) quantization(v *ir.Value) offset {
	q := v.Quant
	if q.BlockSize == 0 {
		return w.sharedTable(lean(fields{
			quantScales: list(w.builder, q.Scales), quantZeroPoints: list(w.builder, q.ZeroPoints), quantAxis: int32(q.Axis),
		}))
	}
	details := fields{blockZeroPoints: int32(-1), blockSize: int32(q.BlockSize)}
	for i, parameters := range w.blocks[v] {
		details[blockScales+i] = int32(w.indices[parameters])
	}
	return w.table(fields{quantDetails: uint8(detailsBlockwise), quantDetails + 1: w.table(details)})
}

// withBlockParameters adds the further tensors that values need if they are quantized in blocks: their scales, and their
// zero points unless all are 0.
func (w *writer) withBlockParameters(values []*ir.Value) []*ir.Value {
	made := map[*ir.Quant][]ir.Tensor{}
	for _, v := range values {
		if v.Quant == nil || v.Quant.BlockSize == 0 {
			continue
		}
		if made[v.Quant] == nil {
			made[v.Quant] = blockParameters(v.Quant)
		}
		for i, t := range made[v.Quant] {
			t.Shape = slices.Clone(v.Shape)
			t.Shape[len(t.Shape)-1] /= v.Quant.BlockSize
			w.blocks[v] = append(w.blocks[v], &ir.Value{Name: v.Name + []string{"/scales", "/zero_points"}[i], Tensor: t})
		}
		values = append(values, w.blocks[v]...)
	}
	return values
}

func blockParameters(q *ir.Quant) []ir.Tensor {
	scales := ir.NewTensor(nil, q.Scales)
	if !q.WideScales {
		scales = ir.NewTensor(nil, lists.Map(q.Scales, func(scale float32) uint16 { return float16.Fromfloat32(scale).Bits() }))
		scales.DType = ir.Float16
	}
	if slices.ContainsFunc(q.ZeroPoints, func(zero int64) bool { return zero != 0 }) {
		return []ir.Tensor{scales, ir.NewTensor(nil, convert[int32](q.ZeroPoints))}
	}
	return []ir.Tensor{scales}
}

func (w *writer) sparseLevel(level ir.SparseLevel) offset {
	if level.Segments == nil {
		return w.table(fields{levelDenseSize: int32(level.DenseSize)})
	}
	f := fields{levelCompressed: true}
	f[levelSegments], f[levelSegments+1] = w.sparseIndices(level.Segments)
	f[levelIndices], f[levelIndices+1] = w.sparseIndices(level.Indices)
	return w.table(f)
}

// sparseIndices stores a list in the narrowest type that holds it.
func (w *writer) sparseIndices(indices []int) (tag uint8, at offset) {
	switch largest := slices.Max(append([]int{0}, indices...)); {
	case largest <= math.MaxUint8:
		tag, at = indexUint8, list(w.builder, convert[uint8](indices))
	case largest <= math.MaxUint16:
		tag, at = indexUint16, list(w.builder, convert[uint16](indices))
	default:
		tag, at = indexInt32, w.ints(indices)
	}
	return tag, w.table(fields{0: at})
}
