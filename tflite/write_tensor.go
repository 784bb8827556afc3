package tflite

import (
	"math"
	"slices"

	"github.com/x448/float16"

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

// addBlockParameters returns the further tensors that a value needs if it is quantized in blocks:
// its scales, and its zero points unless all are 0.
func (w *writer) addBlockParameters(v *ir.Value) []*ir.Value {
	if v.Quant == nil || v.Quant.BlockSize == 0 {
		return nil
	}
	shape := slices.Clone(v.Shape)
	shape[len(shape)-1] /= v.Quant.BlockSize
	scales := &ir.Value{Name: v.Name + "/scales", Tensor: ir.NewTensor(shape, v.Quant.Scales)}
	if !v.Quant.WideScales {
		halves := make([]uint16, len(v.Quant.Scales))
		for i, scale := range v.Quant.Scales {
			halves[i] = float16.Fromfloat32(scale).Bits()
		}
		scales.DType, scales.Data = ir.Float16, ir.NewTensor(shape, halves).Data
	}
	w.blocks[v] = []*ir.Value{scales}
	if slices.ContainsFunc(v.Quant.ZeroPoints, func(zero int64) bool { return zero != 0 }) {
		zeros := ir.NewTensor(shape, convert[int32](v.Quant.ZeroPoints))
		w.blocks[v] = append(w.blocks[v], &ir.Value{Name: v.Name + "/zero_points", Tensor: zeros})
	}
	return w.blocks[v]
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
