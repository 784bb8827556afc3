package pipeline

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// trainedStatistics stands in where there are no samples. It has the ranges from training, and a made-up one for each
// other value, which [plan.Plan.Calibrated] shows to be unused.
func (b Build) trainedStatistics() *calibrate.Stats {
	values := map[*ir.Value]*calibrate.ValueStats{}
	for _, v := range b.Float.Values() {
		if span, trained := b.trained[v.ID]; trained {
			values[v] = &calibrate.ValueStats{Count: 1, Min: float32(span.Lo), Max: float32(span.Hi)}
		} else if graph.IsFloat(v) && !v.Const() {
			values[v] = &calibrate.ValueStats{Count: 1, Min: -1, Max: 1}
		}
	}
	return new(calibrate.Stats).With(values)
}

// trainedLayers lists the IDs of the results of layers whose integers are those of training, which fitting could only spoil.
func (b Build) trainedLayers() (ids []int) {
	if !graph.FakeQuantized(b.Reference) {
		return nil
	}
	stored := map[int]*ir.Value{}
	for _, op := range graph.Ops(b.Quantized) {
		if w := integerWeights(op); w != nil {
			stored[op.Outputs[0].ID] = w
		}
	}
	same := func(a, b float32) bool { return math.Abs(float64(a-b)) <= 1e-5*math.Abs(float64(a)) }
	for _, op := range graph.Ops(b.Float) {
		if layer := graph.AsLayer(op); layer != nil {
			if w := stored[op.Outputs[0].ID]; w != nil && slices.EqualFunc(layer.Weights().Floats(), w.Floats(), same) {
				ids = append(ids, op.Outputs[0].ID)
			}
		}
	}
	return ids
}
