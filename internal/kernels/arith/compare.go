package arith

import (
	"cmp"
	"fmt"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/kernels/fixed"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// relation is the set of outcomes for which a comparison is true.
type relation uint8

const (
	less relation = 1 << iota
	equal
	greater
	unordered
)

func holds[T cmp.Ordered](r relation, a, b T) bool {
	switch {
	case a < b:
		return r&less != 0
	case a == b:
		return r&equal != 0
	case a > b:
		return r&greater != 0
	}
	return r&unordered != 0
}

func comparison(r relation) kernels.Prepare {
	byType := forms{
		ir.Float32: comparing[float32](r), ir.Int32: comparing[int32](r), ir.Int64: comparing[int64](r),
		ir.Int8:  either(comparing[int8](r), comparingScaled[int8](r)),
		ir.Uint8: either(comparing[uint8](r), comparingScaled[uint8](r)),
		ir.Int16: comparing[int16](r), // LiteRT orders int16 by the stored values,
		ir.Bool:  comparing[uint8](r), ir.String: comparingStrings(r),
	}
	if (r&less == 0) == (r&greater == 0) { // but rescales them to test equality.
		byType[ir.Int16] = either(comparing[int16](r), comparingScaled[int16](r))
	}
	return func(n *kernels.Node) (kernels.Eval, error) {
		if n.In[0].DType != n.In[1].DType || n.Out[0].DType != ir.Bool {
			return nil, n.Unsupported()
		}
		return byType.prepare(n)
	}
}

func comparing[T vec.Number](r relation) kernels.Prepare {
	return binary(func(a, b T) bool { return holds(r, a, b) })
}

// comparingScaled compares real values in steps of 1/256.
func comparingScaled[T vec.Stored](r relation) kernels.Prepare {
	return scaled(2, func(n *kernels.Node) (kernels.Eval, error) {
		a, b := n.In[0], n.In[1]
		if scale := max(a.Scale(), b.Scale()); scale >= 1 {
			return nil, aborts("an input scale", float64(scale), 1)
		}
		scaleA, scaleB := fixed.NewMultiplier(float64(a.Scale())), fixed.NewMultiplier(float64(b.Scale()))
		zeroA, zeroB := a.ZeroPoint(), b.ZeroPoint()
		return binary(func(a, b T) bool {
			return holds(r, scaleA.Apply((int32(a)-zeroA)<<8), scaleB.Apply((int32(b)-zeroB)<<8))
		})(n)
	})
}

func comparingStrings(r relation) kernels.Prepare {
	return func(n *kernels.Node) (kernels.Eval, error) {
		const length = 64
		plan, err := newBroadcast(n, length)
		var sources [2]source[string]
		for i := range sources {
			sources[i].buffer = make([]string, length)
		}
		return func() error {
			for i := range sources {
				sources[i].data = n.In[i].Strings()
				if found, want := len(sources[i].data), n.In[i].Shape.Elements(); found != want {
					return fmt.Errorf("operand %d holds %d strings; want %d", i, found, want)
				}
			}
			walk(plan, out[bool](n), sources[0], sources[1], func(dst []bool, a, b []string) {
				for i := range dst {
					dst[i] = holds(r, a[i], b[i])
				}
			})
			sources[0].data, sources[1].data = nil, nil // The copies need not outlast the run.
			return nil
		}, err
	}
}

// logical is an op on two booleans. It reads them as bytes, since a file may hold any byte for true.
func logical(f func(a, b bool) bool) kernels.Prepare {
	return forms{ir.Bool: binary(func(a, b uint8) bool { return f(a != 0, b != 0) })}.uniform(2)
}
