package arith

import (
	"math"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// A cast goes by way of int64 from the integers and booleans, and by way of float64 from the others.
// It takes stored values as they are, whatever their scale. A complex number gives its real part.

// reader widens len(dst) elements of data, from start on. A writer stores them.
type (
	reader[Via int64 | float64] func(dst []Via, data []byte, start int)
	writer[Via int64 | float64] func(data []byte, start int, x []Via)
)

type castable interface {
	word | uint64 | float32 | float64
}

var integerReaders = map[ir.DType]reader[int64]{
	ir.Int8: read(convert[int64, int8]), ir.Int16: read(convert[int64, int16]), ir.Int32: read(convert[int64, int32]),
	ir.Uint8: read(convert[int64, uint8]), ir.Uint16: read(convert[int64, uint16]), ir.Uint32: read(convert[int64, uint32]),
	ir.Int64: read(convert[int64, int64]), ir.Bool: read(func(x uint8) int64 { return int64(min(x, 1)) }),
	ir.Int2: unpack(ir.Int2), ir.Int4: unpack(ir.Int4), ir.Uint4: unpack(ir.Uint4),
}

var floatReaders = map[ir.DType]reader[float64]{
	ir.Float32:   read(convert[float64, float32]),
	ir.Float64:   read(convert[float64, float64]),
	ir.Float16:   read(func(x uint16) float64 { return float64(float16.Frombits(x).Float32()) }),
	ir.BFloat16:  read(func(x uint16) float64 { return float64(math.Float32frombits(uint32(x) << 16)) }),
	ir.Complex64: read(func(x complex64) float64 { return float64(real(x)) }),
}

var (
	integerWriters = writers(func(x int64, _ ir.DType) int64 { return x })
	floatWriters   = writers(convertFloat[int64])
)

// writers lists the ways to store a Via, given how it becomes an integer of some type.
func writers[Via int64 | float64](integer func(Via, ir.DType) int64) map[ir.DType]writer[Via] {
	return map[ir.DType]writer[Via]{
		ir.Int8:      write(func(x Via) int8 { return int8(integer(x, ir.Int8)) }),
		ir.Int16:     write(func(x Via) int16 { return int16(integer(x, ir.Int16)) }),
		ir.Int32:     write(func(x Via) int32 { return int32(integer(x, ir.Int32)) }),
		ir.Int64:     write(func(x Via) int64 { return integer(x, ir.Int64) }),
		ir.Uint8:     write(func(x Via) uint8 { return uint8(integer(x, ir.Uint8)) }),
		ir.Uint16:    write(func(x Via) uint16 { return uint16(integer(x, ir.Uint16)) }),
		ir.Uint32:    write(func(x Via) uint32 { return uint32(integer(x, ir.Uint32)) }),
		ir.Bool:      write(func(x Via) bool { return x != 0 }),
		ir.Float32:   write(convert[float32, Via]),
		ir.Float64:   write(convert[float64, Via]),
		ir.Float16:   write(func(x Via) uint16 { return float16.Fromfloat32(float32(x)).Bits() }),
		ir.BFloat16:  write(func(x Via) uint16 { return toBFloat16(float32(x)) }),
		ir.Complex64: write(func(x Via) complex64 { return complex(float32(x), 0) }),
	}
}

func cast(n *kernels.Node) (kernels.Eval, error) {
	from, to := n.In[0].DType, n.Out[0].DType
	switch {
	case from == to && floatWriters[to] != nil:
		return mapping(func(dst, x []byte) { copy(dst, x) })(n)
	case integerReaders[from] != nil && integerWriters[to] != nil:
		return relay(n, integerReaders[from], integerWriters[to]), nil
	case floatReaders[from] != nil && floatWriters[to] != nil:
		return relay(n, floatReaders[from], floatWriters[to]), nil
	}
	return nil, n.Unsupported()
}

func relay[Via int64 | float64](n *kernels.Node, read reader[Via], write writer[Via]) kernels.Eval {
	n.Out[0].Shape = n.In[0].Shape
	length, scratch := n.In[0].Shape.Elements(), kernels.Scratch[Via](n, blockBytes/sizeOf[Via]())
	return func() error {
		buffer := scratch()
		for start := 0; start < length; start += len(buffer) {
			block := buffer[:min(len(buffer), length-start)]
			read(block, n.In[0].Data, start)
			write(n.Out[0].Data, start, block)
		}
		return nil
	}
}

func read[Via int64 | float64, T ir.Element](f func(T) Via) reader[Via] {
	return func(dst []Via, data []byte, start int) {
		for i, x := range ir.View[T](data)[start:][:len(dst)] {
			dst[i] = f(x)
		}
	}
}

func write[Via int64 | float64, T ir.Element](f func(Via) T) writer[Via] {
	return func(data []byte, start int, x []Via) {
		dst := ir.View[T](data)[start:]
		for i, x := range x {
			dst[i] = f(x)
		}
	}
}

// unpack reads a type that is smaller than a byte. Only weights have one, so it may allocate.
func unpack(t ir.DType) reader[int64] {
	return func(dst []int64, data []byte, start int) {
		block := ir.Tensor{Type: ir.Type{DType: t, Shape: ir.Shape{len(dst)}}, Data: data[start*t.Bits()/8:]}
		for i, x := range block.Ints() {
			dst[i] = int64(x)
		}
	}
}

func convert[To, From castable](x From) To { return To(x) }

// convertFloat returns x as a T, which stands for t. To become an integer it is truncated and saturated,
// and NaN gives the greatest.
func convertFloat[T vec.Number](x float64, t ir.DType) T {
	switch lo, hi := t.Limits(); {
	case t == ir.Float32 || x > float64(lo) && x < float64(hi):
		return T(x)
	case x < 0 || x == float64(lo):
		return T(lo)
	default:
		return T(hi)
	}
}

// toBFloat16 rounds to nearest, with ties to even.
func toBFloat16(x float32) uint16 {
	bits := math.Float32bits(x)
	if math.IsNaN(float64(x)) {
		return uint16(bits>>16) | 1<<6
	}
	return uint16((bits + 1<<15 - 1 + bits>>16&1) >> 16)
}
