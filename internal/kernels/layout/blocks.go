package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

func spaceToDepth(n *kernels.Node) (kernels.Eval, error) {
	in, block := n.In[0].Shape, n.Int("block_size")
	if len(in) != 4 || block < 1 || in[1]%block != 0 || in[2]%block != 0 {
		return nil, fmt.Errorf("shape %v is no batch of images in whole blocks of %d", in, block)
	}
	n.Out[0].Shape = ir.Shape{in[0], in[1] / block, in[2] / block, in[3] * block * block}
	return swapMiddle(n, in[0]*in[1]/block, block, in[2]/block, block*in[3]), nil
}

func depthToSpace(n *kernels.Node) (kernels.Eval, error) {
	in, block := n.In[0].Shape, n.Int("block_size")
	if len(in) != 4 || block < 1 || in[3]%block != 0 || in[3]/block%block != 0 {
		return nil, fmt.Errorf("shape %v is no batch of images whose channels make whole blocks of %d", in, block)
	}
	n.Out[0].Shape = ir.Shape{in[0], in[1] * block, in[2] * block, in[3] / block / block}
	return swapMiddle(n, in[0]*in[1], in[2], block, in[3]/block), nil
}

// swapMiddle takes the input as having four given dimensions, and exchanges the middle two.
func swapMiddle(n *kernels.Node, shape ...int) kernels.Eval {
	from := shaped(n.In[0], shape...).permute(0, 2, 1, 3)
	return inOrder(newTransfer(shaped(n.Out[0], from.shape...), from))
}

// blocking holds the operands of the two ops that trade space for batch. Both go by way of the padded space.
type blocking struct {
	block  ir.Shape
	count  int
	margin margins
	padded *ir.Tensor
}

func readBlocking(n *kernels.Node) (b blocking, err error) {
	if b.block, err = sizes(n, 1, anyCount); err != nil {
		return b, err
	}
	if slices.Contains(b.block, 0) || len(b.block) > 2 || len(b.block) >= len(n.In[0].Shape) {
		return b, fmt.Errorf("blocks of %v do not suit shape %v", b.block, n.In[0].Shape)
	}
	b.count, b.padded = b.block.Elements(), &ir.Tensor{Type: ir.Type{DType: n.In[0].DType}}
	b.margin, err = readMargins(n, 2, 1, len(b.block))
	return b, err
}

// batched views the padded space in the order of the batched form: place in the block, batch, block, channel.
func (b blocking) batched() view {
	space := b.padded.Shape
	shape, within, blocks := ir.Shape{space[0]}, []int{}, []int{0}
	for i, size := range b.block {
		blocks, within = append(blocks, len(shape)), append(within, len(shape)+1)
		shape = append(shape, space[1+i]/size, size)
	}
	shape = append(shape, space[1+len(b.block):].Elements())
	return shaped(b.padded, shape...).permute(slices.Concat(within, blocks, []int{len(shape) - 1})...)
}

// inScratch runs the steps with the padded space in scratch memory.
func (b blocking) inScratch(n *kernels.Node, first, second kernels.Eval) kernels.Eval {
	scratch := kernels.Scratch[byte](n, b.padded.Bytes())
	return func() error {
		b.padded.Data = scratch()
		return cmp.Or(first(), second())
	}
}

func spaceToBatch(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	b, err := readBlocking(n)
	if err != nil {
		return nil, err
	}
	b.padded.Shape = b.margin.around(in.Shape, 1)
	shape := withDim(b.padded.Shape, 0, in.Shape[0]*b.count)
	for i, size := range b.block {
		if shape[1+i] == 0 || shape[1+i]%size != 0 {
			return nil, fmt.Errorf("the padded shape %v is not made of blocks of %v", b.padded.Shape, b.block)
		}
		shape[1+i] /= size
	}
	out.Shape = shape
	from := b.batched()
	return b.inScratch(n,
		onBackground(&ir.Tensor{Data: realZero(out)}, whole(b.padded).window(b.margin.before, in.Shape), whole(in)),
		inOrder(newTransfer(shaped(out, from.shape...), from))), nil
}

func batchToSpace(n *kernels.Node) (kernels.Eval, error) {
	in := n.In[0]
	b, err := readBlocking(n)
	if err != nil {
		return nil, err
	}
	b.padded.Shape = withDim(in.Shape, 0, in.Shape[0]/b.count)
	for i, size := range b.block {
		b.padded.Shape[1+i] *= size
	}
	shape := b.margin.around(b.padded.Shape, -1)
	if in.Shape[0]%b.count != 0 || slices.Min(shape) < 0 {
		return nil, fmt.Errorf("shape %v does not make blocks of %v with room for the crops", in.Shape, b.block)
	}
	to := b.batched()
	return b.inScratch(n,
		inOrder(newTransfer(to, shaped(in, to.shape...))),
		extract(n.Out[0], whole(b.padded).window(b.margin.before, shape))), nil
}
