package layout

import (
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// selectRows is the older SELECT, whose condition may be a vector with an entry for each index of the first axis.
func selectRows(n *kernels.Node) (kernels.Eval, error) {
	condition := n.In[0].Shape
	if rank := len(n.In[1].Shape); len(condition) == 1 && rank > 1 {
		condition = slices.Concat(condition, slices.Repeat(ir.Shape{1}, rank-1))
	}
	return selectBy(n, shaped(n.In[0], condition...))
}

func selectV2(n *kernels.Node) (kernels.Eval, error) { return selectBy(n, whole(n.In[0])) }

// selectBy broadcasts one alternative to the output, and the other and the condition to scratch memory.
func selectBy(n *kernels.Node, condition view) (kernels.Eval, error) {
	out := n.Out[0]
	overwrite := overwriters[elementSize(out)]
	if n.In[0].DType != ir.Bool || overwrite == nil {
		return nil, n.Unsupported()
	}
	shape, err := broadcastShape(condition.shape, n.In[1].Shape, n.In[2].Shape)
	if err != nil {
		return nil, err
	}
	out.Shape = shape
	then, mask := &ir.Tensor{Type: out.Type}, &ir.Tensor{Type: ir.Type{DType: ir.Bool}}
	spread := inOrder(
		newTransfer(shaped(mask, shape...), condition.broadcast(shape)),
		newTransfer(whole(then), whole(n.In[1]).broadcast(shape)),
		newTransfer(whole(out), whole(n.In[2]).broadcast(shape)))
	thenScratch, maskScratch := kernels.Scratch[byte](n, out.Bytes()), kernels.Scratch[byte](n, shape.Elements())
	return func() error {
		then.Data, mask.Data = thenScratch(), maskScratch()
		err := spread()
		overwrite(out.Data, then.Data, mask.Data)
		return err
	}, nil
}

var overwriters = map[int]func(dst, src, mask []byte){
	1: overwriteWhere[uint8], 2: overwriteWhere[uint16], 4: overwriteWhere[uint32], 8: overwriteWhere[uint64],
}

func overwriteWhere[T uint8 | uint16 | uint32 | uint64](dstData, srcData, mask []byte) {
	dst, src := ir.View[T](dstData)[:len(mask)], ir.View[T](srcData)[:len(mask)]
	for i, set := range mask {
		dst[i] ^= (dst[i] ^ src[i]) & -T(min(set, 1)) // A branch would often be mispredicted.
	}
}

// where lists the coordinates of the elements that are not a stored 0.
func where(n *kernels.Node) (kernels.Eval, error) {
	if err := n.Depend(0); err != nil {
		return nil, err
	}
	stored, out := *n.In[0], n.Out[0]
	stored.Quant = nil
	values, rank := stored.Floats(), len(stored.Shape)
	if len(values) != stored.Shape.Elements() || !holdsIntegers(out) {
		return nil, n.Unsupported()
	}
	var found []int
	for i, value := range values {
		if value != 0 {
			found = append(found, i)
		}
	}
	out.Shape = ir.Shape{len(found), rank}
	return func() error {
		for i, flat := range found {
			for axis, size := range slices.Backward(stored.Shape) {
				storeIntegers(out, i*rank+axis, flat%size)
				flat /= size
			}
		}
		return nil
	}, nil
}
