package search

import (
	"context"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/executor"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/metric"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/internal/sensitivity"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/lower"
	"github.com/qtool-dev/qtool/quantize/internal/pipeline"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// noise is the power of the error that a site alone causes in the worst output.
type noise struct {
	whole float64
	// dynamic is what is left of it if layers round the value as they run, by the range of each row or sample.
	dynamic float64
}

func measureNoises(ctx context.Context, b pipeline.Build, task string, sites []plan.Site, sizes executor.Sizes) ([]noise, error) {
	steps := make([]stepRatio, len(sites))
	var roundings []sensitivity.Site
	for i, site := range sites {
		roundings = append(roundings, rounding(site, &steps[i]))
	}
	m, noises := rewrite.CutUnknownTail(b.Float, b.Runtime.CanRun), make([]noise, len(sites))
	for _, set := range drive.Rebind(drive.Spread(b.Samples, sensitivity.Samples(m, sizes, len(sites))), m) {
		sqnrs, err := sensitivity.Measure(ctx, m, task, set, roundings, b.Runtime)
		if err != nil {
			return nil, err
		}
		for i, sqnr := range sqnrs {
			whole := max(noises[i].whole, math.Pow(10, -sqnr/10))
			noises[i] = noise{whole, whole * steps[i].squares / max(steps[i].rows, 1)}
		}
	}
	return noises, nil
}

// stepRatio sums, over rows, the square of the step that a dynamic layer would round with over that of the site.
type stepRatio struct{ squares, rows float64 }

func rounding(site plan.Site, steps *stepRatio) sensitivity.Site {
	v, stored := site.Value, ir.Type{DType: site.Format.DType, Quant: site.Format.Quant}
	if v.Const() {
		op := site.Ops[0]
		return sensitivity.WithConstant(op.Outputs[0].ID, slices.Index(op.Inputs, v), func() ir.Tensor {
			return ir.NewTensor(v.Shape, lower.Store(v, site.Format).Floats())
		})
	}
	row := 0
	for _, op := range site.Ops {
		if length := roundedTogether(op); op.Outputs[0] != v {
			row = max(row, length)
		}
	}
	return sensitivity.Site{ID: v.ID, Disturb: func(_, _ int, values []float32) {
		for rest := values; row > 0 && len(rest) > 0; rest = rest[min(row, len(rest)):] {
			lo, hi, _ := vec.FiniteRange(rest[:min(row, len(rest))])
			ratio := float64(max(hi, 0)-min(lo, 0)) / 255 / float64(stored.Scale())
			steps.squares, steps.rows = steps.squares+min(ratio*ratio, 1), steps.rows+1
		}
		copy(values, metric.Reals(metric.Store(stored, ir.Shape{len(values)}, values)))
	}}
}

// roundedTogether is how many elements of its input share a scale if an op is dynamic, or 0 if it does not round them.
func roundedTogether(op *ir.Op) int {
	switch {
	case graph.MultiplyAdds(op) == 0 || !op.Input(1).Const() || op.Kind == "DEPTHWISE_CONV_2D" || op.Kind == "TRANSPOSE_CONV":
		return 0
	case op.Kind == "CONV_2D":
		return op.Inputs[0].Shape.Elements()
	}
	return graph.Channels(op.Inputs[0])
}
