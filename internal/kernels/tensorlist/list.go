// Package tensorlist has the kernels of the Flex ops on TensorFlow's lists of tensors.
//
// A list is a variant tensor that holds parts, each after its length. The first is the shape that was declared for the
// items. Each further one is an item's shape and data, or is empty if the item was never set.
package tensorlist

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

type list struct {
	// declared has -1 for an open size, and is nil if even the rank is open.
	declared ir.Shape
	items    [][]byte
}

const lengthBytes = 8

func read(data []byte) (list, error) {
	var parts [][]byte
	for len(data) >= lengthBytes && binary.LittleEndian.Uint64(data) <= uint64(len(data)-lengthBytes) {
		end := lengthBytes + binary.LittleEndian.Uint64(data)
		parts, data = append(parts, data[lengthBytes:end]), data[end:]
	}
	if len(parts) == 0 || len(data) > 0 {
		return list{}, errors.New("its first operand is no list that a Flex op made")
	}
	declared, _ := split(parts[0])
	return list{declared, parts[1:]}, nil
}

func (c call) giveList(l list) error {
	parts := slices.Concat([][]byte{join(l.declared, nil)}, l.items)
	if err := c.Resize(0, lists.Sum(parts, func(part []byte) int { return lengthBytes + len(part) })); err != nil {
		return err
	}
	data := c.Out[0].Data[:0]
	for _, part := range parts {
		data = append(binary.LittleEndian.AppendUint64(data, uint64(len(part))), part...)
	}
	return nil
}

// join writes nothing for a nil shape.
func join(shape ir.Shape, data []byte) []byte {
	if shape == nil {
		return nil
	}
	head := binary.AppendVarint(nil, int64(len(shape)))
	for _, size := range shape {
		head = binary.AppendVarint(head, int64(size))
	}
	return append(head, data...)
}

// split gives a nil shape for what join did not write.
func split(part []byte) (ir.Shape, []byte) {
	shape, rest := ir.Shape{}, part
	for len(shape) == 0 || len(shape) <= shape[0] {
		number, size := binary.Varint(rest)
		if size <= 0 || number < -1 || number > math.MaxInt32 {
			return nil, nil
		}
		shape, rest = append(shape, int(number)), rest[size:]
	}
	return shape[1:], rest
}

// merged gives the shape that has the known sizes of both.
func merged(a, b ir.Shape) (ir.Shape, error) {
	if a == nil {
		return b, nil
	}
	both, fits := slices.Clone(a), b == nil || len(a) == len(b)
	for axis := 0; fits && axis < len(b); axis++ {
		both[axis], fits = max(a[axis], b[axis]), a[axis] == b[axis] || min(a[axis], b[axis]) < 0
	}
	if !fits {
		return nil, fmt.Errorf("the list's items would have both the shapes %v and %v", a, b)
	}
	return both, nil
}

// itemShape gives the one shape that the items, the list and the op that reads it all agree on.
func (l list) itemShape(items [][]byte, wanted ir.Shape) (shape ir.Shape, err error) {
	shape, err = merged(l.declared, wanted)
	for i := 0; i < len(items) && err == nil; i++ {
		own, _ := split(items[i])
		shape, err = merged(shape, own)
	}
	if err == nil && (shape == nil || slices.Contains(shape, -1)) {
		err = errors.New("the list has no item that would tell the shape of the others")
	}
	return shape, err
}

func (l list) check(indices ...int) error {
	for _, i := range indices {
		if i < 0 || i >= len(l.items) {
			return fmt.Errorf("index %d is out of range for a list of %d items", i, len(l.items))
		}
	}
	return nil
}
