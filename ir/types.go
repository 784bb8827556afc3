package ir

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// DType is an element type. Its values are the type codes of the TFLite format.
type DType uint8

// The element types.
const (
	Float32 DType = iota
	Float16
	Int32
	Uint8
	Int64
	String
	Bool
	Int16
	Complex64
	Int8
	Float64
	Complex128
	Uint64
	Resource
	Variant
	Uint32
	Uint16
	Int4
	BFloat16
	Int2
	Uint4
	Float8E4M3
	Float8E5M2
)

var dtypes = [...]struct {
	name   string
	bits   int
	lo, hi int64
}{
	Float32:    {name: "float32", bits: 32},
	Float16:    {name: "float16", bits: 16},
	Int32:      {"int32", 32, -1 << 31, 1<<31 - 1},
	Uint8:      {"uint8", 8, 0, 255},
	Int64:      {"int64", 64, -1 << 63, 1<<63 - 1},
	String:     {name: "string"},
	Bool:       {name: "bool", bits: 8},
	Int16:      {"int16", 16, -1 << 15, 1<<15 - 1},
	Complex64:  {name: "complex64", bits: 64},
	Int8:       {"int8", 8, -128, 127},
	Float64:    {name: "float64", bits: 64},
	Complex128: {name: "complex128", bits: 128},
	Uint64:     {"uint64", 64, 0, 1<<63 - 1},
	Resource:   {name: "resource", bits: 32},
	Variant:    {name: "variant"},
	Uint32:     {"uint32", 32, 0, 1<<32 - 1},
	Uint16:     {"uint16", 16, 0, 1<<16 - 1},
	Int4:       {"int4", 4, -8, 7},
	BFloat16:   {name: "bfloat16", bits: 16},
	Int2:       {"int2", 2, -2, 1},
	Uint4:      {"uint4", 4, 0, 15},
	Float8E4M3: {name: "float8e4m3", bits: 8},
	Float8E5M2: {name: "float8e5m2", bits: 8},
}

// String gives the type's name, such as "int8".
func (d DType) String() string {
	if int(d) >= len(dtypes) {
		return fmt.Sprintf("type(%d)", uint8(d))
	}
	return dtypes[d].name
}

// MarshalText gives the type's name.
func (d DType) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText sets the type from its name.
func (d *DType) UnmarshalText(name []byte) error {
	for code, row := range dtypes {
		if row.name == string(name) {
			*d = DType(code)
			return nil
		}
	}
	return fmt.Errorf("unknown element type %q", name)
}

// Bits is the size of one element, or 0 where elements vary in size.
func (d DType) Bits() int { return dtypes[d].bits }

// Limits gives the least and greatest value of an integer type (at most that of an int64), and zeros for other types.
func (d DType) Limits() (lo, hi int64) { return dtypes[d].lo, dtypes[d].hi }

// Shape lists a tensor's dimensions, outermost first. A scalar has none.
type Shape []int

// Elements is the product of the dimensions.
func (s Shape) Elements() int {
	n := 1
	for _, size := range s {
		n *= size
	}
	return n
}

// String gives a form such as "[?,28,28]", with "?" for a negative size.
func (s Shape) String() string {
	sizes := make([]string, len(s))
	for i, size := range s {
		sizes[i] = strconv.Itoa(size)
		if size < 0 {
			sizes[i] = "?"
		}
	}
	return "[" + strings.Join(sizes, ",") + "]"
}

// Quant says what stored integers mean: real = scale * (stored - zero point).
type Quant struct {
	// Scales and ZeroPoints have one entry, or one for each index along Axis, or one for each block.
	Scales     []float32
	ZeroPoints []int64
	Axis       int
	// BlockSize, if positive, is how many consecutive elements share an entry.
	BlockSize int
	// WideScales says that a file stores the scales of blocks as float32, and not as the half floats that LiteRT reads.
	WideScales bool
}

// PerTensor returns parameters that serve a whole tensor.
func PerTensor(scale float32, zeroPoint int64) *Quant {
	return &Quant{Scales: []float32{scale}, ZeroPoints: []int64{zeroPoint}}
}

// Equal reports whether both give stored integers the same meaning. Either may be nil.
func (q *Quant) Equal(other *Quant) bool {
	if q == nil || other == nil {
		return q == other
	}
	return slices.Equal(q.Scales, other.Scales) && slices.Equal(q.ZeroPoints, other.ZeroPoints) &&
		q.BlockSize == other.BlockSize && (len(q.Scales) == 1 || q.Axis == other.Axis)
}

// Type is all that is known of a tensor but its contents.
type Type struct {
	DType DType
	// Shape is concrete: a dimension that may change has its default size.
	Shape Shape
	// Dynamic is nil, or Shape with -1 for each dimension that may change.
	Dynamic Shape
	// Unranked tells an unknown rank from a scalar.
	Unranked bool
	// Quant is nil unless the tensor is quantized.
	Quant *Quant
}

// Bytes is the size of a dense tensor of this type, or 0 where elements vary in size.
func (t Type) Bytes() int { return (t.Shape.Elements()*t.DType.Bits() + 7) / 8 }

// Scale is the scale of a tensor quantized as a whole, or 0 if it is not quantized.
func (t Type) Scale() float32 {
	if t.Quant == nil {
		return 0
	}
	return t.Quant.Scales[0]
}

// ZeroPoint is the zero point of a tensor quantized as a whole, or 0 if it is not quantized.
func (t Type) ZeroPoint() int32 {
	if t.Quant == nil {
		return 0
	}
	return int32(t.Quant.ZeroPoints[0])
}
