package quantize

import (
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/quantize/internal/plan"
)

// prices holds a model's totals, of which costs are shares.
type prices struct {
	growths
	work, weights, ops float64
}

func (f form) prices() prices {
	p := prices{f.growths(), 1, 1, 1}
	for _, op := range graph.Ops(f.module) {
		p.work, p.ops = p.work+p.workOf(op), p.ops+1
	}
	for _, v := range f.module.Values() {
		p.weights += float64(len(v.Data) / 4)
	}
	return p
}

func (p prices) workOf(op *ir.Op) float64 {
	work := p.multiplyAdds(op)
	for _, v := range op.Outputs {
		work += p.growths.of(v) * float64(v.Shape.Elements())
	}
	return work
}

// of adds up the shares of the work and of the ops that a remedy widens, and the growth of the file.
func (p prices) of(r plan.Rounding, precision string) (cost float64) {
	slowdown := map[string]float64{"int16": 1, "float": 2}[precision]
	growth := map[string]float64{"": 1, "float": 3}[precision]
	cost = 1 / p.ops
	for _, op := range r.Ops {
		cost += slowdown * (p.workOf(op)/p.work + 1/p.ops)
		for _, v := range op.Inputs {
			if v.Const() {
				cost += 4 * growth * float64(v.Shape.Elements()) / p.weights
			}
		}
	}
	return cost
}
