package tensorlist

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/flexmap"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// shape reads an operand in which a scalar stands for an open rank.
func (c call) shape(operand int) ir.Shape {
	if len(c.In[operand].Shape) == 0 {
		return nil
	}
	return append(ir.Shape{}, lists.Map(c.In[operand].Ints(), func(size int) int { return max(size, -1) })...)
}

func (c call) giveIntegers(output int, shape ir.Shape, numbers ...int) error {
	out := c.Out[output]
	out.Shape = shape
	if err := c.Resize(output, out.Bytes()); err != nil {
		return err
	}
	for i, number := range numbers {
		copy(out.Data[i*out.DType.Bits()/8:], ir.NewTensor(nil, []int64{int64(number)}).Data)
	}
	return nil
}

// grown gives the list at least so many items, if there is room for their headers.
func (c call) grown(l list, length int) (list, error) {
	const header = 24
	if length < 0 || length > math.MaxInt32 {
		return l, fmt.Errorf("the list would have %d items; want 0 to %d", length, math.MaxInt32)
	}
	if err := c.Resize(0, header*length); err != nil {
		return l, err
	}
	l.items = append(l.items, make([][]byte, max(length-len(l.items), 0))...)
	return l, nil
}

func reserve(c call) error {
	l, err := c.grown(list{declared: c.shape(0)}, c.In[1].Ints()[0])
	if err != nil {
		return err
	}
	return c.giveList(l)
}

func fromTensor(c call) error {
	t := c.In[0]
	if len(t.Shape) == 0 {
		return errors.New("its operand is a scalar; want a row for each item")
	}
	l, err := c.grown(list{declared: c.shape(1)}, t.Shape[0])
	if err != nil {
		return err
	}
	for i := range l.items {
		width := len(t.Data) / len(l.items)
		l.items[i] = join(t.Shape[1:], t.Data[i*width:][:width])
	}
	return c.giveList(l)
}

func setItem(c call) error {
	index := c.In[1].Ints()[0]
	if err := c.check(index); err != nil && (index < 0 || !Grows(c.Op)) {
		return err
	}
	return c.put(index, c.In[2])
}

// Grows reports whether a FlexTensorListSetItem lengthens a list that is too short for its index.
func Grows(op *ir.Op) bool {
	options, _ := flexmap.Options(op.Custom, op.CustomOptions)
	return options["resize_if_index_out_of_bounds"] != 0
}

func (c call) put(index int, t *ir.Tensor) error {
	shape := append(ir.Shape{}, t.Shape...) // A scalar's is not nil.
	_, shapeErr := merged(c.declared, shape)
	l, err := c.grown(c.list, index+1)
	if err = cmp.Or(shapeErr, err); err != nil {
		return err
	}
	l.items[index] = join(shape, t.Data)
	return c.giveList(l)
}

func stack(c call) error {
	return c.gather(ir.Shape{len(c.items)}, lists.Below(len(c.items)), c.shape(1))
}

// gather arranges items in the shape outer. One that was never set is zeros, in the shape of the others.
func (c call) gather(outer ir.Shape, indices []int, wanted ir.Shape) error {
	if err := c.check(indices...); err != nil {
		return err
	}
	items := lists.Map(indices, func(i int) []byte { return c.items[i] })
	telling := items
	if !slices.ContainsFunc(items, func(item []byte) bool { return len(item) > 0 }) {
		telling = c.items
	}
	shape, err := c.itemShape(telling, wanted)
	if err != nil {
		return err
	}
	return c.giveItems(slices.Concat(outer, shape), items, slices.Repeat([]ir.Shape{shape}, len(items)))
}

// concatenate joins items along their first axis, and gives their lengths too.
func concatenate(c call) error {
	var row ir.Shape
	var shapes []ir.Shape
	for i, item := range c.items {
		shape, err := c.itemShape([][]byte{item}, c.shape(1))
		if err != nil {
			return err
		}
		if len(shape) == 0 || i > 0 && !slices.Equal(shape[1:], row) {
			return fmt.Errorf("item %d has shape %v; want a first axis, and after it the sizes of the other items", i, shape)
		}
		row, shapes = shape[1:], append(shapes, shape)
	}
	if wanted := c.shape(1); len(c.items) == 0 && len(wanted) > 0 {
		row = wanted[1:]
	}
	length := func(shape ir.Shape) int { return shape[0] }
	if err := c.giveItems(slices.Concat(ir.Shape{lists.Sum(shapes, length)}, row), c.items, shapes); err != nil {
		return err
	}
	return c.giveIntegers(1, ir.Shape{len(shapes)}, lists.Map(shapes, length)...)
}

// giveItems lays the items, of the given shapes, one after the other in the first result.
func (c call) giveItems(whole ir.Shape, items [][]byte, shapes []ir.Shape) error {
	out := c.Out[0]
	out.Shape = whole
	if err := c.Resize(0, out.Bytes()); err != nil {
		return err
	}
	clear(out.Data)
	rest := out.Data
	for i, item := range items {
		_, data := split(item)
		size := ir.Type{DType: out.DType, Shape: shapes[i]}.Bytes()
		if len(item) > 0 && len(data) != size {
			return fmt.Errorf("an item of shape %v has %d bytes, so it is not %s", shapes[i], len(data), out.DType)
		}
		copy(rest, data)
		rest = rest[size:]
	}
	return nil
}
