package layout

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/kernels"
	"github.com/qtool-dev/qtool/ir"
)

func tile(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	multiples, err := sizes(n, 1, len(in.Shape))
	if err != nil {
		return nil, err
	}
	var once, repeated, shape ir.Shape
	for axis, size := range in.Shape {
		once, repeated = append(once, 1, size), append(repeated, multiples[axis], size)
		shape = append(shape, multiples[axis]*size)
	}
	out.Shape = shape
	return inOrder(newTransfer(shaped(out, repeated...), shaped(in, once...).broadcast(repeated))), nil
}

func broadcastTo(n *kernels.Node) (kernels.Eval, error) {
	shape, err := sizes(n, 1, anyCount)
	if err != nil {
		return nil, err
	}
	if common, err := broadcastShape(n.In[0].Shape, shape); err != nil || !slices.Equal(common, shape) {
		return nil, fmt.Errorf("shape %v does not broadcast to %v", n.In[0].Shape, shape)
	}
	return extract(n.Out[0], whole(n.In[0]).broadcast(shape)), nil
}

func fillShape(n *kernels.Node) (kernels.Eval, error) {
	shape, err := sizes(n, 0, anyCount)
	n.Out[0].Shape = shape
	return func() error {
		fill(n.Out[0].Data, n.In[1].Data)
		return nil
	}, cmp.Or(err, wantSingle(n, 1))
}

func zerosLike(n *kernels.Node) (kernels.Eval, error) {
	out := n.Out[0]
	zero := realZero(out)
	out.Shape = n.In[0].Shape
	return func() error {
		fill(out.Data, zero)
		return nil
	}, nil
}

// resizeNearest repeats or drops the rows and columns of images.
func resizeNearest(n *kernels.Node) (kernels.Eval, error) {
	in, out := n.In[0], n.Out[0]
	size, err := sizes(n, 1, 2)
	if err = cmp.Or(err, wantRank(n, 0, 4, 4)); err != nil {
		return nil, err
	}
	height, width, pixel := in.Shape[1], in.Shape[2], in.Shape[3]*elementSize(in)
	if height == 0 || width == 0 {
		return nil, fmt.Errorf("the images of shape %v have no pixels", in.Shape)
	}
	out.Shape = ir.Shape{in.Shape[0], size[0], size[1], in.Shape[3]}
	nearestRow, nearestColumn, line := nearest(n.Op, height, size[0]), nearest(n.Op, width, size[1]), size[1]*pixel
	return func() error {
		previous := -1
		for y := 0; y*line < len(out.Data); y++ {
			row, dst := y/size[0]*height+nearestRow(y%size[0]), out.Data[y*line:][:line]
			if row == previous {
				copy(dst, out.Data[(y-1)*line:])
				continue
			}
			for x := range size[1] {
				copy(dst[x*pixel:], in.Data[(row*width+nearestColumn(x))*pixel:][:pixel])
			}
			previous = row
		}
		return nil
	}, nil
}

// nearest maps the indices of an axis that is resized back to those that it had.
func nearest(op *ir.Op, from, to int) func(int) int {
	scale, centre, rounding := float32(from)/float32(to), float32(0), 0.0
	if op.Bool("align_corners") {
		if rounding = 0.5; to > 1 {
			scale = float32(from-1) / float32(to-1)
		}
	}
	if op.Bool("half_pixel_centers") {
		centre = 0.5
	}
	return func(i int) int { return min(int(float64(float32((float32(i)+centre)*scale))+rounding), from-1) }
}

var ranges = map[ir.DType]kernels.Prepare{ir.Float32: rangeOf[float32], ir.Int32: rangeOf[int32], ir.Int64: rangeOf[int64]}

// rangeOf adds the step again and again, as LiteRT does, rather than multiplying it.
func rangeOf[T number](n *kernels.Node) (kernels.Eval, error) {
	var operands [3]T
	for i := range operands {
		if n.In[i].DType != n.Out[0].DType {
			return nil, n.Unsupported()
		}
		if err := cmp.Or(wantSingle(n, i), n.Depend(i)); err != nil {
			return nil, err
		}
		operands[i] = ir.View[T](n.In[i].Data)[0]
	}
	start, limit, step := operands[0], operands[1], operands[2]
	steps := (float64(limit) - float64(start)) / float64(step)
	if n.Out[0].DType == ir.Float32 {
		steps = float64((limit - start) / step)
	}
	if !(steps >= 0 && steps <= math.MaxInt32) {
		return nil, fmt.Errorf("steps of %v do not lead from %v to %v", step, start, limit)
	}
	n.Out[0].Shape = ir.Shape{int(math.Ceil(steps))}
	return func() error {
		values, next := ir.View[T](n.Out[0].Data), start
		for i := range values {
			values[i] = next
			next += step
		}
		return nil
	}, nil
}
