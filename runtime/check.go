package runtime

import (
	"cmp"
	"fmt"

	"github.com/qtool-dev/qtool/ir"
)

// sizeOf is t.Bytes for a shape that nothing has checked. Kernels loop over the dimensions of an empty tensor too,
// so a zero does not excuse the others.
func sizeOf(t ir.Type, limit int) (int, error) {
	bits := float64(cmp.Or(t.DType.Bits(), 32))
	for _, size := range t.Shape {
		if size < 0 {
			return 0, fmt.Errorf("has a negative size in its shape %v", []int(t.Shape))
		}
		bits *= float64(max(size, 1))
	}
	if bits/8 > float64(limit) {
		return 0, tooLarge(t, limit)
	}
	return t.Bytes(), checkScales(t)
}

func tooLarge(t ir.Type, limit int) error {
	return fmt.Errorf("is %s%v, over the limit of %d bytes for a tensor; raise it with --max-tensor-bytes", t.DType, t.Shape, limit)
}

// checkScales checks a type whose shape may not be the declared one.
func checkScales(t ir.Type) error {
	switch q := t.Quant; {
	case q == nil:
	case q.BlockSize > 0 && t.Shape.Elements() == q.BlockSize*len(q.Scales):
	case q.BlockSize == 0 && (len(q.Scales) == 1 || q.Axis < len(t.Shape) && t.Shape[q.Axis] == len(q.Scales)):
	default:
		return fmt.Errorf("has shape %v, which its %d scales do not fit", t.Shape, len(q.Scales))
	}
	return nil
}

// placeIn says which input, output or the like an error is about. v may be nil.
func placeIn(err error, kind string, i int, v *ir.Value) error {
	if v == nil || v.Name == "" {
		return fmt.Errorf("%s %d %w", kind, i, err)
	}
	return fmt.Errorf("%s %d (%q) %w", kind, i, v.Name, err)
}

// checkContents checks a tensor that came from the caller.
func checkContents(t ir.Tensor) error {
	size, err := sizeOf(t.Type, 1<<56)
	switch {
	case err != nil:
		return err
	case t.DType == ir.String && len(t.Strings()) != t.Shape.Elements():
		return fmt.Errorf("holds %d strings; its shape %v needs %d", len(t.Strings()), t.Shape, t.Shape.Elements())
	case t.DType != ir.String && len(t.Data) != size:
		return fmt.Errorf("holds %d bytes; %s%v needs %d", len(t.Data), t.DType, t.Shape, size)
	}
	return nil
}
