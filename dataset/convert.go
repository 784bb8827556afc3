package dataset

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// convert changes the type of real values. It refuses to round or wrap what becomes an integer.
func convert(t ir.Tensor, to ir.DType) (ir.Tensor, error) {
	switch {
	case t.DType == to:
		return t, nil
	case to == ir.Float32:
		return ir.NewTensor(t.Shape, t.Floats()), nil
	case to == ir.Float64:
		return ir.NewTensor(t.Shape, doubles(t)), nil
	case to == ir.Float16:
		halves := ir.NewTensor(t.Shape, lists.Map(t.Floats(), func(x float32) uint16 { return float16.Fromfloat32(x).Bits() }))
		halves.DType = to
		return halves, nil
	}
	lo, hi := to.Limits()
	if to == ir.Bool {
		hi = 1
	}
	const chunk = 1 << 12 // elements; the wide copies below would dwarf a large sample
	data, width := make([]byte, 0, t.Shape.Elements()*to.Bits()/8+8), to.Bits()/8
	for stored := range slices.Chunk(t.Data, chunk*t.DType.Bits()/8) {
		part := ir.Tensor{Type: t.Type, Data: stored}
		ints := part.Ints()
		for i, x := range doubles(part) {
			if n := int64(ints[i]); float64(n) != x || n < lo || n > hi {
				return t, fmt.Errorf("element %d is %v, but %s holds whole numbers from %d to %d; check the preprocessing", len(data)/width, x, to, lo, hi)
			}
			if t.DType == ir.Float64 && math.Abs(x) >= 1<<53 {
				return t, fmt.Errorf("element %d is about %v, which has lost digits as a float64; store it as an integer", len(data)/width, x)
			}
			data = binary.LittleEndian.AppendUint64(data, uint64(ints[i]))[:len(data)+width]
		}
	}
	return ir.Tensor{Type: ir.Type{DType: to, Shape: t.Shape}, Data: data}, nil
}

func doubles(t ir.Tensor) []float64 {
	switch t.DType {
	case ir.Float64:
		return ir.View[float64](t.Data)
	case ir.Float32, ir.Float16:
		return lists.Map(t.Floats(), func(x float32) float64 { return float64(x) })
	case ir.Uint64:
		return lists.Map(ir.View[uint64](t.Data), func(x uint64) float64 { return float64(x) })
	default:
		return lists.Map(t.Ints(), func(x int) float64 { return float64(x) })
	}
}

func checkFinite(t ir.Tensor) error {
	switch t.DType {
	case ir.Float32:
		if _, _, nonFinite := vec.FiniteRange(t.Floats()); nonFinite == 0 {
			return nil
		}
	case ir.Complex64:
		t.DType = ir.Float32
	case ir.Complex128:
		t.DType = ir.Float64
	case ir.Float16, ir.Float64:
	default:
		return nil
	}
	for i, x := range doubles(t) {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("element %d is %v, but samples must be finite; remove the sample or mend its preprocessing", i, x)
		}
	}
	return nil
}
