package layout

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

type number interface {
	float32 | float64 | integer
}

// accumulate resets out, then combines each row of updates into the row of out that rows names, unless that is negative.
type accumulate func(out, updates []byte, rows []int, width int)

func accumulator[T number](start T, combine func(a, b T) T) accumulate {
	return func(outData, updateData []byte, rows []int, width int) {
		out, updates := ir.View[T](outData), ir.View[T](updateData)
		for i := range out {
			out[i] = start
		}
		for i, row := range rows {
			if row >= 0 {
				for k, update := range updates[i*width:][:width] {
					out[row*width+k] = combine(out[row*width+k], update)
				}
			}
		}
	}
}

func add[T number](a, b T) T      { return a + b }
func multiply[T number](a, b T) T { return a * b }
func greater[T number](a, b T) T  { return max(a, b) }
func lesser[T number](a, b T) T   { return min(a, b) }

type accumulators map[ir.DType]accumulate

var (
	sums = accumulators{
		ir.Float32: accumulator(0, add[float32]), ir.Int8: accumulator(0, add[int8]), ir.Uint8: accumulator(0, add[uint8]),
		ir.Int32: accumulator(0, add[int32]), ir.Int64: accumulator(0, add[int64]), ir.Bool: accumulator(0, greater[uint8]),
	}
	products = accumulators{ir.Float32: accumulator(1, multiply[float32]), ir.Int32: accumulator(1, multiply[int32])}
	maxima   = accumulators{
		ir.Float32: accumulator(-math.MaxFloat32, greater[float32]), ir.Int32: accumulator(math.MinInt32, greater[int32]),
	}
	minima = accumulators{
		ir.Float32: accumulator(math.MaxFloat32, lesser[float32]), ir.Int32: accumulator(math.MaxInt32, lesser[int32]),
	}
)

// into returns the Eval that accumulates updates in the output's rows.
func (a accumulators) into(n *kernels.Node, updates *ir.Tensor, at points) (kernels.Eval, error) {
	out := n.Out[0]
	combine := a[out.DType]
	if combine == nil || updates.DType != out.DType {
		return nil, n.Unsupported()
	}
	if !slices.Equal(updates.Shape, at.slices) {
		return nil, fmt.Errorf("the values have shape %v; want %v, to match the indices", updates.Shape, at.slices)
	}
	return func() error {
		rows, err := at.rows()
		if err == nil {
			combine(out.Data, updates.Data, rows, at.width)
		}
		return err
	}, nil
}

func scatterND(n *kernels.Node) (kernels.Eval, error) {
	shape, err := sizes(n, 2, anyCount)
	if err != nil {
		return nil, err
	}
	at, err := readPoints(n, 0, shape)
	if err != nil {
		return nil, err
	}
	n.Out[0].Shape = shape
	return sums.into(n, n.In[1], at)
}

func segmentSum(n *kernels.Node) (kernels.Eval, error) {
	segments, err := sizes(n, 1, anyCount)
	if err != nil {
		return nil, err
	}
	if !slices.IsSorted(segments) {
		return nil, errors.New("the segment ids are not sorted")
	}
	return sums.bySegment(n, slices.Max(append(segments, -1))+1)
}

// unsortedSegments is the kernel of an UNSORTED_SEGMENT op. As those define, a negative id drops its values.
func (a accumulators) unsortedSegments(n *kernels.Node) (kernels.Eval, error) {
	count, err := sizes(n, 2, 1)
	if err != nil {
		return nil, err
	}
	return a.bySegment(n, count[0])
}

func (a accumulators) bySegment(n *kernels.Node, count int) (kernels.Eval, error) {
	values, ids := n.In[0], n.In[1].Shape
	read, err := indexReader(n, 1)
	if err = cmp.Or(err, wantRank(n, 0, len(ids), anyRank)); err != nil {
		return nil, err
	}
	row := values.Shape[len(ids):]
	n.Out[0].Shape = withNewDim(row, 0, count)
	return a.into(n, values, points{slices.Concat(ids, row), row.Elements(), func() ([]int, error) {
		rows := read()
		if beyond := slices.IndexFunc(rows, func(id int) bool { return id >= count }); beyond >= 0 {
			return nil, checkIndices(count, rows[beyond])
		}
		return rows, nil
	}})
}

func sparseToDense(n *kernels.Node) (kernels.Eval, error) {
	indices, values, background, out := n.In[0].Shape, n.In[2], n.In[3], n.Out[0]
	shape, err := sizes(n, 1, anyCount)
	if err = cmp.Or(err, wantRank(n, 0, 0, 2), wantSingle(n, 3)); err != nil {
		return nil, err
	}
	list := slices.Concat(indices, ir.Shape{1, 1})
	if list[1] != len(shape) || len(shape) == 0 {
		return nil, fmt.Errorf("indices of shape %v do not address a tensor of shape %v", indices, shape)
	}
	size, step := elementSize(out), 0
	if len(values.Shape) > 0 {
		err, step = wantShape(n, 2, list[:1]), size
	}
	at, indexErr := pointsIn(n, 0, list[:1], shape, nil)
	out.Shape = shape
	return func() error {
		positions, err := at.rows()
		fill(out.Data, background.Data)
		for i, position := range positions {
			copy(out.Data[position*size:], values.Data[i*step:][:size])
		}
		return err
	}, cmp.Or(err, indexErr)
}

// oneHot leaves a row all off where its index is out of range, as the op defines.
func oneHot(n *kernels.Node) (kernels.Eval, error) {
	indices, on, off, out := n.In[0].Shape, n.In[2], n.In[3], n.Out[0]
	depths, depthErr := sizes(n, 1, 1)
	axis, axisErr := kernels.Axis(n.Int("axis"), len(indices)+1)
	read, err := indexReader(n, 0)
	if err = cmp.Or(err, depthErr, axisErr, wantSingle(n, 2, 3)); err != nil {
		return nil, err
	}
	depth, inner := depths[0], indices[axis:].Elements()
	out.Shape = withNewDim(indices, axis, depth)
	return func() error {
		fill(out.Data, off.Data)
		for i, index := range read() {
			if index >= 0 && index < depth {
				copy(out.Data[((i/inner*depth+index)*inner+i%inner)*elementSize(out):], on.Data)
			}
		}
		return nil
	}, nil
}
