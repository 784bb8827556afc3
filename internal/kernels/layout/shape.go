package layout

import (
	"fmt"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

// constant is the kernel of an op whose integer result is known in prepare.
func constant(n *kernels.Node, shape ir.Shape, values ...int) (kernels.Eval, error) {
	out := n.Out[0]
	if !holdsIntegers(out) {
		return nil, n.Unsupported()
	}
	out.Shape = shape
	return func() error {
		storeIntegers(out, 0, values...)
		return nil
	}, nil
}

func shapeOf(n *kernels.Node) (kernels.Eval, error) {
	return constant(n, ir.Shape{len(n.In[0].Shape)}, slices.Clone(n.In[0].Shape)...)
}

func rankOf(n *kernels.Node) (kernels.Eval, error) { return constant(n, nil, len(n.In[0].Shape)) }

func broadcastArgs(n *kernels.Node) (kernels.Eval, error) {
	a, err := sizes(n, 0, anyCount)
	if err != nil {
		return nil, err
	}
	b, err := sizes(n, 1, anyCount)
	if err != nil {
		return nil, err
	}
	shape, err := broadcastShape(a, b)
	if err != nil {
		return nil, err
	}
	return constant(n, ir.Shape{len(shape)}, shape...)
}

// broadcastShape returns the shape that all the given ones broadcast to.
func broadcastShape(shapes ...ir.Shape) (ir.Shape, error) {
	longest := slices.MaxFunc(shapes, func(a, b ir.Shape) int { return len(a) - len(b) })
	common := slices.Clone(longest)
	for _, shape := range shapes {
		tail := common[len(common)-len(shape):]
		for axis, size := range shape {
			if tail[axis] == 1 {
				tail[axis] = size
			} else if size != 1 && size != tail[axis] {
				return nil, fmt.Errorf("the shapes %v do not broadcast", shapes)
			}
		}
	}
	return common, nil
}
