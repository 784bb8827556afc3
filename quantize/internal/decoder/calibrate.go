package decoder

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/kernels/matrix"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/quantize/internal/fit/solve"
	"github.com/qtool-dev/qtool/quantize/internal/recipe"
)

// calibrate takes all texts through the float model together, and rounds the matrices as it comes to them. So it holds
// the activations at one place, and one Hessian.
//
// Each layer is fitted to float inputs. Fitting it to what the rounded layers before it give lost more than it gained,
// with as few tokens as a laptop can afford, and would tie each matrix to the bits of all before it.
func (q *quantizer) calibrate(ctx context.Context, texts *dataset.Set) error {
	opts := q.prepared.Runtime
	wide, err := language.Widen(ctx, q.prepared.Float, q.length, &opts)
	if err != nil {
		return err
	}
	f, calls := wide.Funcs[0], make([]executor.Activations, texts.Len())
	for i := range calls {
		var sample dataset.Sample
		if err := texts.Read(i, &sample); err != nil {
			return err
		}
		calls[i] = executor.Activations{f.Inputs[0]: sample.Inputs[0]}
	}
	path, matrixOf, at := executor.NewPath(f.Ops), byWeights(q.matrices), 0
	for i, op := range f.Ops {
		m := matrixOf(op)
		if m == nil || m.rounded.Data != nil || op.Kind != "FULLY_CONNECTED" {
			continue
		}
		if err := path.Advance(ctx, calls, at, i, opts); err != nil {
			return err
		}
		at = i
		inputs := lists.Map(calls, func(call executor.Activations) []float32 { return call[op.Inputs[0]].Floats() })
		sharers := slices.DeleteFunc(slices.Clone(q.matrices), func(other *Matrix) bool { return other.basis != m.basis })
		if err := q.roundAll(ctx, sharers, q.fit(ctx, inputs, sharers)); err != nil {
			return err
		}
	}
	return nil
}

// fit chooses the basis of the matrices that read some inputs, and returns what rounding needs to know of those.
func (q *quantizer) fit(ctx context.Context, inputs [][]float32, sharers []*Matrix) (fit fitting) {
	b, depth := sharers[0].basis, sharers[0].Depth
	hessian, rows := q.hessian(ctx, inputs, depth)
	diagonal := func() []float32 {
		return lists.Map(lists.Below(depth), func(i int) float32 { return hessian[i*depth+i] })
	}
	if _, most, nonFinite := vec.FiniteRange(diagonal()); nonFinite > 0 || most == 0 {
		return fit
	}
	if q.recipe.Uses(recipe.Smooth) {
		b.smooth(diagonal(), sharers)
	}
	b.apply(hessian, b.inverse())
	hessian = lists.Transposed(hessian, depth)
	b.apply(hessian, b.inverse())
	if q.recipe.Uses(recipe.GPTQ) {
		fit.factor = solve.Factorize(hessian, depth, rows, 1)
	}
	fit.energies = diagonal()
	return fit
}

// hessian returns xᵀx, and the number of rows. A text's first token can be a thousand times as large as the others, and
// would be all that the Hessian knew of. So no row counts for more than a few.
func (q *quantizer) hessian(ctx context.Context, inputs [][]float32, depth int) (sums []float32, count int) {
	const rowsAtOnce, mostEnergy = 1024, 4 // times the median
	vector := func(row []float32) blas32.Vector { return blas32.Vector{N: depth, Inc: 1, Data: row} }
	var rows [][]float32
	for _, x := range inputs {
		rows = slices.AppendSeq(rows, slices.Chunk(x, depth))
	}
	energy := func(row []float32) float32 { return blas32.Dot(vector(row), vector(row)) }
	most := mostEnergy * lists.Median(lists.Map(rows, energy))
	sums = make([]float32, depth*depth)
	var x []float32
	for some := range slices.Chunk(rows, rowsAtOnce) {
		x = x[:0]
		for _, row := range some {
			if x = append(x, row...); energy(row) > most && most > 0 {
				blas32.Scal(float32(math.Sqrt(float64(most/energy(row)))), vector(x[len(x)-depth:]))
			}
		}
		if ctx.Err() == nil {
			solve.Parallel(q.threads, q.threads, func(part int) { matrix.LowerGram(sums, x, depth, part, q.threads) })
		}
	}
	matrix.Mirror(sums, depth)
	return sums, len(rows)
}

func (q *quantizer) roundAll(ctx context.Context, matrices []*Matrix, fit fitting) (err error) {
	for _, m := range matrices {
		if m.rounded.Data != nil {
			continue
		}
		m.Fitted = fit.energies != nil && !m.widened()
		if m.rounded, err = q.round(ctx, m, m.Format, map[bool]fitting{true: fit}[m.Fitted], nil); err != nil {
			return err
		}
		q.report("rounding weights", lists.Count(q.matrices, func(m *Matrix) bool { return m.rounded.Data != nil }), len(q.matrices))
	}
	return nil
}
