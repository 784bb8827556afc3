package npy

import (
	"slices"

	"github.com/qtool-dev/qtool/ir"
)

// List is a sequence of tensors, of any types and shapes, kept in a spool.
type List struct {
	Spool *Spool
	items []item
}

type item struct {
	*ir.Type
	offset int64
	size   int
}

// Append copies t's stored elements to the spool.
func (l *List) Append(t ir.Tensor) error {
	next := item{offset: l.Spool.size, size: len(t.Data)}
	if n := len(l.items); n > 0 && l.items[n-1].DType == t.DType && slices.Equal(l.items[n-1].Shape, t.Shape) {
		next.Type = l.items[n-1].Type
	} else {
		next.Type = &ir.Type{DType: t.DType, Shape: slices.Clone(t.Shape)}
	}
	l.items = append(l.items, next)
	_, err := l.Spool.Write(t.Data)
	return err
}

// Len is the number of tensors.
func (l *List) Len() int { return len(l.items) }

// Row reads tensor i, into buffer if that is large enough. The spool must have been flushed.
func (l *List) Row(i int, buffer []byte) (ir.Tensor, error) {
	item := l.items[i]
	data, err := readAt(l.Spool.file, item.offset, item.size, buffer)
	return ir.Tensor{Type: *item.Type, Data: data}, err
}

// uniform reports whether all the tensors have one type and shape.
func (l *List) uniform() bool {
	return !slices.ContainsFunc(l.items, func(it item) bool { return it.Type != l.items[0].Type })
}
