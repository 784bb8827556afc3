package tables

import (
	"slices"

	"github.com/qtool-dev/qtool/calibrate"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/internal/memory"
	"github.com/qtool-dev/qtool/internal/simd/vec"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/transform"
)

const (
	leastVocabulary = 1024
	// commonShare is how much of the weights' energy the mean row must have to be worth a float op.
	commonShare = 0.1
)

// SplitMean proposes each language model's head that gives a float output, at that output.
//
// A token's logits all move together, by far more than they differ, and that takes most of an int8 range. So the head gives
// them less their mean, a second layer gives the mean, and the two are added after they have become floats.
func SplitMean(m *ir.Module, _ *calibrate.Stats, opts transform.Options) transform.Proposal {
	clone := m.Clone()
	links, users, added := graph.Link(clone.Funcs...), graph.ConstantUsers(clone), transform.Insertions{}
	var sites []transform.Site
	for _, op := range graph.Ops(clone) {
		head := graph.AsLayer(op)
		if head == nil || op.Kind != "FULLY_CONNECTED" || graph.Activation(op) != "" || head.Out < leastVocabulary || len(op.Outputs[0].Shape) < 3 ||
			!links.IsOutput(op.Outputs[0]) || len(links.Uses[op.Outputs[0]]) > 1 {
			continue
		}
		w, y := head.Weights(), op.Outputs[0]
		lookups, layers, tied := graph.TableUsers(users[memory.RegionOf(w.Data)], w)
		if len(layers) > 1 || !tied && len(users[memory.RegionOf(w.Data)]) > 1 {
			continue
		}
		mean := make([]float32, w.Shape[1])
		vec.Sum(mean, w.Floats(), head.Out, len(mean))
		vec.Affine(0, 1/float32(head.Out)).Apply(mean, mean)
		pays := opts.FloatOutputs && opts.Stream == ir.Int8 && squares(mean)*float64(head.Out) > commonShare*squares(w.Floats())
		sites = append(sites, transform.Site{At: y, Pays: pays, Apply: func(r *transform.Result) {
			rest := graph.Constant(w, "less_mean", w.Shape, slices.Clone(w.Floats())...)
			for row := range slices.Chunk(rest.Floats(), len(mean)) {
				vec.Sub.Apply(row, row, mean)
			}
			for _, lookup := range lookups {
				rows := lookup.Outputs[0]
				lookup.Inputs[slices.Index(lookup.Inputs, graph.Table(lookup))] = rest
				looked := added.Add(lookup, graph.Like(rows, rows, "less_mean"), lookup.Kind, lookup.Options, lookup.Inputs...)
				*lookup = ir.Op{Kind: "ADD", Inputs: []*ir.Value{looked, graph.Constant(rows, "mean", ir.Shape{len(mean)}, mean...)}, Outputs: lookup.Outputs}
				transform.Disown(looked)
			}
			bias, common := op.Input(2), graph.Constant[float32](y, "mean_bias", ir.Shape{1}, 0)
			if bias != nil {
				common.Floats()[0] = float32(lists.Sum(bias.Floats(), func(x float32) float64 { return float64(x) }) / float64(head.Out))
				bias = graph.Constant(bias, "less_mean", bias.Shape, lists.Map(bias.Floats(), func(x float32) float32 { return x - common.Floats()[0] })...)
			}
			centered := added.Add(op, graph.Like(y, y, "less_mean"), op.Kind, op.Options, head.Data(), rest, bias)
			level := graph.Reshaped(graph.Like(y, y, "mean"), func(s ir.Shape) ir.Shape { return append(s[:len(s)-1], 1) })
			added.Add(op, level, op.Kind, op.Options, head.Data(), graph.Constant(w, "mean", ir.Shape{1, len(mean)}, mean...), common)
			*op = ir.Op{Kind: "ADD", Inputs: []*ir.Value{centered, level}, Outputs: op.Outputs}
			transform.Disown(centered)
			r.Precisions[y] = ir.Float32
		}})
	}
	return transform.Propose(m, clone, sites, added.Place)
}

func squares(values []float32) float64 {
	return lists.Sum(values, func(x float32) float64 { return float64(x) * float64(x) })
}
