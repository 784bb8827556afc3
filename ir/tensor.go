package ir

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// Tensor is a type with its contents: row-major, little-endian, and packed as in a .tflite file.
type Tensor struct {
	Type
	Data []byte
}

// Clone returns a tensor that shares neither shape nor data with t.
func (t Tensor) Clone() Tensor {
	t.Shape, t.Data = slices.Clone(t.Shape), slices.Clone(t.Data)
	return t
}

// Element is a Go type that tensor data can be viewed as.
type Element interface {
	float32 | float64 | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | bool | complex64 | complex128
}

// View returns data as elements of type T, without a copy.
func View[T Element](data []byte) []T {
	var element T
	if len(data) < int(unsafe.Sizeof(element)) {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}

// NewTensor returns a tensor whose data are the elements themselves, without a copy.
func NewTensor[T Element](shape Shape, elements []T) Tensor {
	t := Tensor{Type: Type{DType: dtypeOf[T](), Shape: shape}, Data: []byte{}}
	if len(elements) > 0 {
		t.Data = unsafe.Slice((*byte)(unsafe.Pointer(&elements[0])), len(elements)*int(unsafe.Sizeof(elements[0])))
	}
	return t
}

var dtypeOfZero = map[any]DType{
	float32(0): Float32, float64(0): Float64, false: Bool, complex64(0): Complex64, complex128(0): Complex128,
	int8(0): Int8, int16(0): Int16, int32(0): Int32, int64(0): Int64,
	uint8(0): Uint8, uint16(0): Uint16, uint32(0): Uint32, uint64(0): Uint64,
}

func dtypeOf[T Element]() DType {
	var zero T
	return dtypeOfZero[zero]
}

// NewStrings returns a tensor of strings.
func NewStrings(shape Shape, texts []string) Tensor {
	data := binary.LittleEndian.AppendUint32(nil, uint32(len(texts)))
	offset := 4 * (len(texts) + 2)
	for _, text := range texts {
		data = binary.LittleEndian.AppendUint32(data, uint32(offset))
		offset += len(text)
	}
	data = binary.LittleEndian.AppendUint32(data, uint32(offset))
	for _, text := range texts {
		data = append(data, text...)
	}
	return Tensor{Type: Type{DType: String, Shape: shape}, Data: data}
}

// Strings returns the elements of a string tensor. If the data are malformed, it returns those before the fault.
func (t Tensor) Strings() []string {
	header := View[uint32](t.Data)
	if len(header) < 2 || int(header[0]) > len(header)-2 {
		return nil
	}
	texts := make([]string, 0, header[0])
	for i := range header[0] {
		start, end := header[i+1], header[i+2]
		if start > end || int(end) > len(t.Data) {
			break
		}
		texts = append(texts, string(t.Data[start:end]))
	}
	return texts
}
