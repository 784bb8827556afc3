package decoder

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/x448/float16"

	"github.com/qtool-dev/qtool/internal/inputfile"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/fit/solve"
	"github.com/qtool-dev/qtool/quantize/internal/grid"
)

// fitting is what rounding knows of a matrix's input. With the zero value it rounds to nearest.
type fitting struct {
	factor solve.Factor
	// energies holds that of each input, in its basis.
	energies []float32
}

// round gives a matrix in a format, a band of rows at a time. If it is on a grid, exact holds the scales.
func (q *quantizer) round(ctx context.Context, m *Matrix, format Format, fit fitting, exact []float32) (ir.Tensor, error) {
	const band = 192
	run := cmp.Or(format.Block, m.Depth)
	runs := m.Depth / run
	if len(q.zeros) < m.Rows*runs {
		q.zeros = make([]int64, m.Rows*runs)
	}
	quantOf := func(scales []float32) *ir.Quant {
		return &ir.Quant{Scales: scales, ZeroPoints: q.zeros[:len(scales):len(scales)], BlockSize: format.Block}
	}
	t := ir.Tensor{Type: ir.Type{DType: format.DType, Shape: ir.Shape{m.Rows, m.Depth}, Quant: quantOf(make([]float32, m.Rows*runs))}}
	t.Data = make([]byte, t.Bytes())
	solve.Parallel(q.threads, (m.Rows+band-1)/band, func(i int) {
		if ctx.Err() != nil {
			return
		}
		first, count := i*band, min(band, m.Rows-i*band)
		rows, scales := slices.Clone(m.weights[first*m.Depth:][:count*m.Depth]), t.Quant.Scales[first*runs:][:count*runs]
		m.apply(rows, m.scales)
		for k := range scales {
			switch {
			case exact != nil:
				scales[k] = exact[first*runs+k]
			case fit.energies != nil:
				scales[k] = format.Scale(rows[k*run:][:run], fit.energies[k%runs*run:])
			default:
				scales[k] = format.Scale(rows[k*run:][:run], nil)
			}
			scales[k] = max(scales[k], grid.LeastHalf)
		}
		p := solve.Problem{Width: count, Weights: lists.Transposed(rows, count), Scales: lists.Transposed(scales, count)}
		p.Least, p.Most = format.Bounds()
		p.Round(0, m.Depth, fit.factor, 1)
		stored := ir.Quantize(ir.Type{DType: t.DType, Shape: ir.Shape{count, m.Depth}, Quant: quantOf(scales)}, lists.Transposed(p.Weights, m.Depth))
		copy(t.Data[first*m.Depth*t.DType.Bits()/8:], stored.Data)
		for k := 0; k < len(scales) && format.HalfScales; k++ { // Only exact ones change.
			scales[k] = float16.Fromfloat32(scales[k]).Float32()
		}
	})
	data, evict, err := inputfile.Spill(q.weights, func(w io.Writer) error {
		_, err := w.Write(t.Data)
		return err
	})
	t.Data, q.evictions = data, append(q.evictions, evict)
	return t, cmp.Or(err, ctx.Err())
}

// recover stores a matrix as it is, if training has put it on a grid that its bits can hold.
func (q *quantizer) recover(ctx context.Context, m *Matrix) (err error) {
	// A scale a row is the smaller and faster form, and is held exactly. Without blocks, −8 is the last resort.
	for _, format := range slices.Compact([]Format{m.formatFor(m.DType, 0), m.Format, {Grid: grid.Grid{DType: m.DType}}}) {
		if scales := format.Recover(m.weights, cmp.Or(format.Block, m.Depth)); scales != nil {
			m.Format, m.Exact, m.basis = format, true, &basis{}
			m.rounded, err = q.round(ctx, m, format, fitting{}, scales)
			return err
		}
	}
	if blocks := m.formatFor(ir.Int4, blockStep); blocks.Block > 0 && blocks.Recover(m.weights, blockStep) != nil {
		m.Trained = blockStep
	}
	return nil
}
