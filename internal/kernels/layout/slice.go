package layout

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

func slice(n *kernels.Node) (kernels.Eval, error) {
	in := n.In[0]
	begin, err := sizes(n, 1, len(in.Shape))
	if err != nil {
		return nil, err
	}
	wanted, err := integers(n, 2, len(in.Shape))
	if err != nil {
		return nil, err
	}
	shape := slices.Clone(wanted)
	for axis, size := range in.Shape {
		if shape[axis] == -1 {
			shape[axis] = size - begin[axis]
		}
		if shape[axis] < 0 || shape[axis] > size-begin[axis] {
			return nil, fmt.Errorf("a slice of size %v at %v does not fit in shape %v", wanted, begin, in.Shape)
		}
	}
	return extract(n.Out[0], whole(in).window(begin, shape)), nil
}

func stridedSlice(n *kernels.Node) (kernels.Eval, error) {
	entries, err := sliceEntries(n)
	if err != nil {
		return nil, err
	}
	from, axis, consumed := whole(n.In[0]), 0, 0
	for _, e := range entries {
		if !e.ellipsis && !e.newAxis {
			consumed++
		}
	}
	skipped := len(from.shape) - consumed
	if skipped < 0 {
		return nil, fmt.Errorf("the slice names %d axes of shape %v", consumed, from.shape)
	}
	var shape ir.Shape
	for _, e := range entries {
		switch {
		case e.ellipsis:
			shape = append(shape, from.shape[axis:axis+skipped]...)
			axis, skipped = axis+skipped, 0
		case e.newAxis:
			shape = append(shape, 1)
		default:
			start, count, err := e.span(from.shape[axis], n.Bool("offset"))
			if err != nil {
				return nil, fmt.Errorf("axis %d: %w", axis, err)
			}
			if !e.shrink {
				shape = append(shape, count)
			}
			from = from.slice(axis, start, count, e.step)
			axis++
		}
	}
	n.Out[0].Shape = append(shape, from.shape[axis:]...)
	return inOrder(newTransfer(shaped(n.Out[0], from.shape...), from)), nil
}

// sliceEntry is what stands between two commas of a NumPy subscript.
type sliceEntry struct {
	begin, end, step                              int
	openBegin, openEnd, ellipsis, newAxis, shrink bool
}

func sliceEntries(n *kernels.Node) ([]sliceEntry, error) {
	var operands [3][]int
	for i := range operands {
		var err error
		if operands[i], err = integers(n, i+1, n.In[1].Shape.Elements()); err != nil {
			return nil, err
		}
	}
	entries := make([]sliceEntry, len(operands[0]))
	for i := range entries {
		set := func(mask string) bool { return n.Int(mask)>>i&1 == 1 }
		value := func(operand int) int { return min(max(operands[operand][i], math.MinInt32), math.MaxInt32) }
		entries[i] = sliceEntry{
			value(0), value(1), value(2),
			set("begin_mask"), set("end_mask"), set("ellipsis_mask"), set("new_axis_mask"), set("shrink_axis_mask"),
		}
	}
	return entries, nil
}

// span returns the first index that the entry takes from an axis, and how many it takes.
// With relative set, the end counts from that first index.
func (e sliceEntry) span(size int, relative bool) (start, count int, err error) {
	first, beyond := 0, size
	if e.step < 0 {
		first, beyond = size-1, -1
	}
	place := func(index int) int {
		if index < 0 {
			index += size
		}
		return min(max(index, min(first, beyond)), max(first, beyond))
	}
	start, end := place(e.begin), e.end
	if e.openBegin {
		start, e.begin = first, first
	}
	switch {
	case e.step == 0:
		return 0, 0, errors.New("the stride is 0")
	case e.shrink && (e.begin < -size || e.begin >= size || size == 0):
		return 0, 0, checkIndices(size, e.begin)
	case e.shrink:
		return start, 1, nil
	case e.openEnd:
		end = beyond
	case relative:
		end = place(start + end)
	default:
		end = place(end)
	}
	return start, max(int(math.Ceil(float64(end-start)/float64(e.step))), 0), nil
}

// dynamicUpdateSlice moves a start that is out of range until the update fits, as the op defines.
func dynamicUpdateSlice(n *kernels.Node) (kernels.Eval, error) {
	in, update, out := n.In[0], n.In[1], n.Out[0]
	start, err := integers(n, 2, len(in.Shape))
	if err = errors.Join(err, wantRank(n, 1, len(in.Shape), len(in.Shape))); err != nil {
		return nil, err
	}
	for axis, size := range in.Shape {
		if update.Shape[axis] > size {
			return nil, fmt.Errorf("an update of shape %v does not fit in shape %v", update.Shape, in.Shape)
		}
		start[axis] = min(max(start[axis], 0), size-update.Shape[axis])
	}
	out.Shape = slices.Clone(in.Shape)
	return inOrder(newTransfer(whole(out), whole(in)), newTransfer(whole(out).window(start, update.Shape), whole(update))), nil
}
