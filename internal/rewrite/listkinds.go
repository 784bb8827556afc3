package rewrite

import (
	"math"
	"slices"

	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/kernels/tensorlist"
	"github.com/qtool-dev/qtool/internal/ops"
	"github.com/qtool-dev/qtool/ir"
)

// listKind is what is known of the tensor lists that flow into each other, through list ops, loops and branches.
type listKind struct {
	values []*ir.Value
	ops    []*ir.Op
	// shape is the lists' length and then that of their items, and grows says that an op may add items.
	dtype ir.DType
	shape ir.Shape
	grows bool
}

// listKinds finds the kinds whose lists only list ops make and read, and of which a tensor can take the place.
func listKinds(m *ir.Module) (kinds []*listKind) {
	neighbours, users, barred := map[*ir.Value][]*ir.Value{}, map[*ir.Value][]*ir.Op{}, map[*ir.Value]bool{}
	join := func(a, b []*ir.Value) {
		for i, v := range b {
			neighbours[a[i]], neighbours[v] = append(neighbours[a[i]], v), append(neighbours[v], a[i])
		}
	}
	bar := func(values ...[]*ir.Value) {
		for _, v := range slices.Concat(values...) {
			barred[v] = true
		}
	}
	for _, f := range graph.Roots(m) {
		bar(f.Inputs, f.Outputs)
	}
	for _, op := range graph.Ops(m) {
		switch lists := listsOf(op); {
		case lists != nil:
			users[lists[0]] = append(users[lists[0]], op)
			join(lists, lists[len(lists)-1:])
		case len(op.Calls) == 0 || ops.IsStableHLO(op.Kind):
			bar(op.Inputs, op.Outputs)
		default:
			for i, callee := range op.Calls {
				if join(op.Inputs[len(op.Inputs)-len(callee.Inputs):], callee.Inputs); op.Kind == "WHILE" && i == 0 {
					join(op.Inputs, op.Outputs)
				} else {
					join(op.Outputs, callee.Outputs)
				}
			}
		}
	}
	seen, links := map[*ir.Value]bool{}, graph.Link(m.Funcs...)
	for _, v := range m.Values() {
		k := &listKind{}
		for queue := []*ir.Value{v}; v.DType == ir.Variant && len(queue) > 0; queue = queue[1:] {
			if next := queue[0]; !seen[next] {
				seen[next], queue = true, append(queue, neighbours[next]...)
				k.values, k.ops = append(k.values, next), append(k.ops, users[next]...)
			}
		}
		if !slices.ContainsFunc(k.values, func(v *ir.Value) bool { return barred[v] || v.Const() || v.State }) && k.describe(links) {
			kinds = append(kinds, k)
		}
	}
	return kinds
}

// listsOf gives the lists that a well-formed list op reads and makes, and nil for any other op.
func listsOf(op *ir.Op) []*ir.Value {
	if listSpellings[op.Custom] == nil || !tensorlist.WellFormed(op) {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(op.Inputs, op.Outputs), func(v *ir.Value) bool { return v.DType != ir.Variant })
}

// describe works out the tensor that can hold the kind's lists, and reports whether there is one.
func (k *listKind) describe(links graph.Links) bool {
	var items []ir.Type
	var lengths []int
	written, stacked := false, false
	for _, op := range k.ops {
		switch first, last := op.Inputs[0], op.Inputs[len(op.Inputs)-1]; op.Custom {
		case "FlexEmptyTensorList":
			lengths = append(lengths, 0)
		case "FlexTensorListReserve":
			lengths = append(lengths, append(graph.ConstantInts(last), -1)[0])
		case "FlexTensorListFromTensor":
			if len(first.Shape) == 0 {
				return false
			}
			items, lengths = append(items, ir.Type{DType: first.DType, Shape: graph.Pattern(first)[1:], Quant: first.Quant}), append(lengths, graph.Pattern(first)[0])
		case "FlexTensorListSetItem", "FlexTensorListPushBack":
			written, items = true, append(items, k.itemType(last))
			k.grows = k.grows || op.Custom == "FlexTensorListPushBack" || tensorlist.Grows(op)
		case "FlexTensorListStack":
			stacked = true
		}
	}
	if len(items) == 0 || len(lengths) == 0 {
		return false
	}
	k.dtype, k.shape = items[0].DType, slices.Concat(lengths[:1], items[0].Shape)
	if k.grows || slices.Min(lengths) != slices.Max(lengths) || lengths[0] < 0 || lengths[0] > math.MaxInt32 {
		k.shape[0] = -1
	}
	for _, item := range items {
		if item.DType != k.dtype || item.Unranked || item.Quant != nil || len(item.Shape) != len(k.shape)-1 {
			return false
		}
		for axis, size := range item.Shape {
			if size != k.shape[1+axis] {
				k.shape[1+axis] = -1
			}
		}
	}
	// Items of open sizes may differ from each other, unless they can be stacked.
	even := stacked || k.shape[0] == 1 || !slices.Contains(k.shape[1:], -1)
	storable := even && isPlain(k.dtype) && len(k.shape) <= mostRank
	return (storable || !written) && !slices.ContainsFunc(k.ops, func(op *ir.Op) bool { return !k.serves(op, links) })
}

// itemType has -1 for open sizes. Older files may give an item no rank, which the list's stacked form then tells.
func (k *listKind) itemType(item *ir.Value) ir.Type {
	t := ir.Type{DType: item.DType, Shape: graph.Pattern(item), Quant: item.Quant, Unranked: item.Unranked}
	for _, op := range k.ops {
		if y := op.Outputs[0]; t.Unranked && op.Custom == "FlexTensorListStack" && len(y.Shape) > 0 {
			t.Shape, t.Unranked = graph.Pattern(y)[1:], false
		}
	}
	return t
}

// serves reports whether the kind's tensor can give what an op reads from a list.
func (k *listKind) serves(op *ir.Op, links graph.Links) bool {
	y := op.Outputs[0]
	if op.Custom == "FlexTensorListConcatV2" && (len(k.shape) < 2 || slices.Contains(k.shape[2:], -1) || len(links.Uses[op.Outputs[1]]) > 0) {
		return false
	}
	return y.DType == k.dtype || y.DType == ir.Variant || op.Custom == "FlexTensorListLength"
}
