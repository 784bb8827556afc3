package layout

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

var (
	topKs = map[ir.DType]kernels.Prepare{
		ir.Float32: topK[float32], ir.Int8: topK[int8], ir.Uint8: topK[uint8],
		ir.Int16: topK[int16], ir.Int32: topK[int32], ir.Int64: topK[int64],
	}
	uniques = map[ir.DType]kernels.Prepare{
		ir.Float32: unique[float32], ir.Int8: unique[int8], ir.Uint8: unique[uint8],
		ir.Int16: unique[int16], ir.Int32: unique[int32], ir.Int64: unique[int64],
	}
	bucketizers = map[ir.DType]kernels.Prepare{
		ir.Float32: bucketize[float32, float32], ir.Float64: bucketize[float64, float64],
		ir.Int32: bucketize[int32, float32], ir.Int64: bucketize[int64, float32],
	}
)

func topK[T number](n *kernels.Node) (kernels.Eval, error) {
	in, values, indices := n.In[0], n.Out[0], n.Out[1]
	if values.DType != in.DType || !holdsIntegers(indices) {
		return nil, n.Unsupported()
	}
	ks, err := sizes(n, 1, 1)
	if err = cmp.Or(err, wantRank(n, 0, 1, anyRank)); err != nil {
		return nil, err
	}
	k, last := ks[0], len(in.Shape)-1
	length := in.Shape[last]
	if k > length {
		return nil, fmt.Errorf("k is %d; want at most the last dimension of %v", k, in.Shape)
	}
	values.Shape, indices.Shape = withDim(in.Shape, last, k), withDim(in.Shape, last, k)
	candidates := kernels.Scratch[int](n, min(2*k, length))
	return func() error {
		for i, out := 0, ir.View[T](values.Data); i*k < len(out); i++ {
			row := ir.View[T](in.Data)[i*length:][:length]
			best := greatest(row, k, candidates()[:0])
			pickElements(out[i*k:], row, best)
			storeIntegers(indices, i*k, best...)
		}
		return nil
	}, nil
}

// greatest returns the indices of the k greatest values in falling order, the earlier of equal values first.
// It collects candidates in the given buffer, and cuts them down to k whenever there are 2k.
func greatest[T number](row []T, k int, candidates []int) []int {
	falling := func(a, b int) int { return cmp.Or(cmp.Compare(row[b], row[a]), a-b) }
	weakest := -1
	for i, value := range row {
		if weakest >= 0 && !cmp.Less(row[weakest], value) {
			continue
		}
		if candidates = append(candidates, i); len(candidates) == 2*k {
			slices.SortFunc(candidates, falling)
			candidates, weakest = candidates[:k], candidates[k-1]
		}
	}
	slices.SortFunc(candidates, falling)
	return candidates[:k]
}

func unique[T number](n *kernels.Node) (kernels.Eval, error) {
	in, values, indices := n.In[0], n.Out[0], n.Out[1]
	if values.DType != in.DType || !holdsIntegers(indices) {
		return nil, n.Unsupported()
	}
	if err := n.Depend(0); err != nil {
		return nil, err
	}
	var distinct []T
	var positions []int
	seen := map[T]int{}
	for _, value := range ir.View[T](in.Data) {
		position, ok := seen[value]
		if !ok {
			position, seen[value] = len(distinct), len(distinct)
			distinct = append(distinct, value)
		}
		positions = append(positions, position)
	}
	values.Shape, indices.Shape = ir.Shape{len(distinct)}, in.Shape
	return func() error {
		copy(ir.View[T](values.Data), distinct)
		storeIntegers(indices, 0, positions...)
		return nil
	}, wantRank(n, 0, 1, 1)
}

// bucketize counts the boundaries at or below each value. It compares them as type Real.
func bucketize[T number | float64, Real float32 | float64](n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	boundaries, _ := n.Options["boundaries"].([]float32)
	if !slices.IsSorted(boundaries) {
		return nil, fmt.Errorf("the boundaries %v are not sorted", boundaries)
	}
	if !holdsIntegers(out) {
		return nil, n.Unsupported()
	}
	out.Shape = in.Shape
	return func() error {
		for i, value := range ir.View[T](in.Data) {
			storeIntegers(out, i, sort.Search(len(boundaries), func(k int) bool { return Real(value) < Real(boundaries[k]) }))
		}
		return nil
	}, nil
}
