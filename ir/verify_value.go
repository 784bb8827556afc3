package ir

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/hadamard"
)

// These bounds keep every product of dimensions, even in bits, inside an int.
const (
	maxRank     = 32
	maxElements = 1 << 40
)

const maxHalf = 65504

// verifyValue checks a value by itself. Its errors continue a sentence that begins with the value.
func verifyValue(v *Value) error {
	if err := verifyType(v.Type); err != nil {
		return err
	}
	if v.Origin != nil {
		for _, n := range []int{len(v.Origin.Scale), len(v.Origin.Shift)} {
			if n > 0 && (len(v.Shape) == 0 || n != v.Shape[len(v.Shape)-1]) {
				return fmt.Errorf("has the shape %v but an origin with %d channels", v.Shape, n)
			}
		}
		if n := v.Origin.Turned; n != 0 && (!hadamard.Fast(n) || len(v.Shape) == 0 || v.Shape[len(v.Shape)-1]%n != 0) {
			return fmt.Errorf("has the shape %v but an origin that turns runs of %d", v.Shape, n)
		}
	}
	switch {
	case v.Const() && v.State:
		return errors.New("is a state tensor with data; state starts at zero")
	case v.Const():
		return verifyData(v)
	case v.Sparsity != nil:
		return errors.New("is sparse but no constant")
	}
	return nil
}

func verifyType(t Type) error {
	if int(t.DType) >= len(dtypes) {
		return fmt.Errorf("has the unknown element type %d", t.DType)
	}
	if len(t.Shape) > maxRank {
		return fmt.Errorf("has %d dimensions; the limit is %d", len(t.Shape), maxRank)
	}
	elements := 1
	for _, size := range t.Shape {
		if size < 0 || size > math.MaxInt32 || size > maxElements/elements {
			return fmt.Errorf("has the shape %v; want sizes from 0 on, and at most 2^40 elements", []int(t.Shape))
		}
		elements *= max(size, 1)
	}
	if t.Dynamic != nil && !slices.EqualFunc(t.Dynamic, t.Shape, func(may, is int) bool { return may == -1 || may == is }) {
		return fmt.Errorf("has the shape %v, which does not fit its dynamic shape %v", t.Shape, t.Dynamic)
	}
	if t.Quant == nil {
		return nil
	}
	return verifyQuant(t)
}

func verifyQuant(t Type) error {
	q, want := t.Quant, 1
	lo, hi := t.DType.Limits()
	switch {
	case lo == hi:
		return fmt.Errorf("is %s but has a scale", t.DType)
	case q.Axis < 0 || q.Axis >= max(len(t.Shape), 1):
		return fmt.Errorf("has the shape %v but scales along axis %d", t.Shape, q.Axis)
	case q.BlockSize < 0 || q.BlockSize > 0 && (len(t.Shape) == 0 || t.Shape[len(t.Shape)-1]%q.BlockSize != 0):
		return fmt.Errorf("has the shape %v, whose last axis does not divide into blocks of %d", t.Shape, q.BlockSize)
	case q.BlockSize > 0:
		want = t.Shape.Elements() / q.BlockSize
	case len(q.Scales) > 1 && len(t.Shape) > 0:
		want = t.Shape[q.Axis]
	}
	if want == 0 || len(q.Scales) != want || len(q.ZeroPoints) != want {
		return fmt.Errorf("has %d scales and %d zero points; its shape %v wants %d of each", len(q.Scales), len(q.ZeroPoints), t.Shape, want)
	}
	for i, scale := range q.Scales {
		if size := math.Abs(float64(scale)); !(size <= math.MaxFloat32) || scale < 0 && q.BlockSize == 0 {
			return fmt.Errorf("has the scale %v; want a finite one that is not negative", scale)
		}
		if q.BlockSize > 0 && !q.WideScales && max(scale, -scale) > maxHalf {
			return fmt.Errorf("has the scale %v for a block; want one that a half float holds", scale)
		}
		if zero := q.ZeroPoints[i]; zero < lo || zero > hi {
			return fmt.Errorf("has the zero point %d, which is no %s", zero, t.DType)
		}
	}
	return nil
}

func verifyData(v *Value) error {
	stored := v.Type
	if v.Sparsity != nil {
		count, err := v.Sparsity.count(v.Shape)
		if err != nil {
			return fmt.Errorf("is sparse, but %w", err)
		}
		stored.Shape = Shape{count}
	}
	switch {
	case v.DType == String && len(v.Strings()) != v.Shape.Elements():
		return fmt.Errorf("holds %d readable strings; its shape %v wants %d", len(v.Strings()), v.Shape, v.Shape.Elements())
	case v.DType.Bits() > 0 && len(v.Data) != stored.Bytes():
		return fmt.Errorf("holds %d bytes; %s%v wants %d", len(v.Data), v.DType, stored.Shape, stored.Bytes())
	case v.DType == Variant && len(v.Data) == 0 && v.Shape.Elements() > 0:
		return errors.New("holds no bytes")
	case v.DType == Bool && slices.ContainsFunc(v.Data, func(b byte) bool { return b > 1 }):
		return errors.New("holds a boolean that is neither 0 nor 1")
	}
	return nil
}
