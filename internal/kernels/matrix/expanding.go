package matrix

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
)

// expandingForm is the form of a hybrid dense layer whose weights are in blocks, or share bytes. It rounds its input as
// hybrid layers do, and multiplies in float by weights that it expands a panel at a time. So it holds no copy of them.
type expandingForm struct {
	*floatForm
	scales []float32
	// run is how many weights share a scale.
	run int
}

func prepareExpanding(l *layer) (kernels.Eval, error) {
	float, panels, err := newFloatForm(l)
	if err != nil {
		return nil, err
	}
	f, q, asymmetric := &expandingForm{floatForm: float, run: l.depth}, l.weights.Quant, l.Bool("asymmetric_quantize_inputs")
	switch {
	case !slices.Contains([]ir.DType{ir.Int8, ir.Uint8, ir.Int4, ir.Int2}, l.weights.DType):
		return nil, l.Unsupported()
	case l.depth == 0:
		return nil, l.mismatch("an input that is not empty")
	case q == nil || q.BlockSize == 0:
		if f.scales, err = l.channelScales(); err != nil {
			return nil, err
		}
	case q.BlockSize%2 != 0 || l.depth%q.BlockSize != 0 || len(q.Scales) != l.weightsBatch/q.BlockSize:
		return nil, fmt.Errorf("weights of shape %v have %d scales for blocks of %d; want an even size that divides each row, "+
			"and a scale for each block", l.weights.Shape, len(q.Scales), q.BlockSize)
	default:
		f.scales, f.run, asymmetric = q.Scales, q.BlockSize, true
	}
	x, scratch := l.x, kernels.Scratch[float32](l, l.x.Shape.Elements())
	stored := kernels.Scratch[int8](l, l.depth)
	l.x = &ir.Tensor{Type: x.Type}
	multiply, err := newRunner(l, panels, f)
	return func() error {
		rounded := scratch()
		for start, values := 0, ir.View[float32](x.Data); start < len(rounded); start += l.depth {
			it := measure(values[start:][:l.depth], asymmetric)
			it.round(stored(), values[start:][:l.depth], rounded[start:])
			vec.Dequantize(rounded[start:][:l.depth], stored(), it.scale, int32(it.zero))
		}
		l.x.Data = asBytes(rounded)
		return multiply()
	}, err
}

func (f *expandingForm) Abilities() (dots, sums bool) { return false, false }

// nibbles holds the two 4-bit integers of each byte.
var nibbles = func() (table [256][2]float32) {
	for b := range table {
		table[b] = [2]float32{float32(int8(b<<4) >> 4), float32(int8(b) >> 4)}
	}
	return table
}()

func (f *expandingForm) ReadWeights(dst []float32, start int) {
	for bits, data := f.weights.DType.Bits(), f.weights.Data; len(dst) > 0; {
		scale, part := f.scales[start/f.run], dst[:min(len(dst), f.run-start%f.run)]
		if bits == 4 && start%2 == 0 && len(part)%2 == 0 {
			for i, b := range data[start/2:][:len(part)/2] {
				pair, to := &nibbles[b], (*[2]float32)(part[2*i:])
				to[0], to[1] = pair[0]*scale, pair[1]*scale
			}
		} else {
			for i := range part {
				at := (start + i) * bits
				part[i] = scale * float32(int8(data[at/8]<<(8-bits-at%8))>>(8-bits))
			}
		}
		dst, start = dst[len(part):], start+len(part)
	}
}
