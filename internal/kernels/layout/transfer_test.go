package layout

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/qtool-dev/qtool/ir"
)

func allocate(dtype ir.DType, shape ...int) *ir.Tensor {
	t := &ir.Tensor{Type: ir.Type{DType: dtype, Shape: shape}}
	t.Data = make([]byte, t.Bytes())
	return t
}

// element returns the bytes of the view's i-th element in row-major order.
func (v view) element(i int) []byte {
	at := v.offset
	for axis := len(v.shape) - 1; axis >= 0; axis-- {
		at += i % v.shape[axis] * v.strides[axis]
		i /= v.shape[axis]
	}
	return v.tensor.Data[at*elementSize(v.tensor):][:elementSize(v.tensor)]
}

func TestTransferEqualsCopyingElementByElement(t *testing.T) {
	noise := rand.NewChaCha8([32]byte{})
	random := rand.New(noise)
	for range 2000 {
		shape := make(ir.Shape, random.IntN(5))
		for axis := range shape {
			shape[axis] = 1 + random.IntN([]int{1, 4, 9, 150}[random.IntN(4)])
		}
		if shape.Elements() > 20000 {
			continue
		}
		in := allocate([]ir.DType{ir.Int8, ir.Int16, ir.Float32, ir.Int64, ir.Complex128}[random.IntN(5)], shape...)
		_, _ = noise.Read(in.Data)
		src := whole(in)
		if random.IntN(2) == 0 {
			src = src.permute(random.Perm(len(shape))...)
		}
		start, outer := make([]int, len(shape)), make(ir.Shape, len(shape))
		for axis, size := range src.shape {
			switch random.IntN(8) {
			case 0:
				src = src.slice(axis, size-1, size, -1)
			case 1:
				src = src.slice(axis, 1, size/2, 2)
			case 2:
				src = src.slice(axis, 0, 3, 0)
			case 3:
				start[axis] = 1
			}
			outer[axis] = src.shape[axis] + 2*start[axis]
		}
		got, want := allocate(in.DType, outer...), allocate(in.DType, outer...)
		newTransfer(whole(got).window(start, src.shape), src).do()
		for i := range src.shape.Elements() {
			copy(whole(want).window(start, src.shape).element(i), src.element(i))
		}
		if !bytes.Equal(got.Data, want.Data) {
			t.Fatalf("%s view of shape %v and strides %v, into %v at %v: wrong bytes", in.DType, src.shape, src.strides, outer, start)
		}
	}
}

func BenchmarkTranspose(b *testing.B) {
	for _, dtype := range []ir.DType{ir.Float32, ir.Int8} {
		for _, shape := range []ir.Shape{{99, 64}, {512, 512}, {3, 224 * 224}, {224 * 224, 3}, {56 * 56, 64}} {
			b.Run(fmt.Sprint(dtype, shape), func(b *testing.B) {
				out := allocate(dtype, shape...)
				eval := extract(out, whole(allocate(dtype, shape...)).permute(1, 0))
				b.SetBytes(int64(len(out.Data)))
				for b.Loop() {
					_ = eval()
				}
			})
		}
	}
}
