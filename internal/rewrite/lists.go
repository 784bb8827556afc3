package rewrite

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/lists"
	"github.com/qtool-dev/qtool/ir"
)

// lowerLists turns Flex's tensor lists into tensors with a row for each item. A size that is not known when a list is
// made starts as 1, and the first item that is stored pads the zeros out to its own.
func lowerLists(m *ir.Module, budget *int) {
	for _, f := range m.Funcs {
		graph.Edit(f, unshareNewList)
	}
	kindOf := map[*ir.Op]*listKind{}
	for _, k := range listKinds(m) {
		for _, v := range k.values {
			v.Type = typeOf(k.dtype, k.shape)
		}
		for _, op := range k.ops {
			kindOf[op] = k
		}
	}
	for _, f := range m.Funcs {
		graph.Edit(f, spelled(budget, func(s *spelling, op *ir.Op) *ir.Value {
			if k := kindOf[op]; k != nil {
				return listSpellings[op.Custom](listSpelling{s, k}, op.Inputs)
			}
			return nil
		}))
	}
}

// unshareNewList undoes the converter's merging of equal empty lists, which may go on to hold different items.
func unshareNewList(e *graph.Editor, op *ir.Op) {
	if op.Custom != "FlexTensorListReserve" && op.Custom != "FlexEmptyTensorList" || listsOf(op) == nil {
		return
	}
	for i, use := range slices.Clone(e.Uses[op.Outputs[0]]) {
		if twin := *op; i > 0 && use.Op != nil {
			twin.Inputs, twin.Outputs = slices.Clone(op.Inputs), []*ir.Value{graph.Like(op.Outputs[0], op.Outputs[0], "again")}
			e.Insert(&twin)
			e.SetInput(use.Op, use.Index, twin.Outputs[0])
		}
	}
}

type listSpelling struct {
	*spelling
	*listKind
}

var listSpellings = map[string]func(l listSpelling, in []*ir.Value) *ir.Value{
	"FlexEmptyTensorList":      func(l listSpelling, in []*ir.Value) *ir.Value { return l.zeros(l.scalar(0), in[0]) },
	"FlexTensorListReserve":    func(l listSpelling, in []*ir.Value) *ir.Value { return l.zeros(in[1], in[0]) },
	"FlexTensorListFromTensor": func(_ listSpelling, in []*ir.Value) *ir.Value { return in[0] },
	"FlexTensorListStack":      func(_ listSpelling, in []*ir.Value) *ir.Value { return in[0] },
	"FlexTensorListSetItem":    func(l listSpelling, in []*ir.Value) *ir.Value { return l.store(in[0], in[1], in[2]) },
	"FlexTensorListPushBack":   func(l listSpelling, in []*ir.Value) *ir.Value { return l.store(in[0], l.length(in[0]), in[1]) },
	"FlexTensorListLength":     func(l listSpelling, in []*ir.Value) *ir.Value { return l.cast(l.length(in[0]), l.owner.DType) },
	"FlexTensorListGetItem":    listSpelling.pick,
	"FlexTensorListGather":     listSpelling.pick,
	"FlexTensorListConcatV2": func(l listSpelling, in []*ir.Value) *ir.Value {
		return l.reshape(in[0], slices.Concat(ir.Shape{elements(l.shape[:2])}, l.shape[2:])...)
	},
}

// zeros takes what it can of the items' shape from the one that was declared for them.
func (l listSpelling) zeros(length, declared *ir.Value) *ir.Value {
	sizes := l.list(typeOf(l.dtype, l.shape[1:]).Shape...)
	if len(l.shape) > 1 && slices.Equal(graph.Pattern(declared), sizes.Shape) {
		sizes = l.apply("MAXIMUM", sizes, l.cast(declared, ir.Int32))
	}
	shape := l.reshape(l.cast(length, ir.Int32), 1)
	if len(l.shape) > 1 {
		shape = l.add(ir.Int32, ir.Shape{len(l.shape)}, "CONCATENATION", nil, shape, sizes)
	}
	zero := ir.Type{DType: l.dtype}
	return l.add(l.dtype, l.shape, "FILL", nil, shape, &ir.Value{Name: l.owner.Name + "/zero", Tensor: ir.Tensor{Type: zero, Data: make([]byte, zero.Bytes())}})
}

func (l listSpelling) sizes(x *ir.Value) *ir.Value {
	return l.add(ir.Int32, ir.Shape{len(l.shape)}, "SHAPE", ir.Options{"out_type": ir.Int32.String()}, x)
}

func (l listSpelling) length(list *ir.Value) *ir.Value {
	return l.add(ir.Int32, nil, "GATHER", nil, l.sizes(list), l.scalar(0))
}

func (l listSpelling) pick(in []*ir.Value) *ir.Value {
	return l.add(l.dtype, slices.Concat(graph.Pattern(in[1]), l.shape[1:]), "GATHER", nil, in[0], in[1])
}

func (l listSpelling) store(list, index, item *ir.Value) *ir.Value {
	row := l.add(l.dtype, slices.Concat(ir.Shape{1}, l.shape[1:]), "EXPAND_DIMS", nil, item, l.scalar(0))
	if l.shape[0] == 1 { // Keras keeps only the last step so.
		return row
	}
	rank := len(l.shape)
	corner := lists.Map(l.shape, func(int) *ir.Value { return l.scalar(0) })
	corner[0] = l.reshape(l.cast(index, ir.Int32))
	begin := l.add(ir.Int32, ir.Shape{rank}, "PACK", ir.Options{"values_count": rank}, corner...)
	if l.grows || slices.Contains(l.shape[1:], -1) {
		end := l.sizes(row)
		if l.grows {
			end = l.apply("ADD", end, begin)
		}
		// Only the first axis may be longer than it need be: an item that is too small gives PAD an error.
		least := append([]int{0}, slices.Repeat([]int{math.MinInt32}, rank-1)...)
		lacking := l.apply("MAXIMUM", l.apply("SUB", end, l.sizes(list)), l.list(least...))
		list = l.apply("PAD", list, l.add(ir.Int32, ir.Shape{rank, 2}, "PACK", ir.Options{"values_count": 2, "axis": 1}, l.list(make([]int, rank)...), lacking))
	}
	return l.apply("DYNAMIC_UPDATE_SLICE", list, row, begin)
}
