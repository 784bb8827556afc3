package layout

import (
	"cmp"
	"fmt"
	"math"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// embeddingLookupSparse combines weighted rows of a table. The ids are the entries of a sparse tensor, in order,
// and those that differ only in their last coordinate go to one row of the output.
func embeddingLookupSparse(n *kernels.Node) (kernels.Eval, error) {
	weights, table, out := n.In[3], n.In[4], n.Out[0]
	if weights.DType != ir.Float32 || table.DType != ir.Float32 || out.DType != ir.Float32 {
		return nil, n.Unsupported()
	}
	space, err := sizes(n, 2, anyCount)
	if err = cmp.Or(err, wantRank(n, 0, 1, 1), wantRank(n, 4, 2, anyRank)); err != nil {
		return nil, err
	}
	if len(space) == 0 {
		return nil, fmt.Errorf("operand 2 has shape %v; want the sizes of one axis or more", n.In[2].Shape)
	}
	list, last, width := n.In[0].Shape, len(space)-1, table.Shape[1:].Elements()
	readIDs, idsErr := indexReader(n, 0)
	entries, err := pointsIn(n, 1, list, space, nil)
	if err = cmp.Or(err, idsErr, wantShape(n, 1, ir.Shape{list[0], len(space)}), wantShape(n, 3, list)); err != nil {
		return nil, err
	}
	out.Shape = withDim(table.Shape, 0, space[:last]...)
	divisor := combiners[n.Text("combiner")]
	return func() error {
		ids, w := readIDs(), weights.Floats()
		places, err := entries.rows()
		if err = cmp.Or(err, checkIndices(table.Shape[0], ids...)); err != nil {
			return err
		}
		clear(out.Data)
		for first, end := 0, 0; first < len(ids); first = end {
			row := places[first] / space[last]
			sums := out.Floats()[row*width:][:width]
			for ; end < len(ids) && places[end]/space[last] == row; end++ {
				for k, x := range table.Floats()[ids[end]*width:][:width] {
					sums[k] += w[end] * x
				}
			}
			for k, by := 0, divisor(w[first:end]); k < width; k++ {
				sums[k] /= by
			}
		}
		return nil
	}, nil
}

// combiners give what a weighted sum is divided by.
var combiners = map[string]func(weights []float32) float32{
	"SUM": func([]float32) float32 { return 1 },
	"MEAN": func(weights []float32) (sum float32) {
		for _, w := range weights {
			sum += w
		}
		return sum
	},
	"SQRTN": func(weights []float32) (sum float32) {
		for _, w := range weights {
			sum += w * w
		}
		return float32(math.Sqrt(float64(sum)))
	},
}
