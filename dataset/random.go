package dataset

import (
	"math/rand/v2"
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

const randomSamples = 100

// Random reports whether any sample is from the source "random", so that accuracy on the set means nothing.
func (s *Set) Random() bool {
	return slices.ContainsFunc(s.parts, func(p *part) bool { return p.random })
}

func randomTables(s *Set) []table {
	t := table{path: "random", columns: columns{}, random: true}
	for stream, in := range needed(s.inputs()) {
		t.columns[in.port] = ready(computed{randomSamples, func(i int, _ []byte) (ir.Tensor, error) {
			return in.random(rand.New(rand.NewPCG(uint64(stream), uint64(i)))), nil
		}})
	}
	return []table{t}
}

// random draws reals from -1 to 1, and any uint8. Other integers are 0 or 1, because they may be indices.
func (in input) random(r *rand.Rand) ir.Tensor {
	draw := func() float32 { return float32(r.IntN(2)) }
	switch in.dtype() {
	case ir.String:
		return in.zero()
	case ir.Float16, ir.Float32, ir.Float64:
		draw = func() float32 { return 2*r.Float32() - 1 }
	case ir.Uint8:
		draw = func() float32 { return float32(r.IntN(256)) }
	}
	values := make([]float32, in.Shape.Elements())
	for i := range values {
		values[i] = draw()
	}
	return ir.NewTensor(in.Shape, values)
}
