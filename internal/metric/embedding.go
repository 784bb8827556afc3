package metric

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
	"gonum.org/v1/gonum/blas/blas32"
)

// Neighbours are looked for among the first mostVectors samples. Each has mostNeighbours, or a tenth of the others.
const mostVectors, mostNeighbours = 256, 10

var featureWords = regexp.MustCompile(`(?i)embed|feature|pooled|pooler|latent|encod|descriptor`)

// embedding reads an output as a vector of which only the direction matters.
type embedding struct {
	*Model
	output  int
	likely  bool
	cosines Paired
	vectors [2][]blas32.Vector
}

func newEmbedding(m *Model, output int) Metric { return &embedding{Model: m, output: output} }

func (e *embedding) Add(p Pair) (float64, bool) {
	const narrowest, widest = 8, 1 << 14
	float, port := p.Float[e.output], e.Outputs[e.output]
	if !IsReal(float.Type) || !float.isRow() {
		return 0, false
	}
	want, got := unit(float.Values), unit(p.Quantized[e.output].Values)
	if want.N < narrowest || want.N > widest || got.N != want.N ||
		e.cosines.Count > 0 && want.N != e.vectors[0][0].N {
		return 0, false
	}
	rebuilds := slices.ContainsFunc(p.Truth.Inputs, func(t ir.Tensor) bool {
		return t.Shape.Elements() <= want.N && IsReal(t.Type) && len(p.Truth.Inputs) == 1
	})
	e.likely = port.named(featureWords) || port.Producer == "L2_NORMALIZATION" ||
		want.N >= 64 && want.N%32 == 0 && !rebuilds && port.Producer != "LOGISTIC" && len(e.Outputs) == 1 && !e.Ordered()
	e.cosines.Add(1, float64(blas32.Dot(want, got))+share(blas32.Asum(want)+blas32.Asum(got) == 0))
	if len(e.vectors[0]) < mostVectors {
		e.vectors[0], e.vectors[1] = append(e.vectors[0], want), append(e.vectors[1], got)
	}
	return 0, true
}

func unit(values []float32) blas32.Vector {
	length := math.Sqrt(lists.Sum(values, func(x float32) float64 { return float64(x) * float64(x) }))
	return blas32.Vector{N: len(values), Inc: 1, Data: lists.Map(values, func(x float32) float32 { return float32(float64(x) / cmp.Or(length, 1)) })}
}

func (e *embedding) Reading() Reading {
	r := Reading{Outputs: []int{e.output}, About: "a vector", Likely: e.likely, AgainstFloat: []Score{e.cosines.score("cosine")}}
	count := min((len(e.vectors[0])-1)/10, mostNeighbours)
	if count == 0 || !e.likely && e.Task == "" {
		return r
	}
	var recall Paired
	for i := range e.vectors[0] {
		want, kept := similarities(e.vectors[0], i), 0.0
		least := slices.Sorted(slices.Values(want))[len(want)-count]
		got, order := similarities(e.vectors[1], i), lists.Below(len(want))
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(got[b], got[a]) })
		for _, j := range order[:count] {
			kept += share(want[j] >= least)
		}
		recall.Add(1, kept/float64(count))
	}
	r.AgainstFloat = append(r.AgainstFloat, recall.score("neighbour_recall"))
	return r
}

// similarities holds the cosine of one vector with each other.
func similarities(vectors []blas32.Vector, of int) []float32 {
	cosines := lists.Map(vectors, func(v blas32.Vector) float32 { return blas32.Dot(v, vectors[of]) })
	cosines[of] = -2
	return cosines
}

func (*embedding) Answer(*dataset.Sample, []Result) Answer { return Answer{} }
