package quantize

import (
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
)

// growths tells, by ID, how many times its declared size a value of an entry had in the samples.
// Files often declare a mere 1 for each dimension that may change.
type growths map[int]float64

func (f form) growths() growths {
	g := growths{}
	if f.stats == nil {
		return g
	}
	for _, entry := range f.module.Entries() {
		for _, v := range entry.Func.Values() {
			if s := f.stats.Of(v); s != nil && v.Dynamic != nil {
				g[v.ID] = float64(s.Count) / float64(max(f.stats.Samples()*v.Shape.Elements(), 1))
			}
		}
	}
	return g
}

func (g growths) of(v *ir.Value) float64 { return max(g[v.ID], 1) }

// multiplyAdds is the op's work at the samples' sizes.
func (g growths) multiplyAdds(op *ir.Op) float64 {
	if len(op.Outputs) == 0 {
		return 0
	}
	return g.of(op.Outputs[0]) * float64(graph.MultiplyAdds(op))
}
