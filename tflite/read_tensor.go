package tflite

import (
	"slices"
	"unsafe"

	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/ir"
)

func (r *reader) tensor(t table, siblings []table) *ir.Value {
	v := &ir.Value{Name: t.text(tensorName), Tensor: r.contents(t), State: t.flag(tensorIsVariable)}
	v.Unranked = len(v.Shape) == 0 && v.Data == nil && !t.flag(tensorHasRank)
	if dynamic := t.ints(tensorDynamicShape); len(dynamic) == len(v.Shape) && slices.Contains(dynamic, -1) {
		for i, size := range dynamic {
			if size != -1 { // Tools that edit a shape often forget its twin.
				dynamic[i] = v.Shape[i]
			}
		}
		v.Dynamic = dynamic
	}
	if sparsity := t.child(tensorSparsity); sparsity.present() {
		v.Sparsity = readSparsity(sparsity)
	}
	if r.err == nil {
		v.Quant = r.quantization(t.child(tensorQuantization), v.Type, siblings)
	}
	return v
}

// contents reads a tensor's element type, shape and data.
func (r *reader) contents(t table) ir.Tensor {
	tensor := ir.Tensor{Type: ir.Type{DType: ir.DType(scalar[uint8](t, tensorType, 0)), Shape: t.ints(tensorShape)}}
	switch buffer := t.int(tensorBuffer); {
	case tensor.DType > ir.Float8E5M2:
		r.fail("the element type %d is unknown; a newer qtool may know it", tensor.DType)
	case t.int(tensorExternal) != 0:
		r.fail("its data are in another file; export the model with its weights inside")
	case buffer != 0:
		tensor.Data = r.aligned(buffer, tensor.DType)
	}
	return tensor
}

// aligned returns a buffer, first moving it if it does not start where elements of the type may.
func (r *reader) aligned(buffer int, dtype ir.DType) []byte {
	data, alignment := pick(r.source, r.buffers, buffer, "buffer"), min(max(dtype.Bits()/8, 1), 8)
	if dtype == ir.String {
		alignment = 4
	}
	if dtype == ir.String || dtype == ir.Bool { // The verifier reads these, once for each tensor.
		r.spend(len(data))
	}
	if uintptr(unsafe.Pointer(unsafe.SliceData(data)))%uintptr(alignment) != 0 && r.spend(len(data)) {
		r.buffers[buffer] = append(ir.NewTensor(nil, make([]uint64, (len(data)+7)/8)).Data[:0], data...)
		return r.buffers[buffer]
	}
	return data
}

func (r *reader) quantization(t table, of ir.Type, siblings []table) *ir.Quant {
	switch scalar[uint8](t, quantDetails, 0) {
	case 0:
	case detailsBlockwise:
		return r.blockwise(t.child(quantDetails+1), siblings)
	default:
		r.fail("its quantization is custom or has several axes; want a scale per tensor, channel or block")
	}
	q := &ir.Quant{Scales: vector[float32](t, quantScales), ZeroPoints: vector[int64](t, quantZeroPoints), Axis: t.int(quantAxis)}
	// Converters leave meaningless parameters on floats, and a scale of 0 on indices.
	lo, hi := of.DType.Limits()
	if len(q.Scales) == 0 || lo == hi || of.DType.Bits() > 16 && slices.Equal(q.Scales, []float32{0}) {
		return nil
	}
	if len(q.ZeroPoints) == 1 {
		q.ZeroPoints = slices.Repeat(q.ZeroPoints, len(q.Scales))
	}
	if len(of.Shape) <= 1 || len(q.Scales) == 1 && q.Axis >= len(of.Shape) {
		q.Axis = 0 // Some converters give a bias the axis of its weights.
	}
	return q
}

func (r *reader) blockwise(t table, siblings []table) *ir.Quant {
	parameters := func(slot int, want ...ir.DType) ir.Tensor {
		tensor := r.contents(pick(r.source, siblings, t.int(slot), "tensor"))
		if r.spend(4 * len(tensor.Data)); !slices.Contains(want, tensor.DType) {
			r.fail("its blocks have parameters of type %s; want one of %v", tensor.DType, want)
		}
		if r.err != nil {
			return ir.Tensor{}
		}
		return tensor
	}
	scales, symmetric := parameters(blockScales, ir.Float16, ir.Float32), t.int(blockZeroPoints) == -1
	key := [...]any{memory.RegionOf(scales.Data), scales.DType, t.int(blockSize)}
	q := r.blocks[key]
	if q == nil || !symmetric {
		q = &ir.Quant{Scales: slices.Clone(scales.Floats()), BlockSize: t.int(blockSize), WideScales: scales.DType == ir.Float32}
	}
	if symmetric {
		if len(r.zeros) < len(q.Scales) {
			r.zeros = make([]int64, len(q.Scales))
		}
		q.ZeroPoints, r.blocks[key] = r.zeros[:len(q.Scales):len(q.Scales)], q
	} else {
		q.ZeroPoints = convert[int64](parameters(blockZeroPoints, ir.Int32).Ints())
	}
	if shape := t.ints(blockShape); q.BlockSize <= 0 || shape != nil {
		r.fail("its blocks have the size %d and the shape %v; want a positive size alone", q.BlockSize, shape)
	}
	return q
}

func readSparsity(t table) *ir.Sparsity {
	s := &ir.Sparsity{TraversalOrder: t.ints(sparseOrder), BlockMap: t.ints(sparseBlockMap)}
	for _, level := range t.children(sparseLevels) {
		if level.flag(levelCompressed) {
			s.Levels = append(s.Levels, ir.SparseLevel{Segments: level.indices(levelSegments), Indices: level.indices(levelIndices)})
		} else {
			s.Levels = append(s.Levels, ir.SparseLevel{DenseSize: level.int(levelDenseSize)})
		}
	}
	return s
}

func (t table) indices(slot int) []int {
	switch list := t.child(slot + 1); scalar[uint8](t, slot, 0) {
	case indexUint8:
		return convert[int](vector[uint8](list, 0))
	case indexUint16:
		return convert[int](vector[uint16](list, 0))
	default:
		return list.ints(0)
	}
}
