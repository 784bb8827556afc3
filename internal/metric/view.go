package metric

import (
	"cmp"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/ir"
)

// RanksBySQNR reports whether, of two versions of a model, that with the higher SQNR is likely the better at the task.
// It is for a detector whose anchors keep their places, and there SQNR is far steadier on few samples than mAP.
func RanksBySQNR(m *ir.Module, task string) bool {
	return !TaskNamed(task).Misleading || task != "language" && !selects(m)
}

// selects reports whether the graph picks some boxes out of many.
func selects(m *ir.Module) bool {
	return slices.ContainsFunc(graph.Ops(m), func(op *ir.Op) bool { return selecting.MatchString(cmp.Or(op.Custom, op.Kind)) })
}

// Faithful returns a float module, or a clone of it, whose outputs have an SQNR that follows the task. A detector ends
// ahead of the op that sorts its boxes, and a language model's logits lose their mean, which no probability feels.
func Faithful(m *ir.Module, task string) *ir.Module {
	if task != "language" {
		return rewrite.CutUnknownTail(m, func(op *ir.Op) bool {
			return !TaskNamed(task).Misleading || op.Custom != "TFLite_Detection_PostProcess"
		})
	}
	m = m.Clone()
	for _, f := range graph.Roots(m) {
		for i, y := range f.Outputs {
			if graph.IsFloat(y) && len(y.Shape) == 3 && !slices.Contains(f.Inputs, y) {
				mean := graph.Reshaped(graph.Like(y, y, "mean"), func(s ir.Shape) ir.Shape { return append(s[:2], 1) })
				var s graph.Replacement
				s.Add(mean, "MEAN", ir.Options{"keep_dims": true}, y, graph.Indices(y, "axis", 2))
				f.Outputs[i] = s.Add(graph.Like(y, y, "centered"), "SUB", nil, y, mean)
				f.Outputs[i].Name, f.Ops = y.Name, append(f.Ops, s...)
			}
		}
	}
	graph.Number(m)
	return m
}
